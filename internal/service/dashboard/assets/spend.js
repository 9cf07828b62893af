// The only two ways in which the page spends budget. Each first gets a new plan of the
// very request that it will send, states that plan's cost, and waits for a yes.
import { call, Problem } from "./api.js";
import { confirmed } from "./confirm.js";
import { h, number, percent } from "./dom.js";
import { counted, namedMoment } from "./parts.js";
import { lengthInWords } from "./times.js";

/**
 * Says what reading the archive costs.
 * @param {Cost} cost
 */
export function costOfPast({ epsilon, share, periods, epsilon_per_period: each }) {
  const read = periods === 1 ? "the period that it reads" : `each of the ${counted(periods, "period")} that it reads`;
  if (share) return `${periods ? `up to ${percent(share)} of the budget of ${read}` : `${percent(share)} of the budget`} (epsilon ${number(epsilon)} in all)`;
  return `epsilon ${number(epsilon)}${periods > 1 ? ` in all, and up to ${number(each)} of ${read}` : ""}`;
}

/** @param {Quote} quote */
function costOfMetric({ share, epsilon, epsilon_per_period: perPeriod, window }) {
  if (perPeriod) return `It reserves ${percent(share)} of the budget (epsilon ${number(perPeriod)}) in every period, until it is deleted.`;
  return `It spends ${percent(share)} of the lifetime budget (epsilon ${number(epsilon)}) on every window of ${window}, until it is deleted.`;
}

/**
 * Says what a new version does to the one that runs.
 * @param {Quote} quote
 */
async function replacement({ words, dataset }) {
  const replaces = words.find((line) => line.startsWith("This name is in use"));
  if (!replaces) return undefined;
  /** @type {Budget} */
  const { period, zone } = await call(`GET datasets/${dataset}/budget`);
  return period ? `${replaces} A version that runs goes on until the period ends, at ${namedMoment(period.end, zone)}.` : replaces;
}

/** @param {string} id */
export const keptLink = (id) => h("a", { class: "button primary", href: `#/answers/${id}` }, "Open the kept answer, free");

/**
 * Registers a metric if the user agrees to its cost, and then opens it.
 * @param {Partial<Definition>} definition
 * @param {import("./dom.js").Child} [note] to go under the cost
 */
export async function register(definition, note) {
  const body = structuredClone(definition);
  /** @type {Quote} */
  const quote = await call("POST plan", body);
  if (!quote.fits) throw new Problem(409, { detail: quote.refusal });
  const isAgreed = await confirmed(`Register ${body.name}?`, "Register, and pay",
    h("strong", {}, costOfMetric(quote)),
    quote.history && h("strong", {}, `Filling its history costs ${costOfPast(quote.history)}, at once.`),
    await replacement(quote),
    `Its results are for each ${lengthInWords(quote.window)}. What it spends is never given back.`,
    quote.left,
    note);
  if (!isAgreed) return;
  await call("POST metrics", body);
  location.hash = `#/metrics/${body.name}`;
}

/**
 * Asks the archive if the user agrees to the cost, and then opens the answer's own
 * address, which a reload finds again.
 * @param {QueryRequest} query
 */
export async function ask(query) {
  const body = structuredClone(query);
  /** @type {Quote} */
  const quote = await call("POST queries/plan", body);
  if (!quote.fits || !quote.history) throw new Problem(409, { detail: quote.refusal });
  const { kept } = quote;
  const isAgreed = await confirmed(kept ? "You have asked this before" : "Ask this question?", kept ? "Pay again" : "Ask, and pay",
    kept && keptLink(kept),
    h("strong", {}, `${kept ? "Asking again" : "It"} costs ${costOfPast(quote.history)}.`),
    "That is never given back. The answer is kept for a week, and is free to read.");
  if (!isAgreed) return;
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-"); // a browser may send a request twice
  /** @type {QueryReply} */
  const { id } = await call("POST queries", { ...body, background: true }, { "Idempotency-Key": key });
  location.hash = `#/answers/${id}`;
}
