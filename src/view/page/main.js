// Frames Perfetto's UI and posts the trace to it. The UI's policy would let it fetch a trace from
// port 9001 alone, and the server would then have to let another site read it.

const PING_MS = 100;
const PATIENCE_MS = 15000;

const notice = /** @type {HTMLElement} */ (document.querySelector('p'));

/** @param {string} name */
async function get(name) {
    const response = await fetch(name);
    if (!response.ok) throw new Error(await response.text());
    return response;
}

/**
 * The UI drops messages until it has loaded, and from then on answers PING.
 * @param {Window} ui
 * @param {URL} address
 */
async function untilReady(ui, address) {
    const pings = setInterval(() => ui.postMessage('PING', '*'), PING_MS);
    const doubt = setTimeout(() => {
        notice.textContent = `Perfetto's UI at ${address} has not answered yet. ` +
            'Without the internet, name a local copy: ticktrail view --ui FOLDER';
    }, PATIENCE_MS);
    await new Promise((resolve) => addEventListener('message', (event) => {
        if (event.source === ui && event.origin === address.origin && event.data === 'PONG') {
            resolve(undefined);
        }
    }));
    clearInterval(pings);
    clearTimeout(doubt);
}

async function show() {
    /** @type {{title: string, ui: string}} */
    const { title, ui } = await (await get('settings')).json();
    const address = new URL(ui, location.href);
    document.title = `${title} – ticktrail`;
    const frame = document.createElement('iframe');
    Object.assign(frame, { title: 'Perfetto', allow: 'clipboard-write', src: address.href });
    document.body.append(frame);
    const target = /** @type {Window} */ (frame.contentWindow);
    const [buffer] = await Promise.all(
        [get('trace').then((response) => response.arrayBuffer()), untilReady(target, address)]);
    target.postMessage({ perfetto: { buffer, title } }, address.origin, [buffer]);
    notice.hidden = true;
    frame.focus();
}

show().catch((error) => {
    notice.textContent = `Cannot open the timeline: ${error.message}`;
});
