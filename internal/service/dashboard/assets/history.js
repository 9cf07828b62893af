// A metric's released windows, fetched once each so that old points hold still.
import { pages } from "./api.js";
import { seconds } from "./dom.js";

/**
 * One window. Frames never overlap, so that of a sliding window is only its last step.
 * @typedef {object} Frame
 * @property {number} start
 * @property {number} end
 * @property {number} covers where the window itself starts
 * @property {Status | "pending"} status
 * @property {boolean} partial
 * @property {Map<string, Row>} rows of its groups
 * @property {Row} [total]
 */
/** @typedef {{last: number} | {from: number, to: number}} Range in seconds */

export const groupsFetched = 20;
const mostFrames = 5000;

/**
 * Returns about how many seconds a window such as 1h30m lasts.
 * @param {string} size
 */
export function lengthOf(size) {
  /** @type {Record<string, number>} */
  const units = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86400, w: 7 * 86400, mo: 31 * 86400, y: 366 * 86400 };
  return [...size.matchAll(/([\d.]+)([a-z]+)/g)].reduce((total, [, n, unit]) => total + Number(n) * units[unit], 0);
}

/**
 * Returns about how many seconds lie between two releases.
 * @param {Definition} definition
 */
export const stepOf = ({ every, window }) => lengthOf(every ?? window);

/**
 * Returns the API's from and to for the windows that lie in a range or, if they slide, end in it.
 * @param {Definition} definition
 * @param {{from: number, to: number}} range
 */
export function startsIn({ every, window }, { from, to }) {
  return { from: String(every ? from - lengthOf(window) : from), to: String(to) };
}

/** @type {[number, string][]} */
export const ranges = [
  [120, "2 minutes"], [900, "15 minutes"], [3600, "hour"], [6 * 3600, "6 hours"], [86400, "24 hours"],
  [7 * 86400, "7 days"], [30 * 86400, "30 days"], [366 * 86400, "year"], [3660 * 86400, "10 years"],
];

/** @param {Metric} metric */
export function usualRange(metric) {
  const wanted = 24 * stepOf(releasingVersion(metric));
  const [last] = ranges.find(([length]) => length >= wanted) ?? ranges[ranges.length - 1];
  return { last };
}

/**
 * Returns the version whose window closes next.
 * @param {Metric} metric
 * @returns {Metric}
 */
export const releasingVersion = (metric) => ({ plan: metric.plan, ...metric.earlier?.findLast((version) => version.open_from) ?? metric });

/**
 * Returns what changes whenever a metric's chart must be made anew.
 * @param {Metric} metric
 */
export const chartIdentity = (metric) => `${metric.name} ${metric.version} ${releasingVersion(metric).version}`;

export class History {
  /** @type {Frame[]} */
  frames = [];
  /** Whether the range has more windows than were fetched. */
  cutShort = false;
  #reached = -Infinity;

  /** @param {Range} range */
  constructor(range) {
    this.range = range;
  }

  /**
   * Returns the range, in seconds.
   * @param {Metric} metric
   */
  span(metric) {
    const to = seconds(releasingVersion(metric).open_from ?? "");
    return "last" in this.range ? { from: to - Math.max(this.range.last, stepOf(releasingVersion(metric))), to } : this.range;
  }

  /**
   * Fetches the windows that have closed since the last call.
   * @param {Metric} metric
   */
  async update(metric) {
    let { from, to } = this.span(metric);
    const version = releasingVersion(metric);
    const closed = Math.min(to, seconds(version.open_from ?? ""));
    if (closed <= this.#reached) return;
    const earliest = Math.floor(closed - mostFrames * stepOf(version));
    this.cutShort = from < earliest;
    from = Math.max(from, earliest);

    const frames = this.frames.filter((frame) => frame.start >= from);
    from = Math.max(from, frames.at(-1)?.end ?? from);
    const query = { ...startsIn(version, { from, to }), top: String(groupsFetched) };
    const step = version.every ? stepOf(version) : Infinity;
    /** @param {Row} row */
    const isWanted = (row) => !version.every || from < seconds(row.end) && seconds(row.end) - step < to;
    for await (const response of pages(metric.name, query)) {
      for (const row of /** @type {Row[]} */ ((await response.json()).rows).filter(isWanted)) add(frames, row, step);
    }
    this.frames = frames;
    this.#reached = closed;
  }
}

/**
 * @param {Frame[]} frames
 * @param {Row} row
 * @param {number} step the longest that a frame is
 */
function add(frames, row, step) {
  const covers = seconds(row.start);
  const end = seconds(row.end);
  let frame = frames.at(-1);
  if (frame?.covers !== covers || frame.end !== end) {
    const start = Math.max(covers, end - step, frame?.end ?? covers);
    if (start >= end) return; // another run or version has covered this time
    frame = { start, end, covers, status: row.status, partial: row.partial ?? false, rows: new Map() };
    frames.push(frame);
  }
  if (row.status === "released") frame.status = row.status;
  if (row.total) frame.total = row;
  else if (row.group || row.values) frame.rows.set(JSON.stringify(row.group ?? {}), row);
}
