// The sortable tables.
import { content } from './content.js';
import { button, html, meter, searchBox, section, tabs } from './elements.js';
import { matchNames, nameDetails } from './names.js';
import { formatCount, formatCounted, formatPercent, formatSize, formatTime } from './units.js';

/** @typedef {import('./content.js').Cell} Cell */
/** @typedef {import('./content.js').ColumnType} ColumnType */
/** @typedef {import('./content.js').Table} Table */

const FIRST_ROWS = 20;

/** @type {Partial<Record<ColumnType, (value: number) => string>>} */
const cellFormats = {
    time: formatTime, count: formatCount, size: formatSize, ratio: (part) => formatPercent(part, 1),
};
const collator = new Intl.Collator('en', { numeric: true });

/** @param {ColumnType} type */
const isTextual = (type) => type === 'name' || type === 'text';

/**
 * @param {ColumnType} type
 * @param {Cell} a
 * @param {Cell} b
 */
function compareCells(type, a, b) {
    if (!isTextual(type)) return Number(a ?? -1) - Number(b ?? -1);
    /** @param {Cell} cell */
    const textOf = (cell) => type === 'name' ? content.names[Number(cell)].text : String(cell);
    return collator.compare(textOf(a), textOf(b));
}

export class Tables {
    column = 1;
    descending = true;
    showsAll = false;

    filter = searchBox('Filter rows', () => this.fill());
    head = html('tr');
    body = html('tbody');
    remark = html('span');
    more = button('', () => {
        this.showsAll = !this.showsAll;
        this.fill();
    });

    /**
     * @param {string} title
     * @param {Table[]} tables
     * @param {(name: number) => void} reveal  shows a name in a flame graph
     */
    constructor(title, tables, reveal) {
        const chooser = tabs(tables.map((each) => each.title), (index) => this.show(tables[index]));
        this.element = section(title, html('div', { class: 'card' },
            html('div', { class: 'tools' }, chooser, this.filter),
            html('div', { class: 'scroller' },
                html('table', { class: 'list' }, html('thead', {}, this.head), this.body)),
            html('p', { class: 'remark' }, this.remark, this.more)));
        this.table = tables[0];
        this.reveal = reveal;
        this.inFlames = new Set(content.flames.flatMap(
            ({ nodes }) => nodes.map(([name]) => content.names[name].text)));
        this.show(this.table);
    }

    /** @param {Table} table */
    show(table) {
        this.table = table;
        this.column = 1;
        this.descending = true;
        this.showsAll = false;
        this.head.replaceChildren(...this.table.columns.map(({ title, type }, column) =>
            html('th', { scope: 'col', class: type }, button(title, () => this.sort(column)))));
        const { remark, hidden } = this.table;
        this.remark.textContent = !hidden ? remark
            : `${remark} This page has no room for ${formatCounted(hidden, 'lesser row')}.`;
        this.fill();
    }

    /** @param {number} column */
    sort(column) {
        this.descending = column === this.column ? !this.descending
            : !isTextual(this.table.columns[column].type);
        this.column = column;
        this.fill();
    }

    chosenRows() {
        const { columns, rows } = this.table;
        const wanted = this.filter.value.trim().toLowerCase();
        const matches = matchNames(wanted);
        const { type } = columns[this.column];
        const sign = this.descending ? -1 : 1;
        /** @type {(cell: Cell, i: number) => boolean} */
        const isWanted = (cell, i) => columns[i].type === 'name' ? matches[Number(cell)]
            : ['text', 'id'].includes(columns[i].type) && `${cell}`.toLowerCase().includes(wanted);
        return rows.filter((row) => row.some(isWanted))
            .sort((a, b) => sign * compareCells(type, a[this.column], b[this.column]));
    }

    fill() {
        const order = this.descending ? 'descending' : 'ascending';
        [...this.head.children].forEach((cell, column) =>
            cell.setAttribute('aria-sort', column === this.column ? order : 'none'));
        const { columns } = this.table;
        const rows = this.chosenRows();
        this.body.replaceChildren(...rows.slice(0, this.showsAll ? rows.length : FIRST_ROWS).map(
            (row) => html('tr', {}, ...row.map((cell, i) =>
                html('td', { class: columns[i].type }, this.cell(columns[i].type, cell))))));
        if (!rows.length) {
            this.body.append(html('tr', {},
                html('td', { class: 'text muted', colspan: columns.length }, 'No row matches.')));
        }
        this.more.hidden = rows.length <= FIRST_ROWS;
        this.more.textContent = this.showsAll ? `Show the first ${FIRST_ROWS}`
            : `Show all ${formatCount(rows.length)}`;
    }

    /**
     * @param {ColumnType} type
     * @param {Cell} cell
     */
    cell(type, cell) {
        if (typeof cell !== 'number') return cell ?? '–';
        const { whole } = this.table;
        if (type === 'share') {
            return html('div', {}, html('span', {}, formatTime(cell)), meter(cell, whole),
                html('span', { class: 'muted' }, formatPercent(cell, whole)));
        }
        if (type !== 'name') return (cellFormats[type] ?? String)(cell);
        const name = content.names[cell];
        const label = name.label ?? name.text;
        return html('div', { title: name.text },
            this.inFlames.has(name.text)
                ? button(label, () => this.reveal(cell), { class: 'symbol' })
                : html('span', { class: 'symbol' }, label),
            ...nameDetails(name));
    }
}
