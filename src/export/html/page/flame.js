// The flame graph, with its zoom and search.
import { content } from './content.js';
import { button, html, searchBox, section, tabs, withValues } from './elements.js';
import { buildFrames, searchFrames, visibleFrames } from './flame_tree.js';
import { matchNames, nameDetails } from './names.js';
import { formatCount, formatCounted, formatPercent, formatTime } from './units.js';

/** @typedef {import('./flame_tree.js').Frame} Frame */

const flameLimits = { ancestors: 12, depth: 300, leastShare: 0.0012 };
const LEAST_LABELLED_SHARE = 0.02;

/** @param {Frame} frame */
const nameOf = (frame) => content.names[frame.name] ?? { text: 'all', kind: 'root' };

/**
 * From 0 to 1, and the same wherever the name appears.
 * @param {string} text
 */
function shadeOf(text) {
    let hash = 0;
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
    return (hash >>> 16) / 0xffff;
}

export class FlameGraph {
    flame = content.flames[0];
    frames = buildFrames(this.flame);
    zoomed = this.frames[0];
    /** @type {Map<Frame, HTMLElement>} */
    boxes = new Map();
    /** @type {Frame[]} */
    found = [];

    tabs = tabs(content.flames.map(({ title }) => title), (index) => this.show(index));
    search = searchBox('Search names and files', () => this.find());
    tally = html('span', { class: 'muted', role: 'status' });
    reset = button('Reset zoom', () => this.zoom(this.frames[0]));
    graph = html('div', { class: 'flame', role: 'tree', 'aria-label': 'Flame graph' });
    details = html('div', { class: 'details' });
    remark = html('p', { class: 'remark' });
    element = section('Flame graph', html('div', { class: 'card' },
        html('div', { class: 'tools' }, this.tabs, this.tally, this.search, this.reset),
        this.details, this.graph, this.remark));

    constructor() {
        this.graph.addEventListener('pointerleave', () => this.describe(this.zoomed));
        this.search.addEventListener('keydown', (event) => {
            const next = this.found[(this.found.indexOf(this.zoomed) + 1) % this.found.length];
            const frame = { Enter: next, Escape: this.frames[0] }[event.key];
            if (!frame) return;
            this.zoom(frame);
            this.search.focus();
        });
        this.show(0);
    }

    /** @param {number} index */
    show(index) {
        this.flame = content.flames[index];
        this.frames = buildFrames(this.flame);
        this.zoomed = this.frames[0];
        const { sampled, hidden, cut } = this.flame;
        this.remark.textContent = [
            `Width is ${sampled ? 'CPU time' : 'wall time, added up over threads'}.`,
            'Click to zoom, or use the arrows and Enter. Esc zooms out, and / searches.',
            hidden ? `This page has no room for ${formatCounted(hidden, 'lighter path')}.` : '',
            cut ? 'There were too many paths to follow, so some count only in their callers.' : '',
        ].join(' ');
        this.find();
    }

    /**
     * Searches for a name that some graph has, and turns to that graph.
     * @param {number} name
     */
    reveal(name) {
        const { text } = content.names[name];
        /** @param {import('./content.js').Flame} flame */
        const hasName = (flame) => flame.nodes.some(([each]) => content.names[each].text === text);
        this.search.value = text;
        const index = content.flames.findIndex(hasName);
        if (!hasName(this.flame)) this.tabs.querySelectorAll('button')[index].click();
        this.zoomed = this.frames[0];
        this.find();
        this.element.scrollIntoView();
        this.search.focus({ preventScroll: true });
    }

    find() {
        const text = this.search.value.trim();
        this.found = searchFrames(this.frames, text ? matchNames(text) : []);
        const count = this.frames.filter((frame) => frame.matches).length;
        const time = this.found.reduce((sum, frame) => sum + frame.total, 0);
        this.tally.textContent = !text ? '' : !count ? 'No match'
            : `${formatCounted(count, 'frame')}: ${formatTime(time)}, ` +
              formatPercent(time, this.flame.total_ns);
        this.graph.classList.toggle('searched', text !== '');
        this.draw();
    }

    /** @param {Frame} frame */
    zoom(frame) {
        this.zoomed = frame;
        this.draw();
        this.boxes.get(frame)?.focus();
    }

    draw() {
        const shown = visibleFrames(this.zoomed, flameLimits);
        this.boxes = new Map(shown.map((frame) => [frame, this.box(frame, shown[0].depth)]));
        // A match that is too narrow to draw would otherwise leave no sign.
        for (const [frame, box] of this.boxes) {
            box.classList.toggle('conceals', frame.depth >= this.zoomed.depth &&
                frame.children.some((child) => child.holdsMatch && !this.boxes.has(child)));
        }
        this.graph.replaceChildren(...this.boxes.values());
        const deepest = shown.reduce((most, frame) => Math.max(most, frame.depth), 0);
        withValues(this.graph, { rows: deepest - shown[0].depth + 1 });
        this.reset.disabled = !this.zoomed.parent;
        this.describe(this.zoomed);
    }

    /**
     * @param {Frame} frame
     * @param {number} firstDepth
     */
    box(frame, firstDepth) {
        const { zoomed } = this;
        const name = nameOf(frame);
        const isWhole = frame.depth <= zoomed.depth;
        const share = isWhole ? 1 : frame.total / zoomed.total;
        const folded = frame.levels > 1 ? ` [${frame.levels} deep]` : '';
        const label = (name.label ?? name.text) + folded;
        const box = html('div', {
            role: 'treeitem', tabindex: frame === zoomed ? 0 : -1, 'aria-level': frame.depth + 1,
            'aria-label': `${label}, ${formatTime(frame.total)}`,
            class: name.text === '[kernel]' ? 'system' : name.kind,
        }, share >= LEAST_LABELLED_SHARE && label);
        box.classList.toggle('above', frame.depth < zoomed.depth);
        box.classList.toggle('match', frame.matches);
        box.addEventListener('click', () => this.zoom(frame));
        box.addEventListener('pointerenter', () => this.describe(frame));
        box.addEventListener('focus', () => this.describe(frame));
        box.addEventListener('keydown', (event) => this.press(frame, event));
        return withValues(box, {
            at: isWhole ? 0 : (frame.start - zoomed.start) / zoomed.total,
            share, row: frame.depth - firstDepth, shade: shadeOf(name.text),
        });
    }

    /**
     * @param {Frame} frame
     * @param {KeyboardEvent} event
     */
    press(frame, event) {
        const row = [...this.boxes.keys()].filter(({ depth }) => depth === frame.depth);
        const moves = {
            ArrowUp: frame.parent,
            ArrowDown: frame.children.find((child) => this.boxes.has(child)),
            ArrowLeft: row[row.indexOf(frame) - 1],
            ArrowRight: row[row.indexOf(frame) + 1],
        };
        const move = Object.entries(moves).find(([key]) => key === event.key);
        if (move) this.moveFocus(frame, move[1]);
        else if (event.key === 'Enter' || event.key === ' ') this.zoom(frame);
        else if (event.key === 'Escape') this.zoom(this.frames[0]);
        else return;
        event.preventDefault();
    }

    /**
     * @param {Frame} from
     * @param {Frame | undefined} to
     */
    moveFocus(from, to) {
        const box = to && this.boxes.get(to);
        if (!box) return;
        this.boxes.get(from)?.setAttribute('tabindex', '-1');
        box.tabIndex = 0;
        box.focus();
    }

    /** @param {Frame} frame */
    describe(frame) {
        const name = nameOf(frame);
        const whole = this.flame.total_ns;
        const figures = [['Total', formatTime(frame.total), formatPercent(frame.total, whole)]];
        if (frame.parent) {
            figures.push(['Self', formatTime(frame.self), formatPercent(frame.self, whole)],
                [this.flame.sampled ? 'Samples' : 'Calls', formatCount(frame.count)]);
        }
        this.details.replaceChildren(
            html('p', {}, html('code', {}, name.text), ...nameDetails(name)),
            html('p', { class: 'legend' }, ...figures.map(([title, value, share]) =>
                html('span', {}, `${title} `, html('b', {}, value), share && ` ${share}`))));
    }
}
