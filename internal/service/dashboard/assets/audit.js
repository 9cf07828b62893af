// The audit log, newest first.
import { call, listDatasets, Problem } from "./api.js";
import { badge, fill, h, labelled, select, table } from "./dom.js";
import { Attempts, filledIn, heading, inLocalTime, localMoment } from "./parts.js";

const recordsOnAPage = 50;

const actions = ["metric", "query", "charge", "budget", "breaker", "results", "token", "user", "session", "policy", "keys",
  "export", "unmask", "load", "erasure", "retention", "backup"];

/** @param {Page} page */
export async function auditTab({ me }) {
  const datasets = (await listDatasets()).map(({ name }) => [name]);
  const attempts = new Attempts();
  const verdict = h("div", { role: "status" });
  const list = h("div", { class: "records" });
  /** @type {Record<string, string>} as it was last applied */
  let filter = {};
  /** @type {number[]} for each page before this one, the number of its last record */
  let trail = [];
  let last = 0;
  const newer = h("button", { click: attempts.of(() => show(trail.slice(0, -1))) }, "Newer");
  const older = h("button", { click: attempts.of(() => show([...trail, last])) }, "Older");

  /** @param {number[]} to the trail of the page to show */
  async function show(to) {
    // One more than fits tells whether there is an older page.
    const query = new URLSearchParams({ ...filter, newest: "true", before: String(to.at(-1) ?? 0), limit: String(recordsOnAPage + 1) });
    /** @type {{records: AuditRecord[]}} */
    const { records } = await call(`GET audit?${query}`);
    const shown = records.slice(0, recordsOnAPage);
    trail = to;
    last = shown.at(-1)?.number ?? 0;
    newer.disabled = trail.length === 0;
    older.disabled = records.length === shown.length;
    fill(list, shown.length === 0
      ? h("p", { class: "muted" }, "No record matches.")
      : table(`Page ${trail.length + 1}, newest first. ${inLocalTime}`, ["No.", "Time", "Who", "Action", "On", "Detail"], shown.map(line)));
  }

  async function apply() {
    const wanted = filledIn(form);
    for (const end of ["from", "to"].filter((name) => wanted[name])) wanted[end] = new Date(wanted[end]).toISOString();
    if (wanted.from >= wanted.to) throw new Problem(422, { detail: "From must be earlier than To." });
    filter = wanted;
    await show([]);
  }

  const verify = async () => fill(verdict, verdictOf(await call("GET audit/verify")));
  const form = h("form", { class: "row filters", submit: attempts.of(apply) },
    labelled("Who", h("input", { name: "principal", autocomplete: "off" })),
    labelled("Action", h("input", { name: "action", list: "actions", autocomplete: "off" })),
    h("datalist", { id: "actions" }, actions.map((value) => h("option", { value }))),
    labelled("Dataset", select([["", "Any"], ...datasets], "", { name: "dataset" })),
    labelled("Field", h("input", { name: "field", autocomplete: "off" })),
    labelled("Result", select([["", "Any"], ["done"], ["refused"], ["failed"]], "", { name: "result" })),
    labelled("From", h("input", { name: "from", type: "datetime-local" })),
    labelled("To", h("input", { name: "to", type: "datetime-local" })),
    h("button", {}, "Filter"));
  await show([]);
  return [
    heading("Audit log", "Who did what. It names fields, and never holds a value.",
      !me.datasets && h("button", { click: attempts.of(verify) }, "Verify the log")),
    verdict,
    h("section", { class: "card stack" }, form, attempts.element, list, h("div", { class: "row" }, newer, older)),
  ];
}

/** @param {AuditRecord} record */
function line({ number, time, principal, action, result, dataset, target, fields, count = 0, detail }) {
  const more = [detail, fields?.length && `fields: ${fields.join(", ")}`, count > 1 && `count: ${count.toLocaleString()}`];
  return [
    String(number),
    localMoment(time),
    principal,
    h("span", {}, action, " ", result !== "done" && badge("open", result)),
    [dataset, target].filter(Boolean).join(" · "),
    h("small", {}, more.filter(Boolean).join(" · ")),
  ];
}

/** @param {Verdict} verdict */
function verdictOf({ first, last, signature, problems }) {
  if (problems) {
    return h("div", { class: "card stack problem" },
      h("strong", {}, "The log has been altered."),
      h("ul", {}, problems.map((problem) => h("li", {}, problem))));
  }
  return h("div", { class: "notice" },
    h("p", {}, h("strong", {}, `Records ${first} to ${last} are sound.`), " None has been altered or removed."),
    h("small", {}, "The last one's signature is ", h("span", { class: "code" }, signature)));
}
