// What a panel shows, and over what time. Both can be written into an address and read back.

/**
 * One picture of one metric. An empty value leaves the choice to the panel.
 * @typedef {object} View
 * @property {string} metric
 * @property {string} measure a value's name, or that of a whole histogram, funnel or retention
 * @property {Picture | ""} picture by default, the one that suits the measure
 * @property {string} rollup one of rollups, or "" for each window. It applies only to a line whose measure adds up
 * @property {string[]} groups the only ones to show, each written FIELD:LABEL
 * @property {string} unit see units.js
 */
/** @typedef {keyof typeof pictures} Picture */
/**
 * The seconds up to a metric's newest window, or the time between two Unix seconds.
 * @typedef {{last: number} | {from: number, to: number}} Range
 */

export const pictures = {
  line: "Line",
  bars: "Ranked bars",
  distribution: "Distribution",
  funnel: "Funnel",
  retention: "Retention table",
};

/** @type {Record<string, string>} */
export const rollups = { "1h": "hour", "1d": "day", "1w": "week", "1mo": "month" };

/** @type {[number, string][]} the ranges that a menu offers, each to follow the word "Last" */
export const ranges = [
  [120, "2 minutes"], [900, "15 minutes"], [3600, "hour"], [6 * 3600, "6 hours"], [86400, "24 hours"],
  [7 * 86400, "7 days"], [30 * 86400, "30 days"], [366 * 86400, "year"], [3660 * 86400, "10 years"],
];

/**
 * Returns a whole view from some of its parts.
 * @param {Partial<View> & {metric: string}} parts
 * @returns {View}
 */
export function viewOf({ metric, measure = "", picture = "", rollup = "", groups = [], unit = "" }) {
  return { metric, measure, picture, rollup, groups, unit };
}

/** Returns the parameters that follow the page's name in the address. */
export const addressParameters = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

/**
 * Reads a view. Anyone can type an address, so what makes no sense is left to its default.
 * @param {string} metric
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function readView(metric, parameters) {
  const picture = parameters.get("picture") ?? "";
  const rollup = parameters.get("rollup") ?? "";
  return {
    metric,
    measure: parameters.get("measure") ?? "",
    picture: Object.hasOwn(pictures, picture) ? /** @type {Picture} */ (picture) : "",
    rollup: Object.hasOwn(rollups, rollup) ? rollup : "",
    groups: parameters.getAll("group").filter((group) => group.includes(":")),
    unit: parameters.get("unit") ?? "",
  };
}

/**
 * @param {URLSearchParams} parameters
 * @returns {Range | undefined} undefined if they hold none. From may be later than To, which a page must say
 */
export function readRange(parameters) {
  const from = Date.parse(parameters.get("from") ?? "") / 1000;
  const to = Date.parse(parameters.get("to") ?? "") / 1000;
  if (Number.isFinite(from) && Number.isFinite(to)) return { from, to };
  const last = Number(parameters.get("last"));
  return Number.isInteger(last) && last > 0 && last < 1e10 ? { last } : undefined;
}

/**
 * @param {Range | undefined} range
 * @returns {URLSearchParams}
 */
export function rangeParameters(range) {
  if (!range) return new URLSearchParams();
  if ("last" in range) return new URLSearchParams({ last: String(range.last) });
  /** @param {number} time */
  const instant = (time) => new Date(time * 1000).toISOString().replace(".000", "");
  return new URLSearchParams({ from: instant(range.from), to: instant(range.to) });
}

/**
 * Returns the address of the metric's page that shows a view.
 * @param {View} view
 * @param {Range} [range]
 */
export function addressOf({ metric, groups, measure, picture, rollup, unit }, range) {
  const parameters = rangeParameters(range);
  for (const [name, value] of Object.entries({ measure, picture, rollup, unit })) {
    if (value) parameters.set(name, value);
  }
  for (const group of groups) parameters.append("group", group);
  const query = String(parameters).replaceAll("%3A", ":"); // which is safe here, and easier to read
  return `#/metrics/${metric}${query && "?"}${query}`;
}
