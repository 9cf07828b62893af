// The part of the form that reads the archive: a metric's history, or one paid question.
import { call, Problem, sleep } from "./api.js";
import { fill, h, labelled, number, percent, table, when } from "./dom.js";
import { cell, footnotes } from "./panel.js";

const rowsShown = 500;

export class Asker {
  once = h("input", { type: "checkbox", name: "once" });
  from = h("input", { name: "from", placeholder: "2026-03-01", autocomplete: "off" });
  to = h("input", { name: "to", placeholder: "2026-03-08", autocomplete: "off" });
  answer = h("section", { class: "card stack", hidden: true, "aria-live": "polite" });
  #until = labelled("To", this.to, "Not included");
  #key = "";

  /** @param {Definition} definition whose backfill_from it sets */
  constructor(definition) {
    this.from.value = definition.backfill_from ?? "";
    const update = () => {
      this.#until.hidden = !this.once.checked;
      this.from.name = this.once.checked ? "from" : "backfill_from";
      const from = this.from.value.trim();
      definition.backfill_from = this.once.checked || from === "" ? undefined : from;
    };
    this.element = h("section", { class: "card stack", input: update },
      h("h2", {}, "What about the past?"),
      h("div", { class: "choices" }, h("label", {}, this.once, "Ask once, and register nothing")),
      h("div", { class: "row top" },
        labelled("From", this.from, "Each period since then is read from the archive, and paid for."),
        this.#until));
    update();
  }

  /**
   * Returns the query that the form now stands for, or undefined if it is for a metric.
   * @param {Definition} definition
   */
  query(definition) {
    if (!this.once.checked || this.element.hidden) return undefined;
    return { ...definition, name: definition.name || undefined, from: this.from.value.trim(), to: this.to.value.trim() };
  }

  /** Pressing the button again is free until something is changed. */
  forget() {
    this.#key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }

  /** @param {Definition} definition */
  async ask(definition) {
    /** @type {QueryReply} */
    let reply = await call("POST queries", { ...this.query(definition), background: true }, { "Idempotency-Key": this.#key });
    const { id } = reply;
    const cancel = h("button", { type: "button", click: () => call(`DELETE queries/${id}`) }, "Cancel, with no refund");
    const progress = h("progress");
    this.answer.hidden = false;
    this.answer.replaceChildren(h("h2", {}, "Reading the archive"), h("div", { class: "row" }, progress, cancel));
    this.answer.scrollIntoView({ block: "nearest" });
    while (reply.state === "running") {
      await sleep(200);
      reply = await call(`GET queries/${id}`);
    }
    this.answer.hidden = reply.state === "failed";
    if (reply.state === "failed") throw new Problem(0, { detail: reply.problem });
    if (!reply.rows || !reply.cost) {
      return fill(this.answer, h("p", {}, "The query was cancelled. What it was charged stays spent."));
    }
    const { share, epsilon } = reply.cost;
    const cost = share
      ? `It took up to ${percent(share)} of a period's budget, and alone amounts to epsilon ${number(epsilon)}.`
      : `It cost epsilon ${number(epsilon)}.`;
    const measures = [...new Set(reply.rows.flatMap((row) => Object.keys(row.values ?? {})))];
    fill(this.answer,
      h("h2", {}, "The answer"),
      h("p", {}, cost),
      reply.warning && h("p", { class: "problem" }, reply.warning),
      tableOf(reply.rows, measures, definition),
      footnotes(reply.rows, measures));
  }
}

/**
 * @param {Row[]} rows
 * @param {string[]} measures
 * @param {Definition} definition
 */
function tableOf(rows, measures, { group_by: groupBy = [], every }) {
  if (measures.length === 0) measures = [""]; // a column for the status
  const caption = rows.length > rowsShown
    ? `The first ${rowsShown} of ${rows.length} rows`
    : "Each number has its 95% interval, after ± or in brackets";
  return table(caption, ["Window", ...groupBy, ...measures], rows.slice(0, rowsShown).map((row) => [
    when(row.start) + (every ? ` to ${when(row.end)}` : "") + (row.partial ? " (partial)" : ""),
    ...groupBy.map((field) => row.total ? h("strong", {}, "All groups") : h("bdi", {}, row.group?.[field] ?? "–")),
    ...measures.map((name) => cell(row, name)),
  ]), 1 + groupBy.length);
}
