// The page is built from elements and text nodes alone, so that no name can become markup.

/** @typedef {Node | string | false | undefined} Child  the last two are left out */

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fill(made, attributes, children) {
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
    for (const child of children) if (child) made.append(child);
    return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
    return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * Sets custom properties, which the style sheet turns into lengths and colours.
 * @template {HTMLElement} Made
 * @param {Made} element
 * @param {Record<string, number>} values
 */
export function withValues(element, values) {
    for (const [key, value] of Object.entries(values)) {
        element.style.setProperty(`--${key}`, String(value));
    }
    return element;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function meter(part, whole) {
    const share = Math.min(part / (whole || 1), 1);
    return withValues(html('span', { class: 'meter' }), { share });
}

/**
 * @param {string} role
 * @param {Child[]} children
 */
export function legendEntry(role, ...children) {
    return html('span', { class: 'key' }, html('i', { class: role }), ...children);
}

/**
 * @param {string} text
 * @param {() => void} act
 * @param {Record<string, string | number>} attributes
 */
export function button(text, act, attributes = {}) {
    const made = html('button', { type: 'button', ...attributes }, text);
    made.addEventListener('click', act);
    return made;
}

/**
 * @param {string} label
 * @param {() => void} changed
 */
export function searchBox(label, changed) {
    const made = html('input', {
        type: 'search', placeholder: label, 'aria-label': label, spellcheck: 'false',
    });
    made.addEventListener('input', changed);
    return made;
}

/**
 * The first is marked as chosen, but it is for the caller to show it.
 * @param {string[]} titles
 * @param {(index: number) => void} choose
 */
export function tabs(titles, choose) {
    /** @param {number} chosen */
    const mark = (chosen) => buttons.forEach((tab, index) => {
        tab.setAttribute('aria-selected', String(index === chosen));
        tab.tabIndex = index === chosen ? 0 : -1;
    });
    const buttons = titles.map((title, index) => {
        const tab = button(title, () => {
            mark(index);
            choose(index);
        }, { role: 'tab' });
        tab.addEventListener('keydown', (event) => {
            const step = { ArrowLeft: titles.length - 1, ArrowRight: 1 }[event.key];
            if (step === undefined) return;
            const next = buttons[(index + step) % titles.length];
            next.focus();
            next.click();
        });
        return tab;
    });
    mark(0);
    return html('div', { role: 'tablist' }, ...buttons);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
    const id = title.toLowerCase().replaceAll(' ', '-');
    return html('section', { id, 'aria-label': title }, html('h2', {}, title), ...children);
}
