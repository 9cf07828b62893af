// A metric's chart with the table of its top groups, which is also its legend.
import { Chart, statuses } from "./chart.js";
import { fill, h, number, percent, seconds, table, when } from "./dom.js";
import { groupsFetched, History, stepOf, usualRange, releasingVersion } from "./history.js";

/** @typedef {import("./history.js").Frame} Frame */

const whyNoValue = "A ratio has none if its divisor could be 0, or if a number that it reads is missing.";

export class Panel {
  groups = h("div", { class: "groups" });
  note = h("p", { class: "muted" });

  /**
   * @param {Metric} metric
   * @param {import("./view.js").View} view
   * @param {import("./view.js").Range | undefined} range by default, one that holds the latest release
   * @param {AbortSignal} signal
   * @param {number} mostGroups that a picture lists
   */
  constructor(metric, view, range, signal, mostGroups = groupsFetched) {
    this.metric = metric;
    this.signal = signal;
    this.mostGroups = mostGroups;
    this.measure = view.measure || this.version.plan.outputs[0];
    this.history = new History(range ?? usualRange(metric));
    this.chart = new Chart(signal, () => this.#showGroups());
    /** The picture, with its legend and notes. It grows to fill a grid's or a flex box's cell. */
    this.element = h("div", { class: "panel" }, this.chart.element, this.note);
  }

  /** The version whose windows are being released, which a newer one may be waiting for. */
  get version() {
    return releasingVersion(this.metric);
  }

  /** What the picture is of, such as "revenue in each hour". It is known after the first update. */
  get subtitle() {
    const { every, cumulative, window } = this.version;
    return `${this.measure} ${every ? "in the last" : cumulative ? "so far, every" : "in each"} ${window}`;
  }

  /** @param {Metric} metric as it now stands */
  async update(metric = this.metric) {
    this.metric = metric;
    await this.history.update(metric);
    if (this.signal.aborted) return;
    const frames = [...this.history.frames];
    const start = Math.max(seconds(this.version.open_from ?? ""), frames.at(-1)?.end ?? 0);
    if ("last" in this.history.range) {
      frames.push({ start, end: start + stepOf(this.version), covers: start, status: this.version.waiting ? "waiting" : "pending", partial: false, rows: new Map() });
    }
    this.chart.show(frames, this.measure, this.#explanation());
    this.note.textContent = this.history.cutShort
      ? "The range has too many windows to draw, so this is its end. The CSV has them all."
      : this.#awaited();
    this.#showGroups();
  }

  #awaited() {
    const [first, ...later] = this.version.waiting ?? [];
    if (!first) return "";
    return `Waiting for the files from ${when(first.from)} to ${when(first.to)}${later.length ? ", and for later ones" : ""}.`;
  }

  // This follows from statuses and parameters alone, so no events and too few read the same.
  #explanation() {
    const { threshold, reliable, measures } = this.version.plan;
    /** @param {{name: string}} measure whose values may be named like ms[0,100) or path.buy */
    const gives = ({ name }) => this.measure === name || ["[", "."].some((mark) => this.measure.startsWith(name + mark));
    const [name] = this.measure.split("[");
    const crowd = measures.find(gives)?.people_to_learn;
    const kind = this.version.measures?.find(gives)?.kind;
    const learning = crowd ? ` Learning the bound of ${name} takes about ${number(crowd)} people.` : "";
    switch (this.history.frames.at(-1)?.status) {
      case "suppressed":
        if (!threshold) return `There have been too few people.${learning} A larger share would help.`;
        return `No group has reached the threshold of ${threshold} people in a window. ` +
          `About ${reliable} are needed to show reliably.${learning} ` +
          "Longer windows, fewer groups or more of the budget would help.";
      case "exhausted":
        return "The budget could not pay for these windows. An admin can raise it, or reset the breaker.";
      case "lost":
        return "These windows have no results: the metric was suspended, or their state was lost.";
      case "waiting":
        return "The files for these windows have not come yet.";
      case "released":
        if (kind === "ratio" || kind === "formula") return `This has no value in these windows. ${whyNoValue}`;
        if (kind === "retention") return `This has no value until the metric has run for as long as it looks back.${learning}`;
        if (crowd) return `This measure has no value in these windows.${learning}`;
        return "These windows are from a version that did not have this measure.";
      default:
        return "last" in this.history.range
          ? `Waiting for the first window to close, at ${when(this.version.next_release ?? "")}.`
          : "No window in this range has been released.";
    }
  }

  #showGroups() {
    const frame = this.chart.chosen ?? this.history.frames.at(-1);
    if (!frame) return fill(this.groups);
    const from = this.version.cumulative ? "The period so far, up" : when(frame.covers);
    const caption = `${from} to ${when(frame.end)}${frame.partial ? " (partial)" : ""}`;
    const measures = this.version.plan.outputs;
    /** @param {Row} row */
    const size = (row) => row.values?.[this.measure]?.value ?? -Number.MAX_VALUE;
    /** @type {import("./dom.js").Child[][]} */
    const rows = [...frame.rows].sort((a, b) => size(b[1]) - size(a[1])).slice(0, this.mostGroups).map(([group, row]) =>
      [this.#label(group, row), ...measures.map((name) => cell(row, name))]);
    // A line needs its name even in a window where its group did not show.
    for (const group of this.chart.lines) {
      if (group !== undefined && !frame.rows.has(group)) {
        const why = frame.status !== "released" ? frame.status : frame.rows.size < groupsFetched && "suppressed";
        const label = this.#label(group, { group: JSON.parse(group) });
        rows.push([label, ...measures.map(() => why ? status(why) : "not among the largest")]);
      }
    }
    if (rows.length === 0 && frame.status !== "released") {
      rows.push(["–", ...measures.map(() => status(/** @type {"lost"} */ (frame.status)))]);
    }
    const { total } = frame;
    if (total) {
      const label = h("span", { class: "label", title: "Everyone, in hidden groups too. It has noise of its own, so the groups do not add up to it" },
        h("i", { class: this.chart.showsTotal ? "dot is-total" : "dot" }),
        h("strong", {}, "All groups"));
      rows.push([label, ...measures.map((name) => cell(total, name))]);
    }
    fill(this.groups,
      table(caption, [this.version.group_by?.join(" · ") ?? "", ...measures], rows, 1),
      footnotes([...frame.rows.values(), ...total ? [total] : []], measures));
  }

  /**
   * @param {string} group
   * @param {Pick<Row, "group">} row
   */
  #label(group, { group: labels = {} }) {
    const order = this.version.group_by ?? [];
    const words = Object.keys(labels)
      .sort((a, b) => order.indexOf(a) - order.indexOf(b))
      .map((field) => labels[field] || "(empty)");
    return h("span", { class: "label" },
      h("i", { class: `dot series-${this.chart.lines.indexOf(group)}` }),
      h("bdi", {}, words.join(" · ") || "Everyone"));
  }
}

/**
 * Shows a value with ± if its interval is even, and else with both ends. All are
 * rounded to three digits of the margin, and never so that the interval shrinks.
 * @param {Value | undefined} v
 */
export function estimate(v) {
  if (!v) return "–";
  const width = v.high - v.low;
  const decimals = width > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(width / 2)), 0), 20) : 6;
  const unit = 10 ** decimals;
  const slack = 1e-6; // for the error of binary fractions
  const value = Math.round(v.value * unit);
  const low = Math.floor(v.low * unit + slack);
  const high = Math.ceil(v.high * unit - slack);
  /** @param {number} units */
  const text = (units) => (units / unit + 0).toLocaleString(undefined, { maximumFractionDigits: decimals }); // adding 0 turns -0 into 0
  const even = Math.abs(v.high + v.low - 2 * v.value) <= 0.01 * width;
  const interval = even ? `±${text(Math.max(high - value, value - low))}` : `(${text(low)} to ${text(high)})`;
  return h("span", {}, text(value), h("small", {}, ` ${interval}`));
}

/**
 * Shows one of a row's values, with a mark if it runs low.
 * @param {Row} row
 * @param {string} measure
 */
export function cell(row, measure) {
  if (!row.values) return status("suppressed");
  const shown = estimate(row.values[measure]);
  return row.bounds?.[measure]?.runs_low ? h("span", { title: statuses.low }, shown, " *") : shown;
}

/**
 * Explains the marks in some rows, and says if their bounds are still rough.
 * @param {Row[]} rows
 * @param {string[]} measures
 */
export function footnotes(rows, measures) {
  const bounds = rows.flatMap((row) => Object.entries(row.bounds ?? {}));
  // For each measure that runs low, the map keeps the bound that most people passed.
  const low = new Map(bounds.filter(([, bound]) => bound.runs_low).sort((a, b) => a[1].passed - b[1].passed));
  const notes = [...low].map(([name, { passed, learned }]) => {
    const who = passed ? `up to ${percent(passed)} of people` : "some people";
    const bound = learned ? `its learned bound of ${number(learned)}` : "a bound";
    return `* ${name} runs low: ${who} passed ${bound}, and count only up to it.`;
  });
  if (bounds.some(([, bound]) => bound.provisional)) {
    notes.push("The bounds were learned from only a part of a period, so more people may have passed them.");
  }
  if (rows.some(({ values }) => values && measures.some((name) => !values[name]))) {
    notes.push(`– is no value, and not 0. ${whyNoValue}`);
  }
  return notes.map((note) => h("p", { class: "muted" }, note));
}

/** @param {keyof typeof statuses} name */
export const status = (name) => h("span", { class: "key", title: statuses[name] },
  h("i", { class: `status is-${name}` }),
  name === "low" ? "runs low" : name);

/** Returns the key to a chart's marks. */
export function chartKey() {
  return h("div", { class: "keys" },
    h("span", { class: "key", title: "The true value, after bounding, is in the band 95 times in 100" },
      h("i", { class: "status is-band" }),
      "95% noise band"),
    /** @type {(keyof typeof statuses)[]} */ (Object.keys(statuses)).map(status));
}
