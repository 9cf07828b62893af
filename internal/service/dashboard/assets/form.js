// The registration form, with the plan beside it.
import { call, explain, listDatasets, Problem, sleep } from "./api.js";
import { Asker } from "./ask.js";
import { badge, fill, h, labelled, number, percent, select, tile } from "./dom.js";
import { measuresEditor } from "./measures.js";

/**
 * @param {Page} page
 * @param {string} name of a metric to make a new version of, or ""
 */
export async function formPage({ main, signal }, name) {
  const datasets = await listDatasets();
  const definition = name ? definitionOf(await call(`GET metrics/${name}`)) : await suggestion(datasets[0]);
  if (!signal.aborted) main.append(new Form(definition, datasets, name !== "").element);
}

/**
 * Keeps every setting of a metric, those that the form does not show too.
 * @param {Metric} metric
 * @returns {Definition}
 */
function definitionOf(metric) {
  // The names before the dots are what the server says of a metric, and are no settings.
  const {
    version, owner, state, stopped_because, registered, open_from, next_release, waiting, until, plan, earlier,
    ...definition
  } = metric;
  if (definition.share) delete definition.epsilon; // it only says what the share amounts to
  delete definition.sql; // the form changes the settings that it became, which it would then contradict
  return definition;
}

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} children
 */
const step = (title, ...children) => h("section", { class: "card stack" }, h("h2", {}, title), children);

/** @param {string} text */
const lines = (text) => text.split("\n").filter((line) => line.trim());

/** @param {string} text lines such as revenue = quantity * price */
function readDerived(text) {
  return Object.fromEntries(lines(text).map((line) => {
    const name = line.split("=")[0];
    const formula = line.slice(line.indexOf("=") + 1);
    return [name.trim(), formula.trim()];
  }));
}

/** @param {string} text a group on each line, with | between its labels */
const readGroups = (text) => lines(text).map((line) => line.split("|"));

/**
 * @param {Dataset} dataset
 * @returns {Promise<Definition>}
 */
async function suggestion({ name }) {
  /** @type {Budget} */
  const budget = await call(`GET datasets/${name}/budget`);
  // With no period a share is spent again in each window, so a hundredth pays for a hundred.
  const usual = budget.period ? 0.1 : 0.01;
  const share = Math.min(usual, budget.period?.share_free || 1, budget.lifetime_share_left || 1);
  return {
    name: "",
    dataset: name,
    window: "1m",
    share: Math.floor(share * 1e6) / 1e6,
    measures: [{ name: "people", kind: "people" }],
  };
}

class Form {
  plan = h("div", { class: "stack", "aria-live": "polite" });
  groups = h("fieldset", { class: "choices", name: "group_by" });
  submit = h("button", { class: "primary", disabled: true }, "Register");
  /** Counts the changes, so that the plan for an earlier one is not shown. */
  #changes = 0;

  /**
   * @param {Definition} definition which the controls change in place
   * @param {Dataset[]} datasets
   * @param {boolean} exists
   */
  constructor(definition, datasets, exists) {
    this.definition = definition;
    this.datasets = datasets;
    this.exists = exists;
    this.asker = new Asker(definition);
    const steps = h("div", { class: "stack" },
      this.#heading(),
      this.#whatStep(),
      this.#splitStep(),
      this.#budgetStep(),
      this.asker.element,
      this.asker.answer);
    const aside = h("aside", { class: "card stack plan" }, h("h2", {}, "The plan"), this.plan, this.submit);
    this.element = h("form", {
      class: "with-plan",
      novalidate: true,
      input: () => this.#changed(),
      submit: (event) => this.#register(event),
    }, steps, aside);
    this.#changed();
  }

  #heading() {
    const title = this.exists ? `A new version of ${this.definition.name}` : "New metric";
    const note = this.exists ? "It takes over at the next period." : "Nothing is spent until you register it.";
    return h("header", { class: "heading" },
      h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, note)));
  }

  #whatStep() {
    const { definition, exists } = this;
    const choices = this.datasets.map(({ name }) => [name]);
    const dataset = this.#bind("dataset", select(choices, definition.dataset, { disabled: exists }));
    dataset.addEventListener("input", () => delete definition.group_by);
    return step("What do you want to know?",
      h("div", { class: "row" },
        labelled("Name", this.#text("name", { placeholder: "visitors", readonly: exists })),
        labelled("Dataset", dataset)),
      labelled("Description", this.#text("description")),
      measuresEditor(definition.measures, () => this.#numberFields()),
      h("small", {}, "Leave a limit empty to have it learned from the data. Type one only if you know it in advance."));
  }

  #splitStep() {
    const windows = ["10s", "1m", "5m", "1h", "1d", "1w", "1mo"];
    const results = [["", "For its own window"], ["yes", "The total for the period so far"]];
    const cumulative = select(results, this.definition.cumulative ? "yes" : "");
    return step("How should it be split?",
      labelled(this.definition.every ? `Every ${this.definition.every}, a result for the last` : "One result every", this.#text("window", { list: "windows" }),
        "Such as 10s, 5m, 1h, 1d, 1w or 1mo. Longer windows hold more people, so more groups show."),
      h("datalist", { id: "windows" }, windows.map((value) => h("option", { value }))),
      labelled("Each result is", this.#bind("cumulative", cumulative, Boolean)),
      this.groups,
      labelled("Only events where", this.#text("where", { class: "code" }),
        'Optional, such as amount > 0 and country != "FR"'));
  }

  #budgetStep() {
    const share = this.#text("share", { type: "number", step: "any", min: 0, max: 1 });
    const epsilon = this.#text("epsilon", { type: "number", step: "any", min: 0 });
    // A metric gives one of the two, so typing in either empties the other.
    for (const [typed, other] of [[share, epsilon], [epsilon, share]]) {
      typed.addEventListener("input", () => {
        other.value = "";
        Object.assign(this.definition, { [other.name]: undefined });
      });
    }
    return step("How much budget?",
      h("div", { class: "row top" },
        labelled("Share of the budget", share, "0.1 is a tenth. More gives less noise, and leaves less for others."),
        labelled("Or epsilon", epsilon, "In place of a share.")),
      this.#advanced());
  }

  #advanced() {
    const { derive = {}, groups = [], noise, per } = this.definition;
    const noises = [
      ["", "The budget's default"],
      ["laplace", "Laplace"],
      ["gaussian", "Gaussian"],
      ["auto", "Whichever is more accurate"],
    ];
    const payments = [
      ["", "Once a period, where windows fit it"],
      ["period", "Once a period"],
      ["window", "For each window"],
    ];
    /** @param {string[]} initial */
    const area = (initial) => h("textarea", { class: "code", rows: 2 }, initial.join("\n"));
    const derivedArea = area(Object.entries(derive).map((pair) => pair.join(" = ")));
    const groupsArea = area(groups.map((labels) => labels.join(" | ")));
    return h("details", {},
      h("summary", {}, "More settings"),
      h("div", { class: "stack" },
        labelled("Results that one person counts in",
          this.#text("max_cells", { type: "number", min: 1, placeholder: "learned" }),
          "Each group in each window is one; for totals so far, each group. Noise grows with this."),
        labelled("Noise", this.#bind("noise", select(noises, noise))),
        labelled("Pay", this.#bind("per", select(payments, per))),
        labelled("Derived fields", this.#bind("derive", derivedArea, readDerived),
          "One on each line, such as revenue = quantity * price"),
        labelled("Only these groups", this.#bind("groups", groupsArea, readGroups),
          "One on each line, with | between its labels. Each is listed even when it is suppressed.")));
  }

  /** Returns the fields that may hold numbers: derived ones first, and those of no stated type last. */
  #numberFields() {
    const declared = this.#fields()
      .filter(({ type }) => type !== "string")
      .sort((a, b) => Number(!a.type) - Number(!b.type))
      .map(({ name }) => name);
    return [...Object.keys(this.definition.derive ?? {}), ...declared];
  }

  #fields() {
    return this.datasets.find(({ name }) => name === this.definition.dataset)?.fields ?? [];
  }

  /**
   * Makes a control set one setting, or leave it out while the control is empty.
   * @template {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control
   * @param {keyof Definition} setting
   * @param {Control} control
   * @param {(text: string) => unknown} read
   */
  #bind(setting, control, read = control.type === "number" ? Number : String) {
    control.name = setting;
    control.addEventListener("input", () => {
      const text = control.value.trim();
      Object.assign(this.definition, { [setting]: text ? read(text) : undefined });
    });
    return control;
  }

  /**
   * @param {"name" | "description" | "window" | "where" | "epsilon" | "share" | "max_cells"} setting
   * @param {Parameters<typeof h>[1]} attributes
   */
  #text(setting, attributes = {}) {
    return this.#bind(setting, h("input", { value: this.definition[setting], autocomplete: "off", ...attributes }));
  }

  #showGroups() {
    const { definition } = this;
    const names = [...new Set([
      ...Object.keys(definition.derive ?? {}),
      ...this.#fields().map(({ name }) => name),
      ...definition.group_by ?? [],
    ])];
    // Drawing the same boxes again would take the focus away.
    const wanted = JSON.stringify([definition.dataset, names]);
    if (this.groups.dataset.shown === wanted) return;
    this.groups.dataset.shown = wanted;
    this.groups.replaceChildren(h("legend", {}, "Group by"), ...names.map((name) => {
      const box = h("input", { type: "checkbox", value: name, checked: definition.group_by?.includes(name) });
      box.addEventListener("input", () => {
        const others = (definition.group_by ?? []).filter((other) => other !== name);
        definition.group_by = box.checked ? [...others, name] : others;
      });
      return h("label", {}, box, name);
    }));
  }

  async #changed() {
    this.#showGroups();
    this.asker.element.hidden = this.exists || !this.datasets.find(({ name }) => name === this.definition.dataset)?.archive;
    this.asker.forget();
    const query = this.asker.query(this.definition);
    this.submit.textContent = query ? "Ask, and pay" : "Register";
    this.submit.disabled = true; // nobody pays for a plan that they have not seen
    this.#changes++;
    const change = this.#changes;
    await sleep(200); // for the typing to stop
    if (change !== this.#changes) return;
    const route = query ? "POST queries/plan" : "POST plan";
    const body = query ?? { ...this.definition, name: this.definition.name || "unnamed" };
    const quote = await call(route, body).catch((error) => error);
    if (change !== this.#changes) return;
    if (quote instanceof Error) this.#showProblem(quote);
    else this.#showPlan(quote);
  }

  /** @param {Quote} quote */
  #showPlan(quote) {
    this.#mark("");
    this.submit.disabled = !quote.fits;
    const share = () => tile(`of the budget each ${quote.epsilon_per_period ? "period" : "window"}`, percent(quote.share));
    const price = () => quote.epsilon_per_period
      ? tile("epsilon each period", number(quote.epsilon_per_period))
      : tile("epsilon each window", number(quote.epsilon));
    const errors = quote.measures.map(({ name, kind, margin, learned }) => {
      const error = kind === "quantile" ? `±${number(100 * margin)}% in rank` : `±${number(margin)}`;
      return tile(`error on ${name}${learned ? ", times its learned bound" : ""}`, error);
    });
    fill(this.plan,
      h("div", { class: "tiles" },
        quote.history && tile("epsilon for the past", number(quote.history.epsilon)),
        !this.asker.query(this.definition) && (this.definition.epsilon && !quote.rho ? price() : share()),
        tile("people for a group to show", quote.threshold ? number(quote.reliable) : "any"),
        errors),
      h("ul", {}, quote.words.map((line) => h("li", {}, line))),
      h("p", {}, quote.fits ? badge("closed", "fits") : badge("open", "refused"), " ", quote.refusal ?? quote.left));
  }

  /** @param {unknown} error */
  #showProblem(error) {
    const [detail] = error instanceof Problem ? error.errors : [];
    const setting = detail?.location.replace(/^body\.?/, "") ?? "";
    this.#mark(setting, detail?.message);
    fill(this.plan, h("p", { class: "problem" }, detail ? `${setting}${setting && ": "}${detail.message}` : explain(error)));
  }

  /**
   * Puts a message under the control of a setting, and takes away any other.
   * @param {string} setting
   */
  #mark(setting, message = "") {
    this.element.querySelector("#mistake")?.remove();
    for (const control of this.element.querySelectorAll("[name]")) {
      const wrong = [setting, setting.split(/[.[]/)[0]].includes(control.getAttribute("name") ?? "");
      control.setAttribute("aria-invalid", String(wrong));
      if (wrong) control.after(h("small", { id: "mistake", class: "problem" }, message));
    }
  }

  /** @param {Event} event */
  async #register(event) {
    event.preventDefault();
    try {
      if (this.asker.query(this.definition)) return await this.asker.ask(this.definition);
      await call("POST metrics", { ...this.definition, name: this.definition.name ?? "" });
      location.hash = `#/metrics/${this.definition.name}`;
    } catch (error) {
      this.#showProblem(error);
      /** @type {HTMLElement | null} */ (this.element.querySelector("[aria-invalid=true]"))?.focus();
    }
  }
}
