// The list of metrics, beside the one that is chosen.
import { explain, keepUpToDate, listMetrics, pages, request } from "./api.js";
import { badge, fill, h, labelled, percent, select, table, when } from "./dom.js";
import { chartIdentity, History, ranges, startsIn, stepOf } from "./history.js";
import { chartKey, Panel } from "./panel.js";
import { viewOf } from "./view.js";

/**
 * @param {Page} page
 * @param {string} name
 */
export function metricsPage(page, name) {
  const list = h("nav", { class: "metric-list", "aria-label": "Metrics" });
  const content = h("section", { class: "stack" });
  page.main.append(h("div", { class: "with-list" }, list, content));
  /** @type {MetricView | undefined} */
  let view;
  keepUpToDate(page.signal, async () => {
    const metrics = await listMetrics();
    name ||= metrics[0]?.name ?? ""; // once chosen it stays, whatever is registered later
    const metric = metrics.find((m) => m.name === name);
    fill(list, metrics.map((m) => linkTo(m, m === metric)));
    if (view && (!metric || chartIdentity(metric) !== chartIdentity(view.panel.metric))) {
      view.leaving.abort();
      view = undefined;
    }
    if (!metric) {
      return fill(content, h("div", { class: "card empty" },
        h("h1", {}, name ? `There is no metric ${name}` : "No metrics yet"),
        page.me.role === "viewer"
          ? h("p", {}, "An analyst can register one.")
          : h("a", { class: "button primary", href: "#/new" }, "Register one")));
    }
    if (!view) {
      view = new MetricView(page, metric);
      content.replaceChildren(...view.parts);
    }
    await view.update(metric);
  });
}

/**
 * @param {Metric} metric
 * @param {boolean} chosen
 */
function linkTo({ name, dataset, window, every, state }, chosen) {
  const stateNote = state === "running" ? "" : ` · ${state}`;
  return h("a", { href: `#/metrics/${name}`, "aria-current": chosen && "true" },
    h("strong", {}, name),
    h("small", {}, `${dataset} · ${window}${every ? ` every ${every}` : ""}${stateNote}`));
}

/** @param {Metric} metric */
function summaryOf(metric) {
  return [
    metric.dataset,
    `${metric.cumulative ? "running totals every" : "windows of"} ${metric.window}${metric.every ? `, one every ${metric.every}` : ""}`,
    !metric.share && !metric.plan.rho ? `epsilon ${metric.epsilon} per ${metric.plan.per}` : `${percent(metric.plan.share)} of the budget`,
    `${metric.plan.noise} noise`,
    `version ${metric.version}`,
    metric.owner,
  ].join(" · ");
}

class MetricView {
  heading = h("header", { class: "heading" });
  about = h("div");
  leaving = new AbortController();
  problem = h("p", { class: "problem", role: "alert" });

  /**
   * @param {Page} page
   * @param {Metric} metric
   */
  constructor({ me, signal }, metric) {
    this.me = me;
    const panel = new Panel(metric, viewOf({ metric: metric.name }), undefined, AbortSignal.any([signal, this.leaving.signal]));
    this.panel = panel;
    this.parts = [
      this.heading, this.problem,
      h("div", { class: "card" }, this.#toolbar(), panel.chart.element, chartKey(), panel.note),
      h("div", { class: "card" }, h("h2", {}, "Top groups"), panel.groups),
      h("details", { class: "card" }, h("summary", {}, "Cost, noise and versions"), this.about),
    ];
  }

  /** @param {() => Promise<unknown>} action */
  async #attempt(action) {
    this.problem.textContent = await action().then(() => "", explain);
  }

  #toolbar() {
    const { panel } = this;
    const measure = select(panel.version.plan.outputs.map((name) => [name]), panel.measure);
    const presets = ranges
      .filter(([length]) => length >= stepOf(panel.version))
      .map(([length, words]) => [String(length), `Last ${words}`]);
    const chosen = "last" in panel.history.range ? String(panel.history.range.last) : "";
    const range = select([...presets, ["custom", "Between…"]], chosen);
    const from = h("input", { type: "datetime-local" });
    const to = h("input", { type: "datetime-local" });
    const between = h("div", { class: "row", hidden: true }, labelled("From", from), labelled("To", to));
    const total = h("input", { type: "checkbox", name: "total", checked: true });
    /** @param {Event} event */
    const change = (event) => {
      between.hidden = range.value !== "custom";
      const custom = { from: Date.parse(from.value) / 1000, to: Date.parse(to.value) / 1000 };
      if (event.target === measure) panel.measure = measure.value;
      else if (event.target === total) panel.chart.showsTotal = total.checked;
      else if (between.hidden) panel.history = new History({ last: Number(range.value) });
      else if (custom.from < custom.to) panel.history = new History(custom);
      this.#attempt(() => panel.update());
    };
    return h("div", { class: "row toolbar", change }, labelled("Measure", measure), labelled("Time range", range), between,
      panel.version.totals && h("div", { class: "choices" }, h("label", {}, total, "Show the total")),
      h("button", { click: () => this.#attempt(() => this.#download()) }, "Download CSV"));
  }

  async #download() {
    const { metric, version, history } = this.panel;
    const parts = [];
    let header = "";
    const query = { ...startsIn(version, history.span(metric)), format: "csv", limit: "100000" };
    for await (const response of pages(metric.name, query)) {
      const text = await response.text();
      parts.push(header && text.startsWith(header) ? text.slice(header.length) : text);
      header = text.slice(0, text.indexOf("\n") + 1);
    }
    const href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
    h("a", { href, download: `${metric.name}.csv` }).click();
    URL.revokeObjectURL(href);
  }

  /** @param {Metric} metric */
  async update(metric) {
    const { name, state } = metric;
    const mine = this.me.role === "admin" || this.me.role === "analyst" && this.me.name === metric.owner;
    const verb = state === "suspended" ? "resume" : "suspend";
    /**
     * @param {string} route
     * @param {string | false} question
     */
    const act = (route, question) => () => {
      if (question && !confirm(question)) return;
      this.#attempt(() => request(route));
    };
    const warning = verb === "suspend" && `Suspend ${name}? Its open windows are lost, and it pays again when it resumes.`;
    const suspendOrResume = act(`POST metrics/${name}/${verb}`, warning);
    const remove = act(`DELETE metrics/${name}`, `Delete ${name}? What it has spent is not given back.`);
    fill(this.heading,
      h("div", {},
        h("h1", {}, name, " ", badge(state)),
        metric.stopped_because && h("p", { class: "problem" }, `It has stopped: ${metric.stopped_because}.`),
        metric.description && h("p", {}, metric.description),
        h("p", { class: "muted" }, summaryOf(metric))),
      mine && h("div", { class: "row" },
        h("a", { class: "button", href: `#/new/${name}` }, "Edit"),
        h("button", { click: suspendOrResume }, verb === "suspend" ? "Suspend" : "Resume"),
        h("button", { class: "danger", click: remove }, "Delete")));
    const versions = [metric, ...metric.earlier ?? []]
      .map((v) => [String(v.version), badge(v.state), v.owner, when(v.registered), v.until && when(v.until)]);
    fill(this.about,
      h("ul", {}, metric.plan.words.map((line) => h("li", {}, line))),
      table("Versions", ["Version", "State", "Owner", "Registered", "Until"], versions));
    await this.panel.update(metric);
  }
}
