// A line and a band for each of a metric's largest groups, over a background that shows each window's status.
import { Cursor } from "./cursor.js";
import { fill, h } from "./dom.js";
import { emptyFrame, keyOf } from "./history.js";
import { colour, Plot } from "./plot.js";
import { stretch } from "./times.js";
import { cell, chartKey, label, ranked, statuses } from "./values.js";
import { timeCovered } from "./words.js";

/** @typedef {import("./history.js").Frame} Frame */
/** @typedef {import("./values.js").Mark} Mark */
/** @typedef {import("./panel.js").Scene} Scene */

const linesShown = 6;

export class Chart {
  #box = h("div", {
    class: "plot",
    tabindex: 0,
    role: "group",
    "aria-label": "Chart. The left and right arrow keys choose a window.",
  });
  #legend = h("div", { class: "legend" });
  #key = h("div");
  #backdrop = h("div", { class: "backdrop" });
  element = h("figure", { class: "lines" }, this.#legend, h("div", { class: "plot-room" }, this.#box), this.#key);
  /** @type {(string | undefined)[]} the group that has each colour */
  #lines = Array(linesShown).fill(undefined);
  /** @type {Frame[]} with one for each gap */
  #frames = [];
  #showsTotal = true;
  #scene;

  /**
   * @param {Scene} scene
   * @param {AbortSignal} signal
   * @param {() => void} onChoose
   */
  constructor(scene, signal, onChoose) {
    this.#scene = scene;
    this.plot = new Plot(this.#box, signal);
    this.cursor = new Cursor(this.plot);
    this.onChoose = onChoose;
  }

  /**
   * Returns the class of the dot that names a row's line.
   * @param {Pick<Row, "group" | "total">} row
   */
  dotOf(row) {
    if (row.total) return this.#showsTotal ? "is-total" : "";
    return `series-${this.#lines.indexOf(keyOf(row))}`;
  }

  /**
   * @param {Frame[]} windows
   * @param {Scene} scene
   * @param {boolean} showsTotal
   */
  show(windows, scene, showsTotal) {
    const frames = withGaps(windows);
    this.#frames = frames;
    this.cursor.frames = frames;
    this.#scene = scene;
    this.#showsTotal = showsTotal;
    this.#chooseLines();
    const ofGroups = this.#lines.map((group = "") => frames.map((frame) => frame.rows.get(group)));
    const ofTotal = frames.map((frame) => showsTotal ? frame.total : undefined);
    const columns = [...ofGroups, ofTotal].flatMap((rows) => /** @type {const} */ (["high", "low", "value"]).map(
      (part) => rows.map((row) => row?.values?.[scene.measure]?.[part] ?? null)));
    this.#showLegend([ofTotal, ...ofGroups]);
    const marks = new Set(frames.map((frame) => this.#markOf(frame)));
    fill(this.#key, chartKey(/** @type {Mark[]} */ (Object.keys(statuses)).filter((mark) => marks.has(mark))));

    this.plot.zone = scene.zone;
    this.plot.unit = scene.unit;
    this.plot.leastStep = windows.every(({ start, end }) => end - start > 20 * 3600) ? 86400 : 0;
    const days = ((frames.at(-1)?.end ?? Infinity) - (frames[0]?.start ?? 0)) / 86400;
    this.plot.daily = days < 100 && windows.every(({ start, end }) => Math.abs(end - start - 86400) <= 3600);
    this.plot.show(this.#options(), [frames.map((frame) => (frame.start + frame.end) / 2), ...columns]);
    queueMicrotask(() => this.cursor.follow()); // after uPlot's own, in which it redraws
  }

  /** A group keeps its colour for as long as it stays among the largest. */
  #chooseLines() {
    /** @type {Map<string, number>} */
    const totals = new Map();
    for (const [group, row] of this.#frames.flatMap((frame) => [...frame.rows])) {
      const v = row.values?.[this.#scene.measure];
      if (v) totals.set(group, (totals.get(group) ?? 0) + Math.abs(v.value));
    }
    const largest = [...totals].sort((a, b) => b[1] - a[1]).slice(0, linesShown).map(([group]) => group);
    const newcomers = largest.filter((group) => !this.#lines.includes(group));
    this.#lines = this.#lines.map((group) => group !== undefined && largest.includes(group) ? group : newcomers.shift());
  }

  /**
   * Names each line. Only one that reaches the newest window has a value there, so that an old one cannot pass for new.
   * @param {(Row | undefined)[][]} lines
   */
  #showLegend(lines) {
    const { measure, unit, order, zone } = this.#scene;
    const newest = this.#frames.findLastIndex((frame) => frame.served.length > 0);
    const entries = lines.map((rows) => {
      const row = rows.findLast((row) => row?.values?.[measure]);
      return row && h("li", {}, label(row, order, this.dotOf(row)), row === rows[newest] && cell(row, measure, unit));
    });
    const hasValues = lines.some((rows) => rows[newest]?.values?.[measure]);
    fill(this.#legend, h("ul", { "aria-label": "Lines" }, entries), hasValues && h("small", {}, `for ${timeCovered(this.#frames[newest], zone).replace(/^The/, "the")}`));
  }

  #showTooltip() {
    const { chart } = this.plot;
    const frame = this.cursor.chosen;
    const { measure, unit, order, zone, tooltip } = this.#scene;
    if (!chart || !frame) return tooltip.hide();
    const drawn = ranked(frame, [measure]).filter((row) => this.#lines.includes(keyOf(row)));
    if (frame.total && this.#showsTotal) drawn.unshift(frame.total);
    const mark = this.#markOf(frame);
    const box = chart.over.getBoundingClientRect();
    tooltip.show(box.left + (chart.cursor.left ?? 0), box.top,
      h("strong", {}, timeCovered(frame, zone)),
      drawn.map((row) => h("div", { class: "tooltip-row" }, label(row, order, this.dotOf(row)), cell(row, measure, unit))),
      frame.status === "absent" && h("small", {}, "Nothing was released for this time."),
      mark && h("small", {}, `${statuses[mark][1]}.`));
  }

  /** @returns {Omit<uPlot.Options, "width" | "height">} */
  #options() {
    const edge = { width: 0, points: { show: false } };
    const colours = [...this.#lines.map((_, i) => `series-${i}`), "text"]; // the total comes last
    return {
      scales: {
        x: { range: () => [this.#frames[0]?.start ?? null, this.#frames.at(-1)?.end ?? null] },
        y: {
          range: (_, min, max) => min === null
            ? [null, null]
            : [Math.min(0, min) - 0.04 * (max - min || 1), Math.max(1e-9, max) * 1.06],
        },
      },
      series: [{}, ...colours.flatMap((name, i) => {
        const stroke = () => colour(name);
        const dash = i === linesShown ? [6, 4] : undefined;
        /** @type {uPlot.Series.Points.Filter} when points are too dense to draw, lone ones still are */
        const filter = (chart, series, roomForAll) => roomForAll ? null : lonePoints(chart, series);
        return [edge, edge, { stroke, dash, width: 2, points: { size: 5, fill: stroke, filter } }];
      })],
      bands: colours.map((name, i) => ({ series: [3 * i + 1, 3 * i + 2], fill: () => `${colour(name)}33` })),
      hooks: {
        drawAxes: [(chart) => colours.forEach((name, i) => drawLoneBands(chart, 3 * i + 3, `${colour(name)}33`))],
        draw: [(chart) => this.#drawStatuses(chart)],
        setCursor: [() => {
          this.#showTooltip();
          this.onChoose();
        }],
      },
    };
  }

  /**
   * @param {Frame} frame
   * @returns {Mark | undefined}
   */
  #markOf(frame) {
    if (frame.status === "absent") return undefined;
    if (frame.status !== "released") return frame.status;
    if (frame.partial) return "partial";
    return frame.served.some((row) => row.bounds?.[this.#scene.measure]?.runs_low) ? "low" : undefined;
  }

  /** @param {uPlot} chart */
  #drawStatuses(chart) {
    /** @type {{start: number, end: number, status: Mark}[]} */
    const runs = [];
    for (const frame of this.#frames) {
      const status = this.#markOf(frame);
      const last = runs.at(-1);
      if (last && last.status === status && last.end === frame.start) last.end = frame.end;
      else if (status) runs.push({ start: frame.start, end: frame.end, status });
    }
    chart.under.append(this.#backdrop);
    fill(this.#backdrop, runs.map(({ start, end, status }) => {
      const words = `${statuses[status][0]}: ${stretch(start, end, this.#scene.zone)}`;
      const area = h("div", { class: `status is-${status}`, role: "img", "aria-label": words });
      area.style.left = `${chart.valToPos(start, "x")}px`;
      area.style.width = `${chart.valToPos(end, "x") - chart.valToPos(start, "x")}px`;
      return area;
    }));
  }
}

/**
 * Puts a frame with no values wherever time has no window, so that no line crosses it.
 * @param {Frame[]} frames
 */
const withGaps = (frames) => frames.flatMap((frame, i) =>
  i > 0 && frames[i - 1].end < frame.start ? [emptyFrame(frames[i - 1].end, frame.start, "absent"), frame] : [frame]);

/**
 * Returns the points with no neighbour, which no line or band reaches.
 * @param {uPlot} chart
 * @param {number} series
 */
function lonePoints(chart, series) {
  const values = /** @type {(number | null)[]} */ (chart.data[series]);
  return [...values.keys()].filter((i) => values[i] !== null && (values[i - 1] ?? values[i + 1] ?? null) === null);
}

/**
 * Gives each lone point a short band of its own.
 * @param {uPlot} chart
 * @param {number} series of the values, which follows those of the highs and the lows
 * @param {string} ink
 */
function drawLoneBands(chart, series, ink) {
  const { ctx, data } = chart;
  const width = Math.min(Math.max(chart.bbox.width / data[0].length / 2, 7 * devicePixelRatio), 28 * devicePixelRatio);
  ctx.save();
  ctx.fillStyle = ink;
  for (const i of lonePoints(chart, series)) {
    const [top, bottom] = [series - 2, series - 1].map((edge) => chart.valToPos(Number(data[edge][i]), "y", true));
    ctx.fillRect(chart.valToPos(data[0][i], "x", true) - width / 2, top, width, bottom - top);
  }
  ctx.restore();
}
