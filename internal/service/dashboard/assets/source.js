// What a view of a metric needs from the results API, kept up to date. It draws nothing.
import { call } from "./api.js";
import { everyRow } from "./csv.js";
import { seconds } from "./dom.js";
import { chartIdentity, fieldsOf, groupsFetched, History, releasingVersion, stepOf } from "./history.js";
import { choose } from "./outputs.js";
import { lengthOf, timeOf, wallClock } from "./times.js";
import { ranges, rollups } from "./view.js";

/** @typedef {import("./history.js").Frame} Frame */
/** @typedef {import("./view.js").Range} Range */

export class Source {
  /** @type {Outline} */
  outline = { zone: "UTC", columns: { groups: [], values: [] } };
  /** @type {History | undefined} the range's windows */
  history;
  /** @type {History | undefined} their one sum, for a picture of one stretch whose values add up */
  #sum;
  /** @type {Range} the one that was asked for, or else the one that was chosen */
  range;
  /** Whether the range was chosen in the past, since no recent window has values. */
  looksBack = false;
  #asked;
  #identity = "";
  #fetched = "";
  #historyKey = "";

  /**
   * @param {Metric | Unregistered} metric
   * @param {import("./view.js").View} view
   * @param {Range | undefined} range
   * @param {number} mostGroups
   */
  constructor(metric, view, range, mostGroups) {
    this.metric = metric;
    this.view = view;
    this.#asked = range;
    this.range = range ?? { last: 86400 };
    this.mostGroups = mostGroups;
  }

  /** The version whose windows are being released, which a newer one may be waiting for. */
  get version() {
    return "plan" in this.metric ? releasingVersion(this.metric) : undefined;
  }

  /** The metric's values, those of the present version first. */
  get outputs() {
    return [...new Set([...this.version?.plan.outputs ?? [], ...this.outline.columns.values ?? [], ...this.history?.columns.values ?? []])];
  }

  /** The fields that it is grouped by, likewise. */
  get fields() {
    return [...new Set([...this.version?.group_by ?? [], ...this.outline.columns.groups ?? [], ...this.history?.columns.groups ?? []])];
  }

  get choice() {
    return choose(this.view, this.outputs);
  }

  /** Whether the chosen values can be summed over windows. */
  get adds() {
    const { values } = this.choice;
    return values.some((name) => this.outline.adds?.includes(name));
  }

  /** @returns {import("./history.js").Cadence} */
  get cadence() {
    const { version } = this;
    if (version) return { step: stepOf(version), slides: version.every ? lengthOf(version.window) : 0 };
    const { step = 86400, newest, columns } = this.outline;
    return { step, slides: columns.sliding && newest ? seconds(newest.end) - seconds(newest.start) : 0 };
  }

  /** The roll-ups that hold whole windows, and more than one. */
  get rollups() {
    const { step } = this.cadence;
    /** @param {number} length */
    const fits = (length) => length > step && Math.min(length, 86400) % step === 0;
    return this.adds && this.choice.picture === "line" ? Object.keys(rollups).filter((size) => fits(lengthOf(size))) : [];
  }

  /** The roll-up that applies, or "". */
  get rollup() {
    return this.rollups.includes(this.view.rollup) ? this.view.rollup : "";
  }

  /** Where the closed windows end. */
  get closed() {
    const end = this.version?.open_from ?? this.outline.newest?.end;
    return end ? seconds(end) : 0;
  }

  /** @returns {import("./history.js").Span} */
  get span() {
    const { range, closed } = this;
    return "last" in range ? { from: this.#before(closed, Math.max(range.last, this.cadence.step)), to: closed } : range;
  }

  /** The one stretch that bars, a distribution or a funnel show: the whole range if that adds up, or else its newest window with values. */
  get stretch() {
    const { values } = this.choice;
    return this.#sum?.frames[0] ?? this.history?.frames.findLast((frame) => frame.served.some((row) => values.some((name) => row.values?.[name])));
  }

  /**
   * Goes back by a length. For windows of a day or more it does so on the calendar, so as not to lose one when the clocks change.
   * @param {number} time
   * @param {number} length
   */
  #before(time, length) {
    const { zone } = this.outline;
    return this.cadence.step > 20 * 3600 && length % 86400 === 0 ? timeOf(wallClock(time, zone), zone, -length / 86400) : time - length;
  }

  /**
   * Fetches whatever has been released since the last call, and reports whether it looked.
   * @param {Metric | Unregistered} metric as it now stands
   */
  async update(metric) {
    this.metric = metric;
    const identity = "plan" in metric ? chartIdentity(metric) : metric.name;
    const state = JSON.stringify([identity, this.version?.open_from, this.version?.waiting]);
    if (state === this.#fetched) return false;

    const lacksValues = !this.outline.shown || this.version?.plan.outputs.some((name) => !this.outline.columns.values?.includes(name));
    if (identity !== this.#identity || lacksValues || this.looksBack) {
      this.outline = await call(`GET metrics/${encodeURIComponent(metric.name)}/outline`);
      this.#identity = identity;
      if (!this.#asked) this.#chooseRange();
    }
    // A view can name a family that only older windows turn out to have.
    const before = this.choice.picture;
    await this.#fetch();
    if (this.choice.picture !== before) await this.#fetch();
    this.#fetched = state;
    return true;
  }

  /** Chooses about 24 windows, up to the present unless the latest values are older than that. */
  #chooseRange() {
    const [last] = ranges.find(([length]) => length >= 24 * this.cadence.step) ?? ranges[ranges.length - 1];
    const to = this.outline.shown ? seconds(this.outline.shown.end) : this.closed;
    this.looksBack = to <= this.closed - last || to > this.closed;
    this.range = this.looksBack || !this.version ? { from: this.#before(to, last), to } : { last };
  }

  async #fetch() {
    const { measure, values, picture } = this.choice;
    const sums = this.adds && (picture === "bars" || picture === "distribution");
    const by = picture === "distribution" ? measure : values[0];
    const filter = [...by ? [["by", by]] : [], ...this.view.groups.map((group) => ["group", group])];
    // Where only their sum is drawn, the windows are needed for their times and shapes alone.
    const query = [...filter, ["top", String(sums ? 1 : Math.max(groupsFetched, this.mostGroups))]];
    if (this.rollup) query.push(["rollup", this.rollup]);

    const key = JSON.stringify([query, this.cadence, this.range]);
    if (!this.history || key !== this.#historyKey) this.history = new History(this.metric.name, this.cadence, query);
    this.#historyKey = key;
    await this.history.update(this.span);
    this.#sum = sums ? await this.#sumOf(this.history.frames, filter) : undefined;
  }

  /**
   * Adds up the newest windows that are grouped alike. Those of a version with other groups, or with no total, would not fit in.
   * @param {Frame[]} frames
   * @param {string[][]} filter
   */
  async #sumOf(frames, filter) {
    const { values, picture } = this.choice;
    /** @param {Frame} frame */
    const hasValue = (frame) => frame.served.some((row) => values.some((name) => row.values?.[name]));
    const newest = frames.findLast(hasValue);
    if (!newest) return undefined;
    const fields = fieldsOf(frames.findLast((frame) => frame.end <= newest.end && frame.rows.size > 0) ?? newest)?.join();
    /** @param {Frame} frame */
    const differs = (frame) => frame.status === "released" &&
      (!frame.total !== !newest.total || frame.rows.size > 0 && fieldsOf(frame)?.join() !== fields);
    const alike = frames.slice(frames.findLastIndex((frame) => frame.end < newest.end && differs(frame)) + 1);

    const query = [...filter, ["top", String(this.mostGroups)], ["rollup", "all"]];
    if (newest.total && picture === "bars") query.push(["rows", "groups,rest,total"]);
    const sum = new History(this.metric.name, this.cadence, query);
    await sum.update({ from: (alike.find(hasValue) ?? newest).start, to: newest.end });
    return sum;
  }

  /** Returns the rows behind the picture. Those of a range are all of them, and not only the largest. */
  async rows() {
    const { history, stretch } = this;
    const { picture } = this.choice;
    if (history && (picture === "line" || picture === "retention")) return everyRow(history);
    return { rows: stretch?.served ?? [], columns: (this.#sum ?? history ?? this.outline).columns };
  }
}
