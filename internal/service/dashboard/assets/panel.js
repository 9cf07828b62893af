// One picture of one metric, with its legend and what a reader must know of it.
import { Problem } from "./api.js";
import { distribution, funnel, rankedBars } from "./bars.js";
import { Chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { groupsTable } from "./groups.js";
import { emptyFrame, groupsFetched } from "./history.js";
import { retentionTable } from "./retention.js";
import { Source } from "./source.js";
import { zoneName } from "./times.js";
import { Tooltip } from "./tooltip.js";
import { footnotes } from "./values.js";
import { rollups } from "./view.js";
import { filesAwaited, rhythmOf, timeCovered, trustIn, whyEmpty } from "./words.js";

/** @typedef {import("./history.js").Frame} Frame */
/**
 * What every picture needs beside its windows.
 * @typedef {object} Scene
 * @property {string} measure
 * @property {string[]} values the measure's
 * @property {string} unit
 * @property {string} zone
 * @property {string[]} order of the fields in a group's name
 * @property {number} mostGroups
 * @property {Tooltip} tooltip
 */

export const backwards = "From is later than To. Choose an earlier From, or a later To.";

export class Panel {
  #picture = h("div", { class: "picture" });
  #message = h("p", { class: "explanation", hidden: true });
  #notes = h("div", { class: "notes" });
  #tooltip = new Tooltip();
  /** The picture, with its legend and notes. It grows to fill a grid's or a flex box's cell. */
  element = h("div", { class: "panel" }, this.#picture, this.#message, this.#notes, this.#tooltip.element);
  /** For a line, the table of the window that is chosen, or else of the newest. */
  groups = h("div", { class: "groups" });
  /** How far to trust the numbers. */
  trust = h("p", { class: "trust" });
  showsTotal = true;
  /** @type {Chart | undefined} */
  #chart;
  #updating = Promise.resolve();
  #signal;

  /**
   * @param {Metric | Unregistered} metric
   * @param {import("./view.js").View} view
   * @param {import("./view.js").Range | undefined} range by default, one that holds the latest release
   * @param {AbortSignal} signal
   * @param {number} mostGroups that a picture lists
   */
  constructor(metric, view, range, signal, mostGroups = groupsFetched) {
    this.source = new Source(metric, view, range, mostGroups);
    this.#signal = signal;
  }

  /** What the picture is of, such as "revenue in each hour". It is known after the first update. */
  get subtitle() {
    const { choice, rollup, version, view } = this.source;
    const rhythm = rollup ? `in each ${rollups[rollup]}` : version && rhythmOf(version);
    const filter = view.groups.length > 0 && `for ${view.groups.map((group) => group.replace(":", " ")).join(", ")}`;
    return [choice.measure, choice.picture === "line" && rhythm, filter].filter(Boolean).join(" ");
  }

  /**
   * Shows whatever has been released since the last call. Calls take turns.
   * @param {Metric | Unregistered} metric as it now stands
   */
  update(metric = this.source.metric) {
    const work = () => this.#update(metric);
    this.#updating = this.#updating.then(work, work);
    return this.#updating;
  }

  /** @param {Metric | Unregistered} metric */
  async #update(metric) {
    try {
      if (await this.source.update(metric) && !this.#signal.aborted) this.#draw();
    } catch (error) {
      if (!(error instanceof Problem) || error.status !== 400) throw error;
      // The view does not suit the metric, which is no outage.
      for (const part of [this.#picture, this.#notes, this.groups, this.trust]) part.replaceChildren();
      this.#explain(`This cannot be shown: ${error.errors[0]?.message ?? error.message}.`);
    }
  }

  /** @returns {Scene} */
  get #scene() {
    const { choice, view, outline, fields, mostGroups } = this.source;
    return { ...choice, unit: view.unit, zone: outline.zone, order: fields, mostGroups, tooltip: this.#tooltip };
  }

  /** @param {string} why there is nothing to see, or "" */
  #explain(why) {
    this.#message.textContent = why;
    this.#message.hidden = why === "";
  }

  #draw() {
    const { choice: { picture, values }, history, stretch, version, outline, view, span, metric } = this.source;
    const scene = this.#scene;
    const frames = history?.frames ?? [];
    const isOfRange = picture === "line" || picture === "retention";
    const rows = (isOfRange ? frames : stretch ? [stretch] : []).flatMap((frame) => frame.served);
    const shown = rows.flatMap((row) => values.flatMap((name) => row.values?.[name] ?? []));

    if (picture === "line") {
      this.#drawLines(frames);
    } else {
      const draw = picture === "bars" ? rankedBars : picture === "funnel" ? funnel : distribution;
      const drawn = picture === "retention" ? retentionTable(frames, scene, metric) : stretch && draw(stretch, scene);
      this.#tooltip.hide();
      const time = !isOfRange && stretch && `${timeCovered(stretch, scene.zone)} · ${zoneName(scene.zone)}`;
      this.#picture.replaceChildren(...drawn ? [h("p", { class: "covered" }, time), drawn] : []);
      this.groups.replaceChildren();
    }
    if (span.from > span.to) this.#explain(backwards);
    else if (shown.length > 0) this.#explain("");
    else this.#explain(whyEmpty({ version, frame: frames.at(-1), value: values[0], outline, filtered: view.groups.length > 0 }));

    const runsLow = rows.some((row) => values.some((name) => row.bounds?.[name]?.runs_low));
    this.trust.textContent = trustIn(shown, picture === "line" || picture === "bars" ? view.unit : "", runsLow);
    const withValues = rows.filter((row) => values.every((name) => row.values?.[name]));
    fill(this.#notes, h("p", { class: "muted" }, this.#remarks()), footnotes(withValues, values));
  }

  /** @param {Frame[]} windows */
  #drawLines(windows) {
    const { range, version, closed, cadence, rollup } = this.source;
    const start = Math.max(closed, windows.at(-1)?.end ?? 0);
    const open = version && "last" in range && !rollup ? [emptyFrame(start, start + cadence.step, "pending")] : [];
    this.#chart ??= new Chart(this.#scene, this.#signal, () => this.#showGroups());
    if (this.#chart.element.parentNode !== this.#picture) this.#picture.replaceChildren(this.#chart.element);
    this.#chart.show([...windows, ...open], this.#scene, this.showsTotal);
    this.#showGroups();
  }

  #showGroups() {
    const { history, metric, outputs, rollup } = this.source;
    const chart = this.#chart;
    const frame = chart?.cursor.chosen ?? history?.frames.at(-1);
    if (!chart || !frame) return fill(this.groups);
    const columns = rollup ? history?.columns.values ?? [] : outputs;
    fill(this.groups, groupsTable(frame, this.#scene, { metric, outputs: columns, dotOf: (row) => chart.dotOf(row) }));
  }

  /** Returns what a reader must know of the time that the picture covers. */
  #remarks() {
    const { choice: { picture, measure }, history, stretch, version, outline: { zone }, adds, looksBack, view, rollup } = this.source;
    const ofStretch = picture !== "line" && picture !== "retention" && stretch;
    const isRanking = ofStretch && picture === "bars" && view.groups.length === 0 && this.source.fields.length > 0;
    const isOneOfSeveral = ofStretch && !adds && history && history.frames.length > 1;
    return [
      !ofStretch && `Dates and times are in ${zoneName(zone)}.`,
      isOneOfSeveral && `This is the range's latest window with values, since ${measure} cannot be added up over windows.`,
      ofStretch && stretch.partial && "Only a part of that time was counted.",
      isRanking && (stretch.rest ? "The rest is the smaller groups, and those too small to show." : "Only the largest groups are listed, and those too small to show have no bar."),
      picture === "line" && view.rollup && !rollup && !adds && `${measure} cannot be added up over windows, so each window is shown.`,
      looksBack && "Nothing recent has values, so this is the latest release.",
      history?.cutShort && "The range has too many windows, so this is its end.",
      filesAwaited(version, zone),
    ].filter(Boolean).join(" ");
  }
}
