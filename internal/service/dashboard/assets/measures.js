// The part of the form that lists what a metric measures.
import { fill, h, labelled, select } from "./dom.js";

/** @typedef {Record<string, [string, (number | number[])?]>} Settings each setting's words, and its first value */

/** @type {Settings} */
const valueBounds = { min: ["Lowest value"], max: ["Highest value"], max_events: ["Events per person"] };

/** @type {Record<string, {words: string, name: string, settings: Settings}>} */
const kinds = {
  people: { words: "How many people", name: "people", settings: {} },
  count: { words: "How many events", name: "events", settings: { max_events: ["Most per person"] } },
  sum: {
    words: "Total of a field",
    name: "total",
    settings: { field: ["Field"], min_total: ["Least per person"], max_total: ["Most per person"] },
  },
  mean: { words: "Average of a field", name: "average", settings: { field: ["Field"], ...valueBounds } },
  quantile: {
    words: "Median or percentile",
    name: "median",
    settings: { field: ["Field"], q: ["Share below it", 0.5], ...valueBounds },
  },
  histogram: {
    words: "Histogram of a field",
    name: "bins",
    settings: {
      field: ["Field"],
      bins: ["Edges, with spaces between", [10, 50, 100]],
      max_events: ["Events per person"],
    },
  },
  variance: { words: "Variance of a field", name: "variance", settings: { field: ["Field"], ...valueBounds } },
  capped: { words: "People who hit a limit", name: "at_limit", settings: {} },
};

/** @param {string} setting */
const isBound = (setting) => /^(min|max)/.test(setting);

/**
 * Returns an editor that changes measures in place.
 * @param {Measure[]} measures
 * @param {() => string[]} numberFields
 */
export function measuresEditor(measures, numberFields) {
  const list = h("div", { class: "stack" });

  /**
   * @param {string} kind
   * @returns {Measure}
   */
  function fresh(kind) {
    let { name } = kinds[kind];
    for (let n = 2; measures.some((other) => other.name === name); n++) name = kinds[kind].name + n;
    // A bound has no first value, so it is learned unless it is typed.
    const settings = Object.entries(kinds[kind].settings)
      .map(([setting, [, value]]) => [setting, setting === "field" ? numberFields()[0] : value]);
    return { name, kind, ...Object.fromEntries(settings) };
  }

  /**
   * @param {number} focus the measure whose first control gets the focus
   * @param {() => unknown} change
   */
  function reshape(focus, change) {
    change();
    draw();
    list.children[focus]?.querySelector("select")?.focus();
    list.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /**
   * @param {Measure} measure
   * @param {number} i
   */
  function row(measure, i) {
    /** @param {string} setting */
    const control = (setting) => {
      const isText = ["name", "field", "bins", "where"].includes(setting);
      const input = h("input", {
        name: `measures[${i}].${setting}`,
        value: [measure[setting]].flat().join(" "),
        type: isText ? "text" : "number",
        step: "any",
        list: setting === "field" && "number-fields",
        placeholder: isBound(setting) && "learned",
        autocomplete: "off",
      });
      input.addEventListener("input", () => {
        if (setting === "bins") measure.bins = input.value.split(/[\s,]+/).filter(Boolean).map(Number);
        else if (isText) measure[setting] = input.value.trim() || undefined;
        else measure[setting] = input.value === "" ? undefined : input.valueAsNumber;
      });
      return input;
    };
    // A kind that the form cannot edit, such as a funnel, stays as it was registered.
    const offered = { [measure.kind]: { words: `A ${measure.kind}, kept as it is`, settings: {} }, ...kinds };
    const kind = select(Object.entries(measure.kind in kinds ? kinds : offered).map(([value, { words }]) => [value, words]), measure.kind, {
      name: `measures[${i}].kind`,
      change: () => reshape(i, () => {
        measure.name = ""; // which frees it for the new measure
        measures[i] = fresh(kind.value);
      }),
    });
    const remove = () => reshape(0, () => measures.splice(i, 1));
    const settings = Object.entries(offered[measure.kind].settings);
    const bounds = settings.filter(([setting]) => isBound(setting));
    /** @param {[string, Settings[string]]} entry */
    const field = ([setting, [words]]) => labelled(words, control(setting));
    const isFineTuned = measure.where !== undefined || bounds.some(([setting]) => measure[setting] !== undefined);
    const takesFilter = measure.where !== undefined || measure.kind in kinds && measure.kind !== "capped";
    return h("div", { class: "row measure" },
      labelled("Measure", kind),
      settings.filter(([setting]) => !isBound(setting)).map(field),
      labelled("Called", control("name")),
      measures.length > 1 && h("button", { type: "button", class: "quiet", click: remove }, "Remove"),
      takesFilter && h("details", { open: isFineTuned },
        h("summary", {}, bounds.length ? "Filter it, or set its limits yourself" : "Filter it"),
        h("div", { class: "row top" }, labelled("Only events where", control("where")), bounds.map(field))));
  }

  const draw = () => list.replaceChildren(...measures.map(row));
  const suggestions = h("datalist", { id: "number-fields" });
  list.addEventListener("focusin", () => fill(suggestions, numberFields().map((value) => h("option", { value }))));
  draw();
  const add = () => reshape(measures.length, () => measures.push(fresh("count")));
  return h("div", { class: "stack" },
    list,
    suggestions,
    h("div", {}, h("button", { type: "button", click: add }, "Add a measure")));
}
