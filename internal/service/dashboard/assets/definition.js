// The definitions that a form starts from.
import { call, listMetrics } from "./api.js";
import { refusal } from "./mistakes.js";

/**
 * Keeps every setting of a metric, those that the form does not show too.
 * @param {Metric} metric
 * @returns {Definition}
 */
export function definitionOf(metric) {
  // The names before the dots are what the server says of a metric, and are no settings.
  const {
    version, owner, state, stopped_because, overdue_since, registered, open_from, next_release, waiting, until, plan, earlier,
    ...definition
  } = metric;
  if (definition.share) delete definition.epsilon; // it only says what the share amounts to
  delete definition.sql; // the form changes the settings that it became, which it would then contradict
  return definition;
}

/**
 * Returns a share that is likely to fit.
 * @param {Dataset} dataset
 * @param {Grant} me
 */
export async function usualShare({ name }, me) {
  /** @type {Budget} */
  const budget = await call(`GET datasets/${name}/budget`);
  // With no period a share is spent again in each window, so a hundredth pays for a hundred.
  const usual = budget.period ? 0.1 : 0.01;
  const limits = [budget.period, ...budget.upcoming ?? []].map((period) => period?.share_free);
  const share = Math.min(usual, ...[...limits, budget.lifetime_share_left, me.share].map((limit) => limit || 1));
  return Math.floor(share * 1e6) / 1e6;
}

/**
 * Returns a past query's settings, without its range.
 * @param {QueryReply} reply
 * @returns {Definition}
 */
export function askedIn({ definition, asked: { request = {} } }) {
  // A statement has its range in WHERE, and what it became has not.
  const { from, to, sql, ...settings } = /** @type {Definition & QueryRequest} */ (definition ?? request);
  return { ...settings, name: request.name ?? "" };
}

/**
 * Returns a metric that goes on answering a past query. Its name is a free one, so it replaces nothing.
 * @param {QueryReply} reply
 * @param {Dataset} [dataset]
 * @returns {Promise<Definition>}
 */
export async function standingMetric(reply, dataset) {
  const definition = askedIn(reply);
  const described = [definition.measures[0].name, ...definition.group_by ?? []].join("_by_");
  const stem = (definition.name || described).replace(/\W+/g, "_").slice(0, 60);
  const taken = (await listMetrics()).map(({ name }) => name);
  let name = stem;
  for (let n = 2; taken.includes(name); n++) name = `${stem}_${n}`;
  return { ...definition, name, window: definition.window || dataset?.period || "1d" };
}

/**
 * Refuses a definition in which something that it needs is left blank.
 * @param {Definition} definition
 * @param {boolean} isOnce
 */
export function checkFilledIn({ window, measures }, isOnce) {
  measures.forEach((measure, i) => {
    if (!measure.name) throw refusal(`measures[${i}].name`, "Say what this number is called, such as visitors.");
    if ("field" in measure && !measure.field) throw refusal(`measures[${i}].field`, "Choose the field that holds the number.");
    if (Array.isArray(measure.bins) && (measure.bins.length === 0 || measure.bins.some(Number.isNaN))) {
      throw refusal(`measures[${i}].bins`, "Give the edges as numbers, such as 10 50 100.");
    }
  });
  if (!window && !isOnce) throw refusal("window", "Say how often there is a result, such as 1h or 1d.");
}
