// The settings of one panel of a board.
import { titleOf } from "./card.js";
import { h, labelled, select } from "./dom.js";
import { sizeOf } from "./grid.js";
import { headlines, isHeadline } from "./headline.js";
import { pictures, rollups } from "./view.js";

const sizes = [["small", "A quarter"], ["medium", "A third"], ["large", "Half"], ["full", "The whole width"]];

const usualUnits = ["EUR", "USD", "GBP", "JPY", "%", "ms", "people"];

/** @type {Record<string, string>} the picture that shows all of a measure's values together, by its kind */
const wholePictures = { histogram: "distribution", funnel: "funnel", retention: "retention" };

/**
 * Returns the fields that change a panel in place.
 * @param {BoardPanel} panel
 * @param {Metric[]} metrics
 * @param {() => void} changed
 */
export function panelSettings(panel, metrics, changed) {
  const box = h("div", { class: "stack" });
  const draw = () => box.replaceChildren(...fields(panel, metrics).filter((field) => field !== false));
  box.addEventListener("input", (event) => {
    const { name, value } = /** @type {HTMLInputElement} */ (event.target);
    const setting = name.replace("panel.", "");
    apply(panel, setting, value, metrics);
    if (event.target instanceof HTMLSelectElement) { // what the other menus offer depends on it
      draw();
      /** @type {HTMLElement} */ (box.querySelector(`[name="${name}"]`)).focus();
    }
    changed();
  });
  draw();
  return box;
}

/**
 * Changes one setting, and clears those that no longer fit.
 * @param {BoardPanel} panel
 * @param {string} setting
 * @param {string} value
 * @param {Metric[]} metrics
 */
function apply(panel, setting, value, metrics) {
  const groups = value.split("\n").map((line) => line.trim()).filter((line) => line.includes(":"));
  Object.assign(panel, { [setting]: setting === "groups" ? groups : value || undefined });
  if (setting === "metric") {
    for (const other of /** @type {const} */ (["measure", "rollup", "groups", "unit"])) delete panel[other];
  }
  const metric = metrics.find(({ name }) => name === panel.metric);
  if (!picturesOf(panel, metric).some(([picture]) => picture === panel.picture)) delete panel.picture;
}

/**
 * Returns the pictures that can show a panel's measure.
 * @param {BoardPanel} panel
 * @param {Metric | undefined} metric
 */
function picturesOf({ measure }, metric) {
  const whole = wholePictures[metric?.measures.find(({ name }) => name === measure)?.kind ?? ""];
  if (whole) return Object.entries(pictures).filter(([picture]) => picture === whole);
  const single = Object.entries(pictures).filter(([picture]) => picture === "line" || picture === "bars" && metric?.group_by?.length);
  return [...Object.entries(headlines), ...single];
}

/**
 * @param {BoardPanel} panel
 * @param {Metric[]} metrics
 */
function fields(panel, metrics) {
  const metric = metrics.find(({ name }) => name === panel.metric);
  const names = new Set([...metrics.map(({ name }) => name), panel.metric]);
  const wholes = metric?.measures.filter(({ kind }) => kind in wholePictures).map(({ name }) => [name, `${name} (all of it)`]) ?? [];
  const measures = [["", "Its first"], ...wholes, ...metric?.plan.outputs.map((name) => [name]) ?? []];
  const [field] = metric?.group_by ?? [];
  const mayRollUp = !isHeadline(panel) && (panel.picture ?? "line") === "line";
  const steps = [["", "Each window"], ...Object.entries(rollups).map(([size, words]) => [size, `Each ${words}`])];
  return [
    labelled("Metric", select([...names].map((name) => [name]), panel.metric, { name: "panel.metric" })),
    labelled("Measure", select(measures, panel.measure, { name: "panel.measure" })),
    labelled("Picture", select([["", "The one that suits it"], ...picturesOf(panel, metric)], panel.picture, { name: "panel.picture" })),
    mayRollUp && labelled("A point for", select(steps, panel.rollup, { name: "panel.rollup" }), "Only counts and sums add up."),
    labelled("Title", h("input", { name: "panel.title", maxlength: 100, value: panel.title, placeholder: titleOf({ ...panel, title: "" }) })),
    labelled("Width", select(sizes, sizeOf(panel), { name: "panel.size" })),
    labelled("Unit", h("input", { name: "panel.unit", maxlength: 20, value: panel.unit, list: "units" }),
      "A currency such as EUR, % for a share of 1, or any word."),
    h("datalist", { id: "units" }, usualUnits.map((value) => h("option", { value }))),
    field !== undefined && labelled("Only these groups", h("textarea", { name: "panel.groups", rows: 2 }, panel.groups?.join("\n")),
      `One a line, written ${field}:LABEL.`),
  ];
}
