// Showing a row's values, its group and its marks.
import { h, number, percent } from "./dom.js";
import { withInterval } from "./units.js";

/** What each mark on a chart is called, and what it means. */
export const statuses = {
  suppressed: ["too few to show", "Too few people to show, or none"],
  pending: ["still open", "The window has not closed yet"],
  waiting: ["waiting for files", "The window's files have not come. Its numbers follow when they do"],
  partial: ["partial", "Only a part of this time was counted, so it can look like a drop"],
  low: ["runs low", "Some people added more than one person may, so the true total is likely to be larger"],
  exhausted: ["out of budget", "The privacy budget could not pay for the window"],
  lost: ["not counted", "The metric was suspended, or its state was lost"],
};

/** @typedef {keyof typeof statuses} Mark */

export const whyNoValue = "A ratio has none if its divisor could be 0, or if a number that it reads is missing.";

/**
 * Shows a value with its interval.
 * @param {Value | undefined} v
 * @param {string} unit
 */
export function estimate(v, unit = "") {
  if (!v) return "–";
  const { value, interval } = withInterval(v, unit);
  return h("span", { class: "estimate" }, value, h("small", {}, ` ${interval}`));
}

/**
 * Shows one of a row's values, with a mark if it runs low or lacks some windows.
 * @param {Row} row
 * @param {string} measure
 * @param {string} unit
 */
export function cell(row, measure, unit = "") {
  if (!row.values) return status(row.status === "released" ? "suppressed" : row.status);
  const shown = estimate(row.values[measure], unit);
  const marks = (row.bounds?.[measure]?.runs_low ? "*" : "") + (row.suppressed_windows ? "†" : "");
  return marks && row.values[measure] ? h("span", {}, shown, ` ${marks}`) : shown;
}

/**
 * Explains the marks in some rows, and says if their bounds are still rough.
 * @param {Row[]} rows
 * @param {string[]} measures
 */
export function footnotes(rows, measures) {
  const bounds = rows.flatMap((row) => Object.entries(row.bounds ?? {})).filter(([name]) => measures.includes(name));
  // For each measure that runs low, the map keeps the bound that most people passed.
  const low = new Map(bounds.filter(([, bound]) => bound.runs_low)
    .sort((a, b) => a[1].passed - b[1].passed)
    .map(([name, bound]) => [name.split("[")[0], bound]));
  const notes = [...low].map(([name, { passed, learned }]) => {
    const who = passed ? `up to ${percent(Number(passed.toPrecision(2)))} of people` : "some people";
    const limit = learned ? ` (about ${number(learned)})` : "";
    return `* ${name} runs low: ${who} added more than one person may${limit}, and the excess is not counted.`;
  });
  if (rows.some((row) => row.suppressed_windows)) {
    notes.push("† This sum lacks the windows in which the group was too small to show, so the true number may be larger.");
  }
  if (bounds.some(([, bound]) => bound.provisional)) {
    notes.push("The limit on what one person may add was set from early data, so totals may run lower than is marked.");
  }
  if (rows.some(({ values }) => values && measures.some((name) => !values[name]))) {
    notes.push(`– is no value, and not 0. ${whyNoValue}`);
  }
  return notes.map((note) => h("p", { class: "muted" }, note));
}

/** @param {Mark} name */
export const status = (name) => h("span", { class: "key", title: statuses[name][1] },
  h("i", { class: `status is-${name}` }),
  statuses[name][0]);

/**
 * Returns the key to a chart's marks.
 * @param {Mark[]} marks
 */
export function chartKey(marks = /** @type {Mark[]} */ (Object.keys(statuses))) {
  return h("div", { class: "keys" },
    h("span", { class: "key", title: "The number without its noise is in the band 95 times in 100" },
      h("i", { class: "status is-band" }),
      "likely range"),
    marks.map(status));
}

/**
 * Returns a row's group in words.
 * @param {Pick<Row, "group" | "total" | "rest">} row
 * @param {string[]} order of the fields
 */
export function nameOf({ group = {}, total, rest }, order) {
  if (total) return "All groups";
  if (rest) return "The rest";
  const fields = Object.keys(group).sort((a, b) => order.indexOf(a) - order.indexOf(b));
  return fields.map((field) => group[field] || "(empty)").join(" · ") || "Everyone";
}

/**
 * Shows a row's group, with the colour of its line.
 * @param {Pick<Row, "group" | "total" | "rest">} row
 * @param {string[]} order of the fields
 * @param {string} [dot] the class that colours it
 */
export const label = (row, order, dot) => h("span", { class: "label" },
  dot !== undefined && h("i", { class: `dot ${dot}` }),
  h(row.total ? "strong" : "bdi", {}, nameOf(row, order)));

/**
 * Returns a window's groups, largest first.
 * @param {import("./history.js").Frame} frame
 * @param {string[]} values whose sum ranks them
 */
export function ranked(frame, values) {
  /** @param {Row} row */
  const size = (row) => row.values?.[values[0]] ? values.reduce((sum, name) => sum + (row.values?.[name]?.value ?? 0), 0) : -Number.MAX_VALUE;
  return [...frame.rows.values()].sort((a, b) => size(b) - size(a));
}
