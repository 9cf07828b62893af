// A metric's chart: a line and a noise band for each of its largest groups, over
// a background that shows each window's status.
import { fill, h, when } from "./dom.js";
import { colour, Plot } from "./plot.js";

/** @typedef {import("./history.js").Frame} Frame */

const linesShown = 6;

export const statuses = {
  suppressed: "Too few people to show, or none",
  pending: "The window has not closed yet",
  partial: "The metric saw only part of the window",
  low: "Many people passed the bound, so the total is likely to be too small",
  exhausted: "The budget could not pay for the window",
  lost: "The metric was suspended, or its state was lost",
  waiting: "The window's files have not come yet",
};

export class Chart {
  box = h("div", {
    class: "plot",
    tabindex: 0,
    role: "group",
    "aria-label": "Chart. The left and right arrow keys choose a window.",
  });
  message = h("p", { class: "explanation" });
  element = h("figure", { class: "chart" }, this.box, this.message);
  /** @type {(string | undefined)[]} the group that has each colour */
  lines = Array(linesShown).fill(undefined);
  showsTotal = true;
  /** @type {Frame[]} */
  #frames = [];
  #measure = "";
  #backdrop = h("div", { class: "backdrop" });
  /** @type {Frame | undefined} the window under the pointer */
  chosen;
  /** @type {number | undefined} the start of the window that the keys chose */
  #held;

  /**
   * @param {AbortSignal} signal
   * @param {() => void} onChoose
   */
  constructor(signal, onChoose) {
    this.plot = new Plot(this.box, signal);
    this.onChoose = onChoose;
    this.box.addEventListener("keydown", (event) => this.#step(event));
    this.box.addEventListener("pointermove", () => this.#held = undefined);
    this.box.addEventListener("blur", () => {
      this.#held = undefined;
      this.plot.chart?.setCursor({ left: -10, top: -10 });
    });
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const at = this.#frames.findIndex((frame) => frame.start === this.chosen?.start);
    const frame = step && this.#frames[(at < 0 ? this.#frames.length - 1 : at) + step];
    if (!frame) return;
    event.preventDefault();
    this.#choose(frame);
  }

  /** @param {Frame} frame */
  #choose(frame) {
    this.#held = frame.start;
    this.plot.chart?.setCursor({ left: this.plot.chart.valToPos((frame.start + frame.end) / 2, "x"), top: 0 });
  }

  /**
   * @param {Frame[]} frames
   * @param {string} measure
   * @param {string} explanation what to say if there is nothing to draw
   */
  show(frames, measure, explanation) {
    this.#frames = frames;
    this.#measure = measure;
    this.#chooseLines(measure);
    const ofGroups = this.lines.map((group = "") => frames.map((frame) => frame.rows.get(group)));
    const ofTotal = frames.map((frame) => this.showsTotal ? frame.total : undefined);
    const columns = [...ofGroups, ofTotal].flatMap((rows) => /** @type {const} */ (["high", "low", "value"]).map(
      (part) => rows.map((row) => row?.values?.[measure]?.[part] ?? null)));
    this.message.hidden = columns.some((column) => column.some((value) => value !== null));
    this.message.textContent = explanation;
    this.plot.show(this.#options(), [frames.map((frame) => (frame.start + frame.end) / 2), ...columns]);
    // The windows move along as others close, and uPlot redraws in a microtask.
    const held = frames.find((frame) => frame.start === this.#held);
    if (held) queueMicrotask(() => this.#choose(held));
  }

  /**
   * A group keeps its colour for as long as it stays among the largest.
   * @param {string} measure
   */
  #chooseLines(measure) {
    /** @type {Map<string, number>} */
    const totals = new Map();
    for (const [group, row] of this.#frames.flatMap((frame) => [...frame.rows])) {
      if (row.values?.[measure]) totals.set(group, (totals.get(group) ?? 0) + Math.abs(row.values[measure].value));
    }
    const largest = [...totals].sort((a, b) => b[1] - a[1]).slice(0, linesShown).map(([group]) => group);
    const newcomers = largest.filter((group) => !this.lines.includes(group));
    this.lines = this.lines.map((group) => group !== undefined && largest.includes(group) ? group : newcomers.shift());
  }

  /** @returns {Omit<uPlot.Options, "width" | "height">} */
  #options() {
    const edge = { width: 0, points: { show: false } };
    const colours = [...this.lines.map((_, i) => `series-${i}`), "text"]; // the total comes last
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
        return [edge, edge, { stroke, dash, width: 2, points: { size: 5, fill: stroke, filter: lonePoints } }];
      })],
      bands: colours.map((name, i) => ({ series: [3 * i + 1, 3 * i + 2], fill: () => `${colour(name)}33` })),
      hooks: {
        draw: [(chart) => this.#drawStatuses(chart)],
        setCursor: [(chart) => {
          this.chosen = this.#frames[chart.cursor.idx ?? -1];
          this.onChoose();
        }],
      },
    };
  }

  /**
   * @param {Frame} frame
   * @returns {keyof typeof statuses | false}
   */
  #markOf(frame) {
    if (frame.status !== "released") return frame.status;
    if (frame.partial) return "partial";
    return [...frame.rows.values(), frame.total].some((row) => row?.bounds?.[this.#measure]?.runs_low) && "low";
  }

  /** @param {uPlot} chart */
  #drawStatuses(chart) {
    /** @type {{start: number, end: number, status: keyof typeof statuses}[]} */
    const runs = [];
    for (const frame of this.#frames) {
      const status = this.#markOf(frame);
      const last = runs.at(-1);
      if (last?.status === status && last.end === frame.start) last.end = frame.end;
      else if (status) runs.push({ start: frame.start, end: frame.end, status });
    }
    chart.under.append(this.#backdrop);
    fill(this.#backdrop, runs.map(({ start, end, status }) => {
      const label = `${status} from ${when(start)} to ${when(end)}`;
      const area = h("div", { class: `status is-${status}`, role: "img", "aria-label": label });
      area.style.left = `${chart.valToPos(start, "x")}px`;
      area.style.width = `${chart.valToPos(end, "x") - chart.valToPos(start, "x")}px`;
      return area;
    }));
  }
}

/**
 * When points are too dense to draw, those with no neighbour still are, since no line reaches them.
 * @param {uPlot} chart
 * @param {number} series
 * @param {boolean} roomForAll
 */
function lonePoints(chart, series, roomForAll) {
  const values = /** @type {(number | null)[]} */ (chart.data[series]);
  return roomForAll ? null : [...values.keys()].filter((i) => values[i] !== null && (values[i - 1] ?? values[i + 1] ?? null) === null);
}
