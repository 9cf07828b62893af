// The form's controls, each of which sets one setting of a definition.
import { h, labelled, select } from "./dom.js";
import { measuresEditor } from "./measures.js";
import { section } from "./parts.js";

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

export class Steps {
  #groups = h("fieldset", { class: "choices", name: "group_by" });
  #declared = h("textarea", { class: "code", rows: 2 });

  /**
   * @param {Definition} definition which the controls change in place
   * @param {Dataset[]} datasets
   * @param {boolean} exists
   */
  constructor(definition, datasets, exists) {
    this.definition = definition;
    this.datasets = datasets;
    this.exists = exists;
  }

  what() {
    const { definition, exists } = this;
    const choices = this.datasets.map(({ name }) => [name]);
    const dataset = this.#bind("dataset", select(choices, definition.dataset, { disabled: exists }));
    dataset.addEventListener("input", () => this.#forgetGroups());
    return section("What do you want to know?",
      h("div", { class: "row" },
        labelled("Name", this.#text("name", { placeholder: "visitors", readonly: exists })),
        labelled("Dataset", dataset)),
      labelled("Description", this.#text("description")),
      measuresEditor(definition.measures, () => this.#numberFields()),
      h("small", {}, "How much one person may count for is learned from the data, so there is no limit to choose."));
  }

  /** Another dataset has other fields, and the declared groups are out of sight. */
  #forgetGroups() {
    delete this.definition.group_by;
    delete this.definition.groups;
    this.#declared.value = "";
  }

  split() {
    const windows = ["10s", "1m", "5m", "1h", "1d", "1w", "1mo"];
    const results = [["", "For its own window"], ["yes", "The total for the period so far"]];
    const cumulative = select(results, this.definition.cumulative ? "yes" : "");
    return section("How should it be split?",
      labelled(this.definition.every ? `Every ${this.definition.every}, a result for the last` : "One result every", this.#text("window", { list: "windows" }),
        "Such as 5m, 1h, 1d or 1mo. Longer windows hold more people, so more groups show. If you ask once, blank means the whole range."),
      h("datalist", { id: "windows" }, windows.map((value) => h("option", { value }))),
      labelled("Each result is", this.#bind("cumulative", cumulative, Boolean)),
      this.#groups,
      labelled("Only events where", this.#text("where", { class: "code" }),
        'Optional, such as amount > 0 and country != "FR"'));
  }

  budget() {
    const share = this.#text("share", { type: "number", step: "any", min: 0, max: 1 });
    const epsilon = this.#text("epsilon", { type: "number", step: "any", min: 0 });
    // A metric gives one of the two, so typing in either empties the other.
    for (const [typed, other] of [[share, epsilon], [epsilon, share]]) {
      typed.addEventListener("input", () => {
        other.value = "";
        Object.assign(this.definition, { [other.name]: undefined });
      });
    }
    return section("How much budget?",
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
    const derivedArea = h("textarea", { class: "code", rows: 2 }, Object.entries(derive).map((pair) => pair.join(" = ")).join("\n"));
    this.#declared.value = groups.map((labels) => labels.join(" | ")).join("\n");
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
        labelled("Only these groups", this.#bind("groups", this.#declared, readGroups),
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

  dataset() {
    return this.datasets.find(({ name }) => name === this.definition.dataset);
  }

  #fields() {
    return this.dataset()?.fields ?? [];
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

  showGroups() {
    const { definition } = this;
    const names = [...new Set([
      ...Object.keys(definition.derive ?? {}),
      ...this.#fields().map(({ name }) => name),
      ...definition.group_by ?? [],
    ])];
    // Drawing the same boxes again would take the focus away.
    const wanted = JSON.stringify([definition.dataset, names]);
    if (this.#groups.dataset.shown === wanted) return;
    this.#groups.dataset.shown = wanted;
    this.#groups.replaceChildren(h("legend", {}, "Group by"), ...names.map((name) => {
      const box = h("input", { type: "checkbox", value: name, checked: definition.group_by?.includes(name) });
      box.addEventListener("input", () => {
        const others = (definition.group_by ?? []).filter((other) => other !== name);
        definition.group_by = box.checked ? [...others, name] : others;
      });
      return h("label", {}, box, name);
    }));
  }
}
