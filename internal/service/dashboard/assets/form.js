// The form for a metric or for one question, with the plan beside it.
import { call, listDatasets } from "./api.js";
import { aWeekAgo, Past } from "./ask.js";
import { askedIn, checkFilledIn, definitionOf, standingMetric, usualShare } from "./definition.js";
import { h } from "./dom.js";
import { mark } from "./mistakes.js";
import { askingTabs, heading, tabs } from "./parts.js";
import { PlanPane } from "./plan.js";
import { Steps } from "./steps.js";

/**
 * @param {Page} page
 * @param {string} name of a metric to make a new version of, or answer:ID to start from a past query, or ""
 */
export async function formPage(page, name) {
  const datasets = await listDatasets();
  const id = name.match(/^answer:(\w+)$/)?.[1];
  if (name && !id) {
    const steps = new Steps(definitionOf(await call(`GET metrics/${name}`)), datasets, true);
    return showForm(page, steps, new Past({}), heading(`A new version of ${name}`, "It takes over at the next period."));
  }
  /** @type {QueryReply | undefined} */
  const reply = id ? await call(`GET queries/${id}`) : undefined;
  const definition = reply
    ? await standingMetric(reply, datasets.find((dataset) => dataset.name === reply.asked.dataset))
    : await suggestion(datasets[0], page.me, "1m");
  showForm(page, new Steps(definition, datasets, false), new Past({}),
    tabs("Ways to write a metric", [["#/new", "Form"], ["#/sql/standing", "SQL"]], "#/new"),
    heading("New metric", "Nothing is spent until you agree to its cost."));
}

/**
 * @param {Page} page
 * @param {string} id of a past query to start from, or ""
 */
export async function askPage(page, id) {
  const datasets = (await listDatasets()).filter(({ archive }) => archive);
  const top = [askingTabs("#/ask"), heading("Ask a question", "It is answered once, from the archive. Nothing is spent until you agree to its cost.")];
  if (page.signal.aborted) return;
  if (datasets.length === 0) {
    page.main.append(h("div", { class: "stack" }, top, h("div", { class: "card empty" },
      h("p", {}, "No dataset keeps an archive, so there is no past to ask about. An operator can give one an archive."),
      h("a", { class: "button primary", href: "#/new" }, "Register a metric instead"))));
    return;
  }
  /** @type {QueryReply | undefined} */
  const reply = id ? await call(`GET queries/${id}`) : undefined;
  const definition = reply ? askedIn(reply) : await suggestion(datasets[0], page.me, "1d");
  const { from = aWeekAgo(datasets[0].zone), to } = reply?.asked.request ?? {};
  showForm(page, new Steps(definition, datasets, false), new Past({ once: true, from, to }), ...top);
}

/**
 * @param {Dataset} dataset
 * @param {Grant} me
 * @param {string} window
 * @returns {Promise<Definition>}
 */
async function suggestion(dataset, me, window) {
  const share = await usualShare(dataset, me);
  return { name: "", dataset: dataset.name, window, share, measures: [{ name: "people", kind: "people" }] };
}

/**
 * @param {Page} page
 * @param {Steps} steps
 * @param {Past} past
 * @param {HTMLElement[]} top
 */
function showForm({ main, signal }, steps, past, ...top) {
  if (signal.aborted) return;
  const { definition } = steps;
  const form = h("form", { class: "with-plan", novalidate: true });
  const plan = new PlanPane({
    isOnce: () => past.isOnce(),
    request() {
      checkFilledIn(definition, past.isOnce());
      return { ...definition, name: definition.name || undefined, ...past.settings() };
    },
    point: (mistake) => mark(form, mistake),
  }, signal);
  const changed = () => {
    steps.showGroups();
    past.show(steps.exists ? undefined : steps.dataset());
    plan.update();
  };
  form.addEventListener("input", changed);
  form.addEventListener("submit", (event) => plan.submit(event));
  form.append(h("div", { class: "stack" }, steps.what(), steps.split(), past.element, steps.budget()), plan.element);
  main.append(h("div", { class: "stack" }, top, form));
  changed();
}
