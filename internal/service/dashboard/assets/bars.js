// The pictures of one stretch of time: ranked bars, a distribution and a funnel. Each bar has a whisker for its interval.
import { h } from "./dom.js";
import { edgesOf, partInWords } from "./outputs.js";
import { withInterval } from "./units.js";
import { cell, label, nameOf, ranked } from "./values.js";

/** @typedef {import("./history.js").Frame} Frame */
/** @typedef {import("./panel.js").Scene} Scene */

const mostMultiples = 6;

/**
 * Returns what draws bars on one scale, which holds 0 and every interval.
 * @param {(Value | undefined)[]} values
 */
function scaleOf(values) {
  const least = Math.min(0, ...values.map((v) => v?.low ?? 0));
  const most = Math.max(0, ...values.map((v) => v?.high ?? 0));
  /**
   * @param {string} kind
   * @param {number} a
   * @param {number} b
   */
  const between = (kind, a, b) => {
    const element = h("i", { class: kind });
    element.style.setProperty("--from", `${100 * (Math.min(a, b) - least) / (most - least || 1)}%`);
    element.style.setProperty("--size", `${100 * Math.abs(b - a) / (most - least || 1)}%`);
    return element;
  };
  /** @param {Value | undefined} v */
  return (v) => h("span", { class: "track", "aria-hidden": "true" },
    v && [between("bar", 0, v.value), between("whisker", v.low, v.high)]);
}

/**
 * Returns a tooltip's content for one value.
 * @param {string} name
 * @param {Value | undefined} v
 * @param {string} unit
 * @param {string} [more]
 */
export function details(name, v, unit, more) {
  const text = v && withInterval(v, unit);
  return [
    h("strong", {}, name),
    text ? h("span", {}, `About ${text.value}, and very likely from ${text.low} to ${text.high}.`) : "It has no value.",
    more && h("small", {}, more),
  ];
}

/**
 * Returns one count as a share of another that includes it. The interval takes the worst of both.
 * @param {Value | undefined} part
 * @param {Value | undefined} whole
 * @returns {Value | undefined} undefined if the whole could be 0
 */
export function shareOf(part, whole) {
  if (!part || !whole || whole.low <= 0) return undefined;
  /** @param {number} x */
  const within = (x) => Math.min(Math.max(x, 0), 1);
  return { value: within(part.value / whole.value), low: within(part.low / whole.high), high: within(part.high / whole.low) };
}

/** @param {Value} share */
export function shareInWords(share) {
  const { value, interval } = withInterval(share, "%", share.high - share.low > 0.04 ? 2 : 3);
  return `${value} ${interval}`;
}

const ofRest = "The total less the groups above: smaller groups, and those too small to show. Very active people can make it too small.";
const ofTotal = "Everyone, in hidden groups too. It is counted apart, so the groups need not add up to it.";

/**
 * @param {Frame} frame
 * @param {Scene} scene
 */
export function rankedBars(frame, { measure, unit, order, mostGroups, tooltip }) {
  const rows = ranked(frame, [measure]).slice(0, mostGroups);
  if (frame.rest?.values?.[measure]) rows.push(frame.rest);
  if (frame.total) rows.push(frame.total);
  /** @param {Row} row the total has no bar, which would leave the others too short to compare */
  const barOf = (row) => row.total ? undefined : row.values?.[measure];
  const draw = scaleOf(rows.map(barOf));
  return h("ol", { class: "bars" }, rows.map((row) => tooltip.explains(
    h("li", { class: row.total ? "is-total" : row.rest && "is-rest" }, label(row, order), draw(barOf(row)), cell(row, measure, unit)),
    () => details(nameOf(row, order), row.values?.[measure], unit, row.total ? ofTotal : row.rest ? ofRest : undefined))));
}

/**
 * Draws one small picture for the total, and one for each of the largest groups.
 * @param {Frame} frame
 * @param {Scene} scene
 * @param {string[]} rankedBy
 * @param {(row: Row) => HTMLElement} draw
 */
function multiples(frame, { order, values, mostGroups }, rankedBy, draw) {
  const all = [...frame.total ? [frame.total] : [], ...ranked(frame, rankedBy)].filter((row) => values.some((name) => row.values?.[name]));
  const rows = all.slice(0, Math.min(mostGroups, mostMultiples));
  return h("div", { class: "multiples" },
    rows.map((row) => h("section", {}, (row.group || row.total) && h("h3", {}, label(row, order)), draw(row))),
    all.length > rows.length && h("p", { class: "muted" }, "These are the largest groups. Choose a group to see another."));
}

/**
 * @param {Frame} frame
 * @param {Scene} scene
 */
export function distribution(frame, scene) {
  const { values, unit, tooltip } = scene;
  return multiples(frame, scene, values, (row) => {
    // Another version may have had other bins.
    const bins = values.filter((name) => row.values?.[name]).sort((a, b) => edgesOf(a)[1] - edgesOf(b)[1]);
    const draw = scaleOf(bins.map((name) => row.values?.[name]));
    return h("ol", { class: "bins" }, bins.map((name) => tooltip.explains(
      h("li", {}, h("span", { class: "bin" }, partInWords(name, unit)), draw(row.values?.[name]), cell(row, name)),
      () => details(partInWords(name, unit), row.values?.[name], ""))));
  });
}

/**
 * @param {Frame} frame
 * @param {Scene} scene
 */
export function funnel(frame, scene) {
  const { values, tooltip } = scene;
  return multiples(frame, scene, values.slice(0, 1), (row) => {
    const steps = values.filter((name) => row.values?.[name]);
    const counts = steps.map((name) => row.values?.[name]);
    const draw = scaleOf(counts);
    return h("ol", { class: "bars steps" }, steps.map((name, i) => {
      const ofBefore = shareOf(counts[i], counts[i - 1]);
      const ofFirst = i > 0 ? shareOf(counts[i], counts[0]) : undefined;
      return tooltip.explains(
        h("li", {}, h("span", { class: "label" }, partInWords(name)), draw(counts[i]), cell(row, name),
          ofBefore && h("small", { class: "went-on" }, `${shareInWords(ofBefore)} of the step before`)),
        () => details(partInWords(name), counts[i], "people", ofFirst && `${shareInWords(ofFirst)} of those who started.`));
    }));
  });
}
