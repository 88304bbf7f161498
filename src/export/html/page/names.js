// How a name is shown and found.
import { content } from './content.js';
import { html } from './elements.js';

/**
 * What follows the name itself.
 * @param {import('./content.js').Name} name
 */
export function nameDetails(name) {
    return [name.note && html('span', { class: 'note' }, name.note),
        name.place && html('span', { class: 'place' }, name.place)];
}

/**
 * A flag for each name: whether it or its place holds the text, in either case.
 * @param {string} text
 */
export function matchNames(text) {
    const wanted = text.toLowerCase();
    return content.names.map((name) =>
        `${name.text}\n${name.place ?? ''}`.toLowerCase().includes(wanted));
}
