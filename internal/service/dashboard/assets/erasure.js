// Erasing people, after a dry run.
//
// Their ids travel only in the body of a request. The box is emptied once the dry run has
// read them, and they are then held in one variable until the erasure is made or given up.
import { call, listDatasets } from "./api.js";
import { confirmed } from "./confirm.js";
import { h, labelled, select, tile } from "./dom.js";
import { mistakeIn, refusal } from "./mistakes.js";
import { Attempts, counted, heading, namedMoment, section } from "./parts.js";

/** @param {Page} page */
export async function erasureTab({ signal }) {
  const datasets = await listDatasets();
  const attempts = new Attempts();
  const dataset = select(datasets.map(({ name }) => [name]), datasets[0].name, { name: "dataset" });
  // With these off, a browser neither remembers the ids nor sends them to be spell-checked.
  const ids = h("textarea", { id: "persons", class: "code", rows: 6, autocomplete: "off", spellcheck: "false", autocapitalize: "off" });
  const outcome = h("div", { class: "stack", "aria-live": "polite" });
  /** @type {string[]} */
  let persons = [];

  function startAgain() {
    persons = [];
    ids.value = "";
    form.hidden = false;
    outcome.replaceChildren();
  }

  /** @param {boolean} isDry */
  const send = (isDry) => /** @type {Promise<Receipt>} */ (call(`POST datasets/${dataset.value}/erasures`, { persons, dry_run: isDry }));

  async function tryOut() {
    const lines = ids.value.split("\n").map((line) => line.trim());
    persons = [...new Set(lines.filter(Boolean))];
    if (persons.length === 0) throw refusal("persons", "Give at least one id.");
    const receipt = await send(true).catch((error) => {
      const mistake = mistakeIn(error);
      const index = mistake?.setting.match(/^persons\[(\d+)\]/)?.[1];
      const line = index && lines.indexOf(persons[Number(index)]) + 1;
      persons = [];
      throw line ? refusal("persons", `Line ${line}: ${mistake?.message}.`) : error;
    });
    ids.value = "";
    form.hidden = true;
    const title = `Dry run, for ${counted(receipt.persons, "person", "people")} in ${dataset.value}`;
    outcome.replaceChildren(section(title,
      h("p", {}, "Nothing has changed yet. An erasure would do this:"),
      tilesOf(receipt),
      h("div", { class: "row" },
        h("button", { click: startAgain }, "Start again"),
        h("button", { class: "danger", click: attempts.of(erase) }, "Erase"))));
    outcome.querySelector("button")?.focus();
  }

  async function erase() {
    const who = counted(persons.length, "person", "people");
    if (!await confirmed(`Erase ${who} from ${dataset.value}?`, "Erase for good", "This cannot be undone.")) return;
    const receipt = await send(false);
    const zone = datasets[dataset.selectedIndex].zone;
    startAgain();
    outcome.replaceChildren(section(`Erased ${who} from ${dataset.value}`,
      tilesOf(receipt),
      receipt.blocked_until && h("p", {}, `The archive takes no event of theirs until ${namedMoment(receipt.blocked_until, zone)}.`),
      h("p", {}, "The receipt is ", h("span", { class: "code" }, receipt.id), ". It is in the audit log, and names nobody.")));
  }

  const form = h("form", { class: "card stack", submit: attempts.of(tryOut) },
    h("div", { class: "row" }, labelled("Dataset", dataset)),
    labelled("People's ids", ids, "One on each line, as events have them."),
    h("div", {}, h("button", { class: "primary" }, "Do a dry run")));
  signal.addEventListener("abort", startAgain);
  addEventListener("pagehide", startAgain, { signal }); // or Back would bring them up again
  return [
    heading("Erasure", "It takes people out of the archive and of what is not yet published. It does not reach published results, delivered exports or backups."),
    outcome,
    form,
    attempts.element,
  ];
}

/** @param {Receipt} receipt */
function tilesOf(receipt) {
  return h("div", { class: "tiles" },
    tile("events deleted", receipt.events_deleted.toLocaleString()),
    tile("older events anonymised", receipt.events_anonymized.toLocaleString()),
    tile("unpublished results corrected", receipt.cells_corrected.toLocaleString()),
    tile("exported records withheld", receipt.exports_withheld.toLocaleString()));
}
