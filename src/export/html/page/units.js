// Numbers as the text report prints them.

/**
 * Rounds an exact half to even, as printf does.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
    const halves = value * 2 ** (decimals + 1);
    const isTie = Number.isInteger(halves) && halves % 2 === 1;
    const scale = 10 ** decimals;
    return (isTie ? 2 * Math.round(value * scale / 2) / scale : value).toFixed(decimals);
}

/**
 * @param {number} amount
 * @param {number} base
 * @param {string[]} units
 */
function inUnits(amount, base, units) {
    let i = 0;
    while (i + 1 < units.length && amount / base ** i >= 999.5) i++;
    const value = amount / base ** i;
    const decimals = i === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return `${fixed(value, decimals)} ${units[i]}`;
}

/** @param {number} ns */
export const formatTime = (ns) => inUnits(ns, 1000, ['ns', 'us', 'ms', 's']);

/** @param {number} bytes */
export const formatSize = (bytes) => inUnits(bytes, 1024, ['B', 'KB', 'MB', 'GB', 'TB']);

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString('en-US');

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCounted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export const formatPercent = (part, whole) => `${fixed(whole ? 100 * part / whole : 0, 1)}%`;
