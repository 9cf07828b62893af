// A row's values, and the picture that suits each. A histogram, a funnel and a retention each
// give a family of values, which is known by their names: ms[0,100), path.buy and back.7d.
import { lengthInWords } from "./times.js";
import { compact } from "./units.js";

/** @typedef {import("./view.js").Picture} Picture */
/**
 * What a view comes to, for the values that a metric has.
 * @typedef {object} Choice
 * @property {string} measure one value, or a family
 * @property {string[]} values those that are drawn
 * @property {Picture} picture
 */

/**
 * Returns the name of the measure that gives a value.
 * @param {string} value
 */
export const familyOf = (value) => value.split(/[[.]/)[0];

/**
 * Returns the step of a funnel's value, or the offset of a retention's.
 * @param {string} value
 */
export const partOf = (value) => value.slice(familyOf(value).length + 1);

/**
 * Returns the picture of a value's whole family, if it has one.
 * @param {string} value
 * @returns {Picture | undefined}
 */
export function familyPicture(value) {
  if (value.includes("[")) return "distribution";
  if (!value.includes(".")) return undefined;
  return /^\d[\d.a-z]*$/.test(partOf(value)) ? "retention" : "funnel";
}

/**
 * A view may name a measure that the metric lacks. That stays, so that no other is shown in its place.
 * @param {import("./view.js").View} view
 * @param {string[]} outputs the metric's values
 * @returns {Choice}
 */
export function choose(view, outputs) {
  const suited = outputs.find((value) => familyPicture(value) === view.picture) ?? outputs[0] ?? "";
  const measure = view.measure || familyOf(suited);
  const family = outputs.filter((value) => familyOf(value) === familyOf(measure));
  const whole = familyPicture(family[0] ?? "");
  const isFamily = whole !== undefined && !measure.match(/[[.]/);
  const ofOneValue = view.picture === "line" || view.picture === "bars";
  if (whole && (view.picture === whole || isFamily && !ofOneValue)) {
    return { measure: familyOf(measure), values: family, picture: whole };
  }
  const value = isFamily ? family[0] : measure;
  return { measure: value, values: [value], picture: view.picture === "bars" ? "bars" : "line" };
}

/**
 * Returns the edges of a histogram's bin.
 * @param {string} value
 */
export const edgesOf = (value) => partOf(value).slice(0, -1).split(",").map((edge) => Number(edge.replace("inf", "Infinity")));

/**
 * Returns a bin's range, a step's name or an offset, in words.
 * @param {string} value
 * @param {string} unit of a histogram's field
 */
export function partInWords(value, unit = "") {
  const picture = familyPicture(value);
  if (picture === "retention") return `${lengthInWords(partOf(value)).replace(/^(?=\D)/, "1 ")} later`;
  if (picture !== "distribution") return partOf(value);
  const [from, to] = edgesOf(value);
  if (from === -Infinity) return `under ${compact(to, unit)}`;
  return to === Infinity ? `${compact(from, unit)} or more` : `${compact(from, unit)} to ${compact(to, unit)}`;
}
