// Charts over time, with one cursor for all.
import { content } from './content.js';
import { html, legendEntry, section, svg, withValues } from './elements.js';
import { formatSize, formatTime } from './units.js';

/** @typedef {import('./content.js').Series} Series */
/** @typedef {{value: HTMLElement, series: Series, format: (level: number) => string}} Readout */

/** @param {number} level */
const formatShare = (level) => level > 0 && level < 0.005 ? '<1%' : `${Math.round(100 * level)}%`;

// Of a chart's height, so that a step in which anything happened is not drawn empty.
const LEAST_HEIGHT = 0.03;

// The top of a chart is a round number, at or only a hair below its highest level.
/** @type {Record<string, {format: (level: number) => string, top: (most: number) => number}>} */
const chartUnits = {
    threads: { format: (level) => level.toFixed(2), top: (most) => Math.ceil(0.98 * most) },
    share: { format: formatShare, top: (most) => Math.ceil(0.98 * most) },
    bytes: { format: formatSize, top: (most) => most },
};

/**
 * The area between two rows of heights, in a box that is 1 high and has a unit of width for each.
 * @param {number[]} lower
 * @param {number[]} upper
 */
function areaBetween(lower, upper) {
    const forth = upper.map((level, i) => `V${1 - level}H${i + 1}`);
    const back = lower.map((level, i) => `V${1 - level}H${i}`).reverse();
    return `M0 1${forth.join('')}${back.join('')}Z`;
}

/**
 * @param {Series[]} stack
 * @param {(most: number) => number} topFor
 */
function plot(stack, topFor) {
    const { from_ns, to_ns, step_ns } = content.activity;
    const sums = stack[0].values.map(
        (_, at) => stack.reduce((sum, { values }) => sum + values[at], 0));
    const top = topFor(Math.max(...sums)) || 1;
    const edges = [sums.map(() => 0)];
    stack.forEach(({ values }, i) => edges.push(values.map((level, at) =>
        edges[i][at] + (level && level * Math.max(1 / top, LEAST_HEIGHT / sums[at])))));
    const picture = svg('svg',
        { viewBox: `0 0 ${(to_ns - from_ns) / step_ns} 1`, preserveAspectRatio: 'none' },
        ...stack.map(({ role }, i) =>
            svg('path', { class: role, d: areaBetween(edges[i], edges[i + 1]) })));
    return { top, element: html('div', { class: 'plot' }, picture) };
}

/**
 * @param {import('./content.js').Chart} chart
 * @param {Readout[]} readouts
 */
function chartRow(chart, readouts) {
    const { format, top: topFor } = chartUnits[chart.unit];
    const { top, element } = plot(chart.series, topFor);
    const scale = chart.unit === 'threads' ? `${top} thread${top === 1 ? '' : 's'}` : format(top);
    element.append(html('span', { class: 'scale' }, scale));
    const keys = chart.series.map((series) => {
        const value = html('b');
        readouts.push({ value, series, format });
        return legendEntry(series.role, series.title, value);
    });
    return html('div', { class: 'chart' },
        html('div', { class: 'side' }, html('h3', {}, chart.title), ...keys), element);
}

/**
 * @param {Series} series
 * @param {Readout[]} readouts
 */
function threadRow(series, readouts) {
    const value = html('b');
    readouts.push({ value, series, format: formatShare });
    return html('div', { class: 'chart thread' },
        html('div', { class: 'side' },
            html('span', { class: 'key' },
                html('span', { title: series.title }, series.title), value)),
        plot([series], () => 1).element);
}

function timeAxis() {
    const { from_ns, to_ns } = content.activity;
    const length = to_ns - from_ns;
    const power = 10 ** Math.max(Math.floor(Math.log10(length / 8)), 0);
    const gap = power * ([1, 2, 5].find((factor) => length / (factor * power) <= 8) ?? 10);
    const [unit, name] = to_ns >= 1e9 ? [1e9, 's'] : to_ns >= 1e6 ? [1e6, 'ms'] : [1e3, 'us'];
    const axis = html('div', { class: 'axis' });
    for (let at = Math.ceil(from_ns / gap) * gap; at < to_ns - length / 20; at += gap) {
        const tick = html('span', {}, `${at / unit} ${name}`);
        axis.append(withValues(tick, { at: (at - from_ns) / length }));
    }
    return axis;
}

export function activitySection() {
    const { from_ns, to_ns, step_ns, charts, threads } = content.activity;
    if (!charts.length) return undefined;
    const length = to_ns - from_ns;
    const steps = charts[0].series[0].values.length;
    /** @type {Readout[]} */
    const readouts = [];
    const rows = charts.map((chart) => chartRow(chart, readouts));
    rows.splice(1, 0, ...threads.map((series) => threadRow(series, readouts)));
    const moment = html('div', { class: 'side muted', role: 'status' });
    const cursor = html('div', { class: 'cursor' });
    const axis = timeAxis();
    const card = html('div', {
        class: 'card activity', tabindex: 0, role: 'group',
        'aria-label': 'Activity over time. The left and right arrows move through it.',
    }, ...rows, html('div', { class: 'chart' }, moment, axis), cursor);

    let current = -1;
    /** @param {number} step  or -1 for the whole run */
    function point(step) {
        current = step;
        cursor.hidden = step < 0;
        withValues(cursor, { at: Math.min((step + 0.5) * step_ns / length, 1) });
        moment.textContent = step < 0 ? 'Means of the whole time'
            : `At ${formatTime(from_ns + step * step_ns)}`;
        for (const { value, series, format } of readouts) {
            const sum = series.values.reduce(
                (all, level, i) => all + level * Math.min(step_ns, length - i * step_ns), 0);
            value.textContent = format(step < 0 ? sum / length : series.values[step]);
        }
    }
    card.addEventListener('pointermove', (event) => {
        const { left, width } = axis.getBoundingClientRect();
        const step = Math.floor((event.clientX - left) / width * length / step_ns);
        point(step >= 0 && step < steps ? step : -1);
    });
    card.addEventListener('pointerleave', () => point(-1));
    card.addEventListener('blur', () => point(-1));
    card.addEventListener('keydown', (event) => {
        const stride = event.shiftKey ? 10 : 1;
        const step = {
            ArrowLeft: Math.max(current - stride, 0),
            ArrowRight: Math.min(current + stride, steps - 1),
            Home: 0,
            End: steps - 1,
            Escape: -1,
        }[event.key];
        if (step === undefined) return;
        event.preventDefault();
        point(step);
    });
    point(-1);
    return section('Activity', card);
}
