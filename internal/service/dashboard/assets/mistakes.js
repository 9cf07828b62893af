// What is wrong with a definition, in words for whoever typed it.
import { Problem } from "./api.js";
import { h } from "./dom.js";

/** @typedef {{setting: string, message: string}} Mistake its setting is a path, such as measures[0].field */

/** The API's schema speaks of JSON, which nobody at a form has typed. */
const plainer = /** @type {[RegExp, string][]} */ ([
  [/^expected integer/, "Give a whole number."],
  [/^expected number$/, "Give a number."],
  [/^expected (required property|length >= 1|string|value to match)/, "Fill this in."],
]);

/**
 * Returns the mistake that a refusal names, if it names one.
 * @param {unknown} error
 * @returns {Mistake | undefined}
 */
export function mistakeIn(error) {
  const [detail] = error instanceof Problem ? error.errors : [];
  if (!detail) return undefined;
  const message = plainer.find(([pattern]) => pattern.test(detail.message))?.[1] ?? detail.message;
  return { setting: detail.location.replace(/^body\.?/, ""), message };
}

/**
 * Makes an error of the kind that the service would answer with.
 * @param {string} setting
 * @param {string} message
 */
export const refusal = (setting, message) => new Problem(422, { detail: message, errors: [{ location: setting, message }] });

/**
 * Puts a message under the control of a setting, and takes away any other. It returns that control.
 * @param {HTMLElement} form
 * @param {Mistake} [mistake]
 */
export function mark(form, mistake) {
  form.querySelector("#mistake")?.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-errormessage");
  }
  if (!mistake) return undefined;

  const { setting, message } = mistake;
  const controls = /** @type {HTMLElement[]} */ ([...form.querySelectorAll("[name]")]);
  const control = [setting, setting.replace(/\[\d+\]$/, ""), setting.split(/[.[]/)[0]]
    .map((name) => controls.find((candidate) => candidate.getAttribute("name") === name))
    .find(Boolean);
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-errormessage", "mistake");
  control?.after(h("small", { id: "mistake", class: "problem", role: "status" }, message));
  control?.closest("details")?.setAttribute("open", ""); // or the form would be stuck on what nobody sees
  return control;
}
