// A flame graph's tree, and what a search finds in it. A tree may be too deep for recursion.

/**
 * @typedef {object} Frame
 * @property {number} name  or -1 for the root
 * @property {number} depth
 * @property {number} start  its left edge, in nanoseconds
 * @property {number} total
 * @property {number} self
 * @property {number} count
 * @property {number} levels
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 * @property {boolean} matches
 * @property {boolean} holdsMatch  it, or a frame inside it, matches
 */

/**
 * The root, then each frame before its children.
 * @param {import('./content.js').Flame} flame
 */
export function buildFrames(flame) {
    const unsearched = { matches: false, holdsMatch: false };
    /** @type {Frame[]} */
    const frames = [{
        name: -1, depth: 0, start: 0, total: flame.total_ns, self: 0, count: 0, levels: 1,
        parent: undefined, children: [], ...unsearched,
    }];
    const path = [frames[0]];
    for (const [name, depth, total, self, count, levels] of flame.nodes) {
        const parent = path[depth];
        const before = parent.children.at(-1);
        const start = before ? before.start + before.total : parent.start;
        /** @type {Frame} */
        const frame = {
            name, depth: depth + 1, start, total, self, count, levels, parent, children: [],
            ...unsearched,
        };
        parent.children.push(frame);
        frames.push(frame);
        path[depth + 1] = frame;
    }
    return frames;
}

/**
 * Marks the frames, and returns the matches that are inside no other, with the most time first.
 * @param {Frame[]} frames
 * @param {boolean[]} matches  for each name
 */
export function searchFrames(frames, matches) {
    const covered = new Set();
    const outermost = [];
    for (const frame of frames) {
        frame.matches = matches[frame.name] ?? false;
        frame.holdsMatch = frame.matches;
        if (frame.matches && !covered.has(frame.parent)) outermost.push(frame);
        if (frame.matches || covered.has(frame.parent)) covered.add(frame);
    }
    for (const frame of [...frames].reverse()) {
        if (frame.parent && frame.holdsMatch) frame.parent.holdsMatch = true;
    }
    return outermost.sort((a, b) => b.total - a.total);
}

/**
 * What to draw: some ancestors of the zoomed frame, then it and all inside it that is wide enough.
 * @param {Frame} zoomed
 * @param {{ancestors: number, depth: number, leastShare: number}} limits
 */
export function visibleFrames(zoomed, limits) {
    /** @type {Frame[]} */
    const shown = [];
    for (let at = zoomed.parent; at && shown.length < limits.ancestors; at = at.parent) {
        shown.unshift(at);
    }
    const least = Math.max(zoomed.total * limits.leastShare, 1);
    const pending = [zoomed];
    for (let frame; (frame = pending.pop());) {
        shown.push(frame);
        if (frame.depth - zoomed.depth === limits.depth) continue;
        pending.push(...frame.children.filter((child) => child.total >= least).reverse());
    }
    return shown;
}
