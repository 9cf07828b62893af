// A metric's released windows, fetched once each so that old points hold still.
import { pages } from "./api.js";
import { seconds } from "./dom.js";
import { lengthOf } from "./times.js";

/**
 * One window, or one sum of windows. Frames never overlap, so that of a sliding window is only its last step.
 * @typedef {object} Frame
 * @property {number} start
 * @property {number} end
 * @property {number} covers where the window itself starts, or a running total's period
 * @property {Status | "pending" | "absent"} status absent is for time that has no window
 * @property {boolean} partial
 * @property {Map<string, Row>} rows of its groups
 * @property {Row} [total]
 * @property {Row} [rest]
 * @property {Row[]} served all its rows, as they came
 */
/** @typedef {{from: number, to: number}} Span */
/**
 * @typedef {object} Cadence
 * @property {number} step about how many seconds lie between two releases
 * @property {number} slides how long a window is if it slides, or else 0
 */

export const groupsFetched = 20;
export const mostFrames = 5000;

/**
 * Returns about how many seconds lie between two releases.
 * @param {Definition} definition
 */
export const stepOf = ({ every, window }) => lengthOf(every ?? window);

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

/**
 * Returns the version that was registered when a window ended. One from before them all was made by a run or a backfill.
 * @param {Metric | Unregistered} metric
 * @param {Frame} frame
 * @returns {Version | undefined}
 */
export function versionAt(metric, { end }) {
  if (!("plan" in metric)) return undefined;
  const versions = [metric, ...metric.earlier ?? []].filter((version) => seconds(version.registered) < end);
  return versions.findLast((version) => version.until && end <= seconds(version.until)) ?? versions[0];
}

/**
 * Reports whether a new version took over within a span, and counts a value in another way than the one before it.
 * @param {Metric | Unregistered} metric
 * @param {string} measure the name of the one that gives the value
 * @param {Span} span
 */
export function isRedefinedIn(metric, measure, { from, to }) {
  if (!("plan" in metric)) return false;
  /** @param {Version} version */
  function meaning({ where, derive, max_cells: cells, measures }) {
    const own = measures.filter(({ name }) => name === measure);
    const readsOthers = own.some(({ kind }) => kind === "ratio" || kind === "formula");
    return JSON.stringify([where, derive, cells, (readsOthers ? measures : own).map(({ weight, hidden, ...counted }) => counted)]);
  }
  const versions = [metric, ...metric.earlier ?? []]; // newest first
  return versions.some((version, i) => i > 0 && version.until !== undefined &&
    from < seconds(version.until) && seconds(version.until) < to && meaning(version) !== meaning(versions[i - 1]));
}

/**
 * Names a row's group, in the same way in every window.
 * @param {Pick<Row, "group">} row
 */
export const keyOf = (row) => JSON.stringify(row.group ?? {});

/**
 * Returns the fields that a window was grouped by, if it lists any group.
 * @param {Frame} frame
 */
export const fieldsOf = (frame) => frame.rows.size > 0 ? Object.keys(frame.rows.values().next().value?.group ?? {}) : undefined;

/**
 * @param {number} start
 * @param {number} end
 * @param {Frame["status"]} status
 * @returns {Frame}
 */
export const emptyFrame = (start, end, status) => ({ start, end, covers: start, status, partial: false, rows: new Map(), served: [] });

export class History {
  /** @type {Frame[]} */
  frames = [];
  /** @type {Columns} of all that has been fetched */
  columns = { groups: [], values: [] };
  /** @type {Span} what the frames were last fetched for */
  span = { from: 0, to: 0 };
  /** Whether the range has more windows than were fetched. */
  cutShort = false;

  /**
   * @param {string} metric
   * @param {Cadence} cadence
   * @param {string[][]} query parameters of the results API
   */
  constructor(metric, cadence, query) {
    this.metric = metric;
    this.cadence = cadence;
    this.query = query;
  }

  /**
   * Yields the answers for the windows that lie in a span or, if they slide, end in it.
   * @param {Span} span
   * @param {string[][]} query
   * @returns {AsyncGenerator<ResultPage>}
   */
  async *read({ from, to }, query) {
    const { step, slides } = this.cadence;
    /** @param {Row} row */
    const isWanted = (row) => !slides || from < seconds(row.end) && seconds(row.end) - step < to;
    /** @param {number} time */
    const instant = (time) => new Date(time * 1000).toISOString();
    const all = [...query, ["from", instant(from - slides)], ["to", instant(to)], ["format", "described"]];
    for await (const response of pages(this.metric, all)) {
      /** @type {ResultPage} */
      const page = await response.json();
      yield { ...page, rows: page.rows.filter(isWanted) };
    }
  }

  /**
   * Fetches what is new in a span.
   * @param {Span} span
   */
  async update(span) {
    const rollup = new URLSearchParams(this.query).get("rollup");
    const held = this.frames.filter((frame) => frame.start >= span.from);
    // A window that waited for its files may have them now, and the last sum may have grown.
    const waiting = held.findIndex((frame) => frame.status === "waiting");
    if (rollup) held.pop();
    const frames = held.slice(0, waiting < 0 ? held.length : waiting);
    const from = frames.at(-1)?.end ?? span.from;

    const query = [...this.query];
    const windowsInFrame = rollup ? Math.ceil(lengthOf(rollup) / this.cadence.step) : 1;
    const mostWindows = Math.min(mostFrames * windowsInFrame, 1e6);
    if (rollup !== "all" && frames.length === 0) query.push(["last", String(mostWindows)]);
    for await (const page of from < span.to ? this.read({ from, to: span.to }, query) : []) {
      for (const row of page.rows) add(frames, row, this.cadence.slides ? this.cadence.step : Infinity);
      this.columns = joined(this.columns, page.columns);
      this.cutShort ||= page.cut ?? false;
    }
    this.cutShort ||= frames.length > mostFrames;
    this.frames = frames.slice(-mostFrames);
    this.span = span;
  }
}

/**
 * @param {Columns} a
 * @param {Columns} b
 * @returns {Columns}
 */
export function joined(a, b) {
  const groups = [...new Set([...a.groups ?? [], ...b.groups ?? []])];
  const values = [...new Set([...a.values ?? [], ...b.values ?? []])];
  return { ...a, ...b, groups, values }; // a flag is left out unless it is true
}

/**
 * @param {Frame[]} frames
 * @param {Row} row
 * @param {number} step the longest that a frame is
 */
function add(frames, row, step) {
  const end = seconds(row.end);
  let frame = frames.at(-1);
  if (!frame || frame.served[0].start !== row.start || frame.end !== end) {
    const start = Math.max(seconds(row.start), end - step, frame?.end ?? -Infinity);
    if (start >= end) return; // another run or version has covered this time
    frame = { ...emptyFrame(start, end, row.status), covers: seconds(row.since ?? row.start) };
    frames.push(frame);
  }
  frame.served.push(row);
  // A sum is also partial for a group that was hidden in some windows, which says nothing of the others.
  frame.partial ||= Boolean(row.partial && !row.suppressed_windows && !row.rest);
  if (row.status === "released") frame.status = row.status;
  if (row.total) frame.total = row;
  else if (row.rest) frame.rest = row;
  else if (row.group || row.values) frame.rows.set(keyOf(row), row);
}
