// What an admin does to a budget: changing it, and the breaker.
import { call, Problem } from "./api.js";
import { confirmed } from "./confirm.js";
import { h, labelled } from "./dom.js";
import { Attempts, filledIn } from "./parts.js";

/**
 * @param {Dataset} dataset
 * @param {(budget: Budget) => void} show
 */
export function budgetControls({ name, period }, show) {
  const attempts = new Attempts();
  /** @type {Record<string, string>} */
  const words = period
    ? { epsilon: "Epsilon for each period", delta: "Delta", lifetime_epsilon: "Lifetime epsilon" }
    : { epsilon: "Lifetime epsilon", delta: "Delta" };

  /**
   * @param {string} path
   * @param {object} [body]
   */
  const post = async (path, body) => show(await call(`POST datasets/${name}/${path}`, body));

  async function change() {
    const wanted = Object.entries(filledIn(form)).map(([setting, text]) => /** @type {const} */ ([setting, Number(text)]));
    if (wanted.length === 0) throw new Problem(422, { detail: "Fill in at least one of the amounts." });
    const present = amountsOf(await call(`GET datasets/${name}/budget`));
    const body = Object.fromEntries(wanted);
    const isRaised = wanted.some(([setting, amount]) => amount > (present[setting] ?? Infinity));
    const isAgreed = await confirmed(`Change the budget of ${name}?`, isRaised ? "Raise it" : "Change it",
      ...wanted.map(([setting, amount]) => h("strong", {}, `${words[setting]} goes from ${present[setting] ?? "no limit"} to ${amount}.`)),
      "epsilon" in body && !("delta" in body) && "Delta changes in proportion to epsilon.",
      isRaised && "This weakens the promise to the people in the data, and what is then spent cannot be taken back.");
    if (!isAgreed) return;
    await post("budget/raise", body);
    form.reset();
  }

  async function trip() {
    const harm = "Every open window is destroyed, and events are refused until a reset. The metrics then pay again.";
    if (await confirmed(`Trip the breaker of ${name}?`, "Trip it", harm)) await post("breaker/trip");
  }

  const fields = Object.entries(words).map(([setting, label]) => labelled(label,
    h("input", { name: setting, type: "number", min: 0, step: "any", placeholder: setting === "delta" ? "follows epsilon" : "unchanged" })));
  const form = h("form", { class: "row", submit: attempts.of(change) }, fields, h("button", {}, "Change the budget"));
  return h("div", { class: "card" }, h("h2", {}, "Admin"),
    h("p", { class: "muted" }, "A higher budget weakens the promise to the people in the data. A reset gives no budget back."),
    h("div", { class: "row toolbar" }, form,
      h("button", { click: attempts.of(() => post("breaker/reset")) }, "Reset the breaker"),
      h("button", { class: "danger", click: attempts.of(trip) }, "Trip the breaker")),
    attempts.element);
}

/**
 * Returns a budget by the names that a change of it has.
 * @param {Budget} budget
 * @returns {Record<string, number | undefined>}
 */
function amountsOf({ period, lifetime_epsilon: lifetime, lifetime_delta: delta }) {
  return period ? { epsilon: period.epsilon, delta: period.delta, lifetime_epsilon: lifetime } : { epsilon: lifetime, delta };
}
