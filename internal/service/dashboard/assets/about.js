// What a metric's page says above and below its picture, and what its owner can do there.
import { badge, h, number, percent, seconds, table } from "./dom.js";
import { moment, zoneName } from "./times.js";
import { rhythmOf } from "./words.js";

/**
 * @param {Metric | Unregistered} metric
 * @param {Grant} me
 * @param {(route: string) => void} act
 */
export function heading(metric, me, act) {
  const { name, dataset } = metric;
  if (!("plan" in metric)) {
    return [h("div", {},
      h("h1", {}, name, " ", badge("ended", "past results")),
      h("p", { class: "muted" }, `From ${dataset}. It gets no new results: it was deleted, or only ever run over files.`))];
  }
  const mine = me.role === "admin" || me.role === "analyst" && me.name === metric.owner;
  const suspended = metric.state === "suspended";
  /**
   * @param {string} route
   * @param {string} [question]
   */
  const asking = (route, question) => () => (!question || confirm(question)) && act(route);
  const returns = metric.owner === "configuration"
    ? " It is in the configuration file, so it will return when the service next starts, unless you remove it there too."
    : "";
  const remove = asking(`DELETE metrics/${name}`, `Delete ${name}? Its results stay, and what it has spent is not given back.${returns}`);
  const suspend = asking(`POST metrics/${name}/suspend`, `Suspend ${name}? Its open windows are lost, and it pays again when it resumes.`);
  const stopped = me.role === "viewer" ? "its part of the privacy budget is used up" : metric.stopped_because;
  return [
    h("div", {},
      h("h1", {}, name, " ", badge(metric.state)),
      metric.stopped_because && h("p", { class: "problem" }, `It has stopped: ${stopped}.`),
      metric.description && h("p", {}, metric.description),
      h("p", { class: "muted" }, `From ${dataset}, counted ${rhythmOf(metric)}.`)),
    mine && h("div", { class: "row" },
      h("a", { class: "button", href: `#/new/${name}` }, "Edit"),
      h("button", { click: suspended ? asking(`POST metrics/${name}/resume`) : suspend }, suspended ? "Resume" : "Suspend"),
      h("button", { class: "danger", click: remove }, "Delete")),
  ];
}

/**
 * Says when a version that waits takes over and, to those who spend the budget, what it reserves.
 * @param {Metric} metric
 * @param {Grant} me
 * @param {string} zone
 */
export function takeover({ state, version, open_from: start, plan }, me, zone) {
  if (state !== "pending" || !start) return undefined;
  const when = `Version ${version} takes over at ${moment(seconds(start), zone)} ${zoneName(zone)}.`;
  if (me.role === "viewer" || !plan.epsilon_per_period) return when;
  return `${when} From then it reserves ${percent(plan.share)} of the budget (epsilon ${number(plan.epsilon_per_period)}) in every period.`;
}

/**
 * Returns a metric's versions and, for those who can act on it, its plan.
 * @param {Metric} metric
 * @param {Grant} me
 * @param {string} zone
 */
export function planAndVersions(metric, me, zone) {
  const { plan } = metric;
  const cost = !metric.share && !plan.rho ? `epsilon ${metric.epsilon} per ${plan.per}` : `${percent(plan.share)} of the budget`;
  /** @param {string | undefined} time */
  const local = (time) => time && moment(seconds(time), zone);
  const versions = [metric, ...metric.earlier ?? []]
    .map((v) => [String(v.version), badge(v.state), v.group_by?.join(" · ") ?? "–", v.owner, local(v.registered), local(v.until)]);
  return [
    me.role !== "viewer" && h("p", {}, `It takes ${cost}, and has ${plan.noise} noise.`),
    me.role !== "viewer" && h("ul", {}, plan.words.map((line) => h("li", {}, line))),
    table(`Versions, in ${zoneName(zone)}`, ["Version", "State", "Groups", "Owner", "Registered", "Until"], versions),
  ];
}
