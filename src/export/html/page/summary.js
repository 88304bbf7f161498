// The heading, the findings, the summary, and how each device spent its time.
import { content } from './content.js';
import { html, legendEntry, meter, section, withValues } from './elements.js';
import { formatCounted, formatPercent, formatTime } from './units.js';

export function heading() {
    const { run, figures } = content;
    const facts = [run.trails > 1 ? formatCounted(run.trails, 'trail') : run.path, run.host,
        run.date.replace('T', ' ').replace('Z', ' UTC')];
    const faults = [run.missing && `There is no trail of ${run.missing}.`,
        !run.complete && `${run.trails > 1 ? 'A' : 'The'} trail is cut short or damaged.`,
        run.lost > 0 && `The recorder lost ${formatCounted(run.lost, 'event')}.`].filter(Boolean);
    return html('header', {},
        html('h1', {}, run.command),
        html('p', { class: 'facts' }, ...facts.map((fact) => fact && html('span', {}, fact))),
        faults.length > 0 && html('p', { class: 'warning' },
            `${faults.join(' ')} The figures below cover only what was kept.`),
        html('dl', { class: 'figures' }, ...figures.map((figure) => html('div', { class: 'card' },
            html('dt', {}, figure.title),
            html('dd', { class: 'value' }, figure.value),
            html('dd', { class: 'muted' }, figure.note)))));
}

/** @param {import('./content.js').Finding} finding */
function findingItem(finding) {
    const [title, ...rest] = finding.text.split(': ');
    const detail = rest.join(': ');
    return html('li', {},
        html('div', { class: 'stake' },
            html('strong', {}, formatTime(finding.stake_ns)),
            meter(finding.stake_ns, finding.whole_ns)),
        html('div', {},
            html('p', {}, html('strong', {}, title), detail && `: ${detail}.`),
            html('p', { class: 'muted' },
                `${formatPercent(finding.stake_ns, finding.whole_ns)} of ${finding.whole}. `,
                finding.remedy)));
}

export function findingsSection() {
    if (!content.findings.length) return undefined;
    return section('Findings',
        html('ol', { class: 'card findings' }, ...content.findings.map(findingItem)));
}

export function summarySection() {
    const list = html('dl');
    for (const [label, text] of content.summary) {
        if (label) list.append(html('dt', {}, label));
        list.append(html('dd', {}, text));
    }
    const { advice } = content.run;
    return section('Summary', html('div', { class: 'card summary' },
        list, advice && html('p', { class: 'remark' }, advice)));
}

/** @param {import('./content.js').Device} device */
function deviceCard(device) {
    /** @type {[string, number][]} */
    const all = [...device.busy, ['idle', device.idle_ns]];
    const parts = all.filter(([, ns]) => ns > 0);
    const working = parts.reduce((sum, [, ns]) => sum + ns, 0);
    return html('div', { class: 'card device' },
        html('h3', {}, device.title, html('span', { class: 'muted' }, device.name)),
        html('div', { class: 'split' }, ...parts.map(
            ([role, ns]) => withValues(html('i', { class: role }), { share: ns / working }))),
        html('p', { class: 'legend' }, ...parts.map(([role, ns]) => legendEntry(role, `${role} `,
            html('b', {}, formatTime(ns)), ` ${formatPercent(ns, working)}`))),
        device.causes.length > 0 && html('h4', {}, 'Why it was idle while working'),
        html('ol', { class: 'causes' }, ...device.causes.map(([text, ns]) => html('li', {},
            html('b', {}, formatTime(ns)),
            html('span', { class: 'muted' }, formatPercent(ns, device.idle_ns)),
            meter(ns, device.idle_ns),
            html('span', {}, text)))),
        html('p', { class: 'remark' }, `Its working time is ${formatTime(working)}. It was also ` +
            `idle for ${formatTime(device.startup_ns)} in start-up, and for ` +
            `${formatTime(device.tail_ns)} after its last work.`));
}

export function devicesSection() {
    const { shown, hidden, exact } = content.devices;
    if (!shown.length) return undefined;
    return section('GPUs', ...shown.map(deviceCard),
        !exact && html('p', { class: 'remark' }, 'Some of these figures are estimates.'),
        hidden > 0 && html('p', { class: 'remark' },
            `ticktrail report --gpu --limit all has ${formatCounted(hidden, 'more device')}.`));
}
