// Asking in SQL, with the plan beside the statement.
import { call, listDatasets } from "./api.js";
import { aWeekAgo } from "./ask.js";
import { usualShare } from "./definition.js";
import { h, labelled } from "./dom.js";
import { SQLEditor } from "./editor.js";
import { mark, refusal } from "./mistakes.js";
import { askingTabs, heading, section } from "./parts.js";
import { PlanPane } from "./plan.js";
import { zoneName } from "./times.js";

/** @param {string} name */
const quoted = (name) => /^[a-z_]\w*$/i.test(name) && !/^(user|order|group|table|end|from|to)$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`;

/**
 * @param {Dataset} dataset
 * @param {boolean} isOnce
 */
function example({ name, time_field: time, zone }, isOnce) {
  const range = isOnce ? `WHERE ${quoted(time)} >= '${aWeekAgo(zone)}'\n` : "";
  return `SELECT date_trunc('day', ${quoted(time)}) AS day,\n       count(DISTINCT person) AS people\nFROM ${quoted(name)}\n${range}GROUP BY 1`;
}

/**
 * @param {Page} page
 * @param {string} start the id of a past query to start from, or "standing" for a metric, or ""
 */
export async function sqlPage({ main, me, signal }, start) {
  const datasets = await listDatasets();
  const dataset = datasets.find(({ archive }) => archive) ?? datasets[0];
  /** @type {QueryRequest | undefined} */
  const earlier = start && start !== "standing" ? (await call(`GET queries/${start}`)).asked.request : undefined;
  const usual = await usualShare(dataset, me);
  if (signal.aborted) return;

  const once = h("input", { type: "checkbox", name: "once", checked: dataset.archive && start !== "standing" });
  const name = h("input", { name: "name", value: earlier?.name, autocomplete: "off" });
  const share = h("input", { name: "share", type: "number", step: "any", min: 0, max: 1, value: earlier ? earlier.share : usual });
  const draft = `sql of ${me.name}`; // which outlasts a reload, and not the tab
  const editor = new SQLEditor(earlier?.sql ?? sessionStorage.getItem(draft) ?? example(dataset, once.checked));
  const form = h("form", { class: "with-plan", novalidate: true });

  const plan = new PlanPane({
    isOnce: () => once.checked,
    request() {
      if (!editor.input.value.trim()) throw refusal("sql", "Write a SELECT statement.");
      const { from, to, ...settings } = earlier ?? {};
      const cost = share.value ? { share: share.valueAsNumber, epsilon: undefined } : { share: undefined };
      return { ...settings, ...once.checked && { from, to }, ...cost, name: name.value.trim() || undefined, sql: editor.input.value };
    },
    point(mistake) {
      const isOutside = mistake?.setting === "name" || mistake?.setting === "share";
      const control = mark(form, isOutside ? mistake : undefined);
      editor.point(isOutside ? undefined : mistake?.message);
      return control ?? (mistake && editor.input);
    },
  }, signal);

  once.addEventListener("input", () => {
    if (editor.input.value === example(dataset, !once.checked)) editor.set(example(dataset, once.checked));
  });
  editor.input.addEventListener("input", () => sessionStorage.setItem(draft, editor.input.value));
  editor.input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) plan.submit(event);
  });
  form.addEventListener("input", () => plan.update());
  form.addEventListener("submit", (event) => plan.submit(event));
  form.append(
    h("div", { class: "stack" },
      h("section", { class: "card stack" },
        editor.element,
        earlier && otherSettings(earlier),
        h("div", { class: "choices" }, h("label", {}, once, "Ask once, and register nothing")),
        h("div", { class: "row top" },
          labelled("Name", name, "A standing metric needs one."),
          labelled("Share of the budget", share, "0.1 is a tenth. More gives less noise."))),
      datasets.map((each) => columns(each, editor))),
    plan.element);
  main.append(h("div", { class: "stack" },
    askingTabs("#/sql"),
    heading("Ask in SQL", "One SELECT, in PostgreSQL's dialect. Ctrl+Enter shows the cost, and nothing is spent until you agree to it."),
    form));
  plan.update();
}

/**
 * Names the settings that a past query had beside its statement, which the page has no control for.
 * @param {QueryRequest} request
 */
function otherSettings({ sql, name, share, ...others }) {
  const settings = Object.entries(others).map(([setting, value]) => `${setting} ${JSON.stringify(value)}`);
  return settings.length > 0 && h("small", {}, `As before, it also has ${settings.join(", ")}.`);
}

/**
 * @param {Dataset} dataset
 * @param {SQLEditor} editor
 */
function columns({ name, time_field: time, fields, zone, archive }, editor) {
  const names = new Set([time, "person", ...fields.map((field) => field.name)]);
  const buttons = [...names].map((column) => h("button", { type: "button", class: "code", click: () => editor.insert(quoted(column)) }, column));
  return section(`Columns of ${name}`,
    h("div", { class: "row" }, buttons),
    h("small", {}, `Dates and times are in ${zoneName(zone)}. A person can only be counted.`, !archive && " It has no archive, so it takes only standing metrics."));
}
