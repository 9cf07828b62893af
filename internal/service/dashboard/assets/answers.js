// The list of past answers.
import { call, listDatasets } from "./api.js";
import { answerPage, rangeOf, titleOf } from "./answer.js";
import { badge, h, number, table } from "./dom.js";
import { askingTabs, Attempts, heading, inLocalTime, localMoment } from "./parts.js";

/**
 * @param {Page} page
 * @param {string} id of the one answer to show, or ""
 */
export async function answersPage(page, id) {
  if (id) return answerPage(page, id);
  const isAdmin = page.me.role === "admin";
  const zones = new Map((await listDatasets()).map(({ name, zone }) => [name, zone]));
  /** @type {Map<string, QueryReply>} by id, since a new query moves the pages along */
  const queries = new Map();
  const list = h("div", { class: "card stack answers" });
  const attempts = new Attempts();

  /** @param {QueryReply} query */
  const line = (query) => [
    h("span", {}, h("a", { class: "link", href: `#/answers/${query.id}` }, titleOf(query)), " ", query.state !== "done" && badge(query.state)),
    query.asked.dataset,
    rangeOf(query.asked, zones.get(query.asked.dataset) ?? "UTC"),
    ...isAdmin ? [query.asked.owner] : [],
    localMoment(query.asked.at),
    query.cost ? number(query.cost.epsilon) : "–",
  ];

  async function showMore() {
    /** @type {{queries: QueryReply[], more?: boolean}} */
    const next = await call(`GET queries?offset=${queries.size}`);
    for (const query of next.queries) queries.set(query.id, query);
    const header = ["Question", "Dataset", "Range", ...isAdmin ? ["By"] : [], "Asked", "Epsilon"];
    list.replaceChildren(queries.size === 0
      ? h("div", { class: "empty" }, h("p", {}, "Nothing has been asked in the last week."), h("a", { class: "button primary", href: "#/ask" }, "Ask a question"))
      : table(`A range is in its dataset's zone. Other ${inLocalTime.replace("Times", "times")}`, header, [...queries.values()].map(line), header.length - 1));
    if (next.more) list.append(h("div", {}, h("button", { click: attempts.of(showMore) }, "Show older")));
  }

  await showMore();
  if (page.signal.aborted) return;
  page.main.append(h("div", { class: "stack" },
    askingTabs("#/answers"),
    heading("Past answers", `${isAdmin ? "Everyone's" : "Your"} answers are kept for a week, and are free to read.`),
    list,
    attempts.element));
}
