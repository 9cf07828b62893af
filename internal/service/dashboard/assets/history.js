// A metric's released windows, fetched once each so that old points hold still.
import { pages } from "./api.js";
import { seconds } from "./dom.js";

/** @typedef {{start: number, end: number, status: Status | "pending", partial: boolean, rows: Map<string, Row>}} Frame one window */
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

/** @type {[number, string][]} */
export const ranges = [
  [120, "2 minutes"], [900, "15 minutes"], [3600, "hour"], [6 * 3600, "6 hours"], [86400, "24 hours"],
  [7 * 86400, "7 days"], [30 * 86400, "30 days"], [366 * 86400, "year"], [3660 * 86400, "10 years"],
];

/** @param {Metric} metric */
export function usualRange(metric) {
  const wanted = 24 * lengthOf(releasingVersion(metric).window);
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
   * Returns the API's from and to for the range.
   * @param {Metric} metric
   */
  span(metric) {
    const to = seconds(releasingVersion(metric).open_from ?? "");
    return "last" in this.range ? { from: to - Math.max(this.range.last, lengthOf(releasingVersion(metric).window)), to } : this.range;
  }

  /**
   * Fetches the windows that have closed since the last call.
   * @param {Metric} metric
   */
  async update(metric) {
    let { from, to } = this.span(metric);
    const closed = Math.min(to, seconds(releasingVersion(metric).open_from ?? ""));
    if (closed <= this.#reached) return;
    const earliest = Math.floor(closed - mostFrames * lengthOf(releasingVersion(metric).window));
    this.cutShort = from < earliest;
    from = Math.max(from, earliest);

    const frames = this.frames.filter((frame) => frame.start >= from);
    const query = { from: String(Math.max(from, frames.at(-1)?.end ?? from)), to: String(to), top: String(groupsFetched) };
    for await (const response of pages(metric.name, query)) {
      for (const row of /** @type {Row[]} */ ((await response.json()).rows)) add(frames, row);
    }
    this.frames = frames;
    this.#reached = closed;
  }
}

/**
 * @param {Frame[]} frames
 * @param {Row} row
 */
function add(frames, row) {
  let frame = frames.at(-1);
  if (frame?.start !== seconds(row.start)) {
    frame = { start: seconds(row.start), end: seconds(row.end), status: row.status, partial: row.partial ?? false, rows: new Map() };
    frames.push(frame);
  }
  if (row.status === "released") frame.status = row.status;
  if (row.group || row.values) frame.rows.set(JSON.stringify(row.group ?? {}), row);
}
