import { activitySection } from './activity.js';
import { content } from './content.js';
import { html } from './elements.js';
import { FlameGraph } from './flame.js';
import { matrixSection } from './matrix.js';
import { devicesSection, findingsSection, heading, summarySection } from './summary.js';
import { Tables } from './tables.js';

/** @param {Element} toggle */
function offerTheme(toggle) {
    const system = matchMedia('(prefers-color-scheme: dark)');
    const { style } = document.documentElement;
    const isDark = () => style.colorScheme ? style.colorScheme === 'dark' : system.matches;
    const mark = () => toggle.setAttribute('aria-pressed', String(isDark()));
    toggle.addEventListener('click', () => {
        style.colorScheme = isDark() ? 'light' : 'dark';
        mark();
    });
    system.addEventListener('change', mark);
    mark();
}

const flameGraph = content.flames.length ? new FlameGraph() : undefined;
/** @type {(title: string, list: import('./content.js').Table[]) => Tables | undefined} */
const tablesOf = (title, list) =>
    list.length ? new Tables(title, list, (name) => flameGraph?.reveal(name)) : undefined;
const tables = tablesOf('Tables', content.tables);
const sections = [findingsSection(), activitySection(),
    tablesOf('Ranks', content.job.tables)?.element, matrixSection(), devicesSection(),
    flameGraph?.element, tables?.element, summarySection()].filter((each) => each !== undefined);

document.title = `${content.run.command} – ticktrail report`;
document.querySelector('main')?.append(heading(), ...sections);
document.querySelector('nav')?.append(...sections.map(
    (each) => html('a', { href: `#${each.id}` }, each.getAttribute('aria-label') ?? '')));
document.querySelectorAll('#theme').forEach(offerTheme);
document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    (flameGraph?.search ?? tables?.filter)?.focus();
});
