// What the exporter puts in the page. Times are in nanoseconds.

/**
 * @typedef {{text: string, kind: string, label?: string, place?: string, note?: string}} Name
 *
 * @typedef {object} Run
 * @property {string} command
 * @property {string} path
 * @property {string} host  or '' if there are several
 * @property {string} date
 * @property {number} trails
 * @property {number} lost
 * @property {boolean} complete
 * @property {string} missing  the ranks that have no trail, or ''
 * @property {string} advice  why there are no traced events, or ''
 *
 * @typedef {{title: string, value: string, note: string}} Figure
 *
 * @typedef {object} Finding
 * @property {string} text
 * @property {string} remedy
 * @property {number} stake_ns
 * @property {number} whole_ns
 * @property {string} whole  what whole_ns is, in words
 *
 * @typedef {object} Device
 * @property {string} title
 * @property {string} name
 * @property {[string, number][]} busy
 * @property {[string, number][]} causes  of idle_ns
 * @property {number} idle_ns  between its first and last work
 * @property {number} startup_ns
 * @property {number} tail_ns
 *
 * @typedef {{title: string, role: string, values: number[]}} Series  the mean level in each step
 * @typedef {{title: string, unit: 'threads' | 'share' | 'bytes', series: Series[]}} Chart
 * @typedef {object} Activity
 * @property {number} from_ns
 * @property {number} to_ns
 * @property {number} step_ns
 * @property {Chart[]} charts
 * @property {Series[]} threads  the share of each step in which each ran
 *
 * @typedef {object} Flame
 * @property {string} title
 * @property {boolean} sampled
 * @property {number} total_ns
 * @property {number[][]} nodes  name, depth, total, self, count and levels; each before its
 *     children. One with several levels is a function that calls only itself
 * @property {number} hidden  the nodes that the page has no room for
 * @property {boolean} cut  the tree itself was full
 *
 * @typedef {'name' | 'text' | 'share' | 'time' | 'count' | 'size' | 'ratio' | 'id'} ColumnType
 *     A name is a position in `names`. A share is a time, also shown as a part of `whole`.
 * @typedef {number | string | null} Cell
 * @typedef {object} Table
 * @property {string} title
 * @property {string} remark
 * @property {{title: string, type: ColumnType}[]} columns
 * @property {Cell[][]} rows
 * @property {number} hidden
 * @property {number} whole
 *
 * @typedef {object} Matrix
 * @property {number} ranks
 * @property {number} block  the ranks in a row or column
 * @property {[bytes: number, messages: number][]} cells  a row for each sender
 *
 * @typedef {object} Content
 * @property {Name[]} names
 * @property {Run} run
 * @property {Figure[]} figures
 * @property {Finding[]} findings
 * @property {[label: string, text: string][]} summary
 * @property {{shown: Device[], hidden: number, exact: boolean}} devices
 * @property {Activity} activity
 * @property {Flame[]} flames
 * @property {Table[]} tables
 * @property {{tables: Table[], matrix: Matrix | null}} job
 */

/** @type {Content} */
export const content = JSON.parse(document.getElementById('content')?.textContent ?? '');
