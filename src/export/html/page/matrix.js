// The bytes that each rank of a job sent to each, as a heat map.
import { content } from './content.js';
import { html, section, withValues } from './elements.js';
import { formatCounted, formatPercent, formatSize } from './units.js';

/** @typedef {import('./content.js').Matrix} Matrix */

// With more columns than this, a cell has no room for its figure.
const MOST_WRITTEN_COLUMNS = 12;
const MOST_MATRIX_LABELS = 16;

/**
 * "3" or "8-15": the ranks of a row or column.
 * @param {Matrix} matrix
 * @param {number} index
 */
function blockLabel({ ranks, block }, index) {
    const [first, last] = [index * block, Math.min((index + 1) * block, ranks) - 1];
    return first === last ? `${first}` : `${first}-${last}`;
}

/**
 * @param {Matrix} matrix
 * @param {number} side
 */
function heatMap(matrix, side) {
    const most = Math.max(...matrix.cells.map(([bytes]) => bytes));
    const isWritten = side <= MOST_WRITTEN_COLUMNS;
    const stride = side > MOST_MATRIX_LABELS ? 2 ** Math.ceil(Math.log2(side / 8)) : 1;
    const indexes = [...Array(side).keys()];
    /** @type {(scope: string, index: number) => HTMLElement} */
    const label = (scope, index) => html('th', { scope }, index % stride === 0 &&
        html('span', {}, isWritten ? blockLabel(matrix, index) : `${index * matrix.block}`));
    const cells = matrix.cells.map(([bytes, count]) => {
        if (!count) return html('td');
        const share = bytes / (most || 1);
        return withValues(html('td', { class: 'sent' }, isWritten && formatSize(bytes)), { share });
    });
    const table = html('table', {
        class: isWritten ? 'matrix written' : 'matrix', tabindex: 0,
        'aria-label': 'Bytes sent. The arrows move through the cells.',
    }, html('tr', {}, html('th'), ...indexes.map((to) => label('col', to))),
    ...indexes.map((from) =>
        html('tr', {}, label('row', from), ...cells.slice(from * side, (from + 1) * side))));
    return { most, cells, table: withValues(table, { side }) };
}

export function matrixSection() {
    const { matrix } = content.job;
    if (!matrix) return undefined;
    const side = Math.ceil(matrix.ranks / matrix.block);
    const { most, cells, table } = heatMap(matrix, side);
    const whole = matrix.cells.reduce((sum, each) => [sum[0] + each[0], sum[1] + each[1]]);
    const readout = html('p', { role: 'status' });

    let current = -1;
    /** @param {number} index  of a cell, or -1 for all */
    const point = (index) => {
        cells[current]?.classList.remove('current');
        cells[current = index]?.classList.add('current');
        const [bytes, count] = matrix.cells[index] ?? whole;
        const [from, to] = [Math.floor(index / side), index % side]
            .map((block) => blockLabel(matrix, block))
            .map((label) => `${label.includes('-') ? 'ranks' : 'rank'} ${label}`);
        readout.replaceChildren(index < 0 ? 'In all: ' : `From ${from} to ${to}: `,
            html('b', {}, formatSize(bytes)), ` in ${formatCounted(count, 'message')}`,
            index < 0 ? '' : `, ${formatPercent(bytes, whole[0])} of all bytes`);
    };
    cells.forEach((cell, index) => cell.addEventListener('pointerenter', () => point(index)));
    table.addEventListener('pointerleave', () => point(-1));
    table.addEventListener('blur', () => point(-1));
    table.addEventListener('keydown', (event) => {
        const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -side, ArrowDown: side }[event.key];
        if (!step) return;
        event.preventDefault();
        point(current < 0 ? 0 : cells[current + step] ? current + step : current);
    });
    point(-1);
    return section('Messages', html('div', { class: 'card messages' },
        html('div', { class: 'tools' }, readout,
            html('p', { class: 'ramp muted' }, formatSize(0), html('i'), formatSize(most))),
        html('div', { class: 'scroller' }, table),
        html('p', { class: 'remark' },
            'Bytes sent from the row\'s rank to the column\'s. Collectives are not included.',
            matrix.block > 1 && ` Each row and column adds up ${matrix.block} ranks.`)));
}
