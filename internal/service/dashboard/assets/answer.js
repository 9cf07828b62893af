// One paid answer, at an address of its own.
import { call, listDatasets, Problem, request, sleep } from "./api.js";
import { answerTable } from "./answer-table.js";
import { standingMetric } from "./definition.js";
import { fill, h, seconds } from "./dom.js";
import { askingTabs, Attempts, download, heading, namedMoment, section } from "./parts.js";
import { costOfPast, register } from "./spend.js";
import { stretch, zoneName } from "./times.js";

/** @param {QueryReply} reply */
export function titleOf({ asked: { request: asked } }) {
  if (!asked) return "A question";
  const by = asked.group_by?.length ? ` by ${asked.group_by.join(", ")}` : "";
  const where = asked.where ? `, where ${asked.where}` : "";
  const words = asked.name || asked.description || asked.sql?.replace(/\s+/g, " ") || `${asked.measures?.map(({ name }) => name).join(", ")}${by}${where}`;
  return words.length > 140 ? `${words.slice(0, 139)}…` : words;
}

/**
 * @param {Asked} asked
 * @param {string} zone
 */
export const rangeOf = ({ from, to }, zone) => from && to ? `${stretch(seconds(from), seconds(to), zone)}, ${zoneName(zone)}` : "";

/**
 * @param {Page} page
 * @param {string} id
 */
export async function answerPage({ main, signal }, id) {
  const content = h("div", { class: "stack" });
  main.append(h("div", { class: "stack" }, askingTabs("#/answers"), content));
  const attempts = new Attempts();
  const cancel = h("button", { click: attempts.of(() => call(`DELETE queries/${id}`)) }, "Cancel, with no refund");
  const reading = section("Reading the archive", h("div", { class: "row" }, h("progress"), cancel), attempts.element);

  let reply = await read(id);
  if (reply?.state === "running") content.append(reading);
  while (reply?.state === "running" && !signal.aborted) {
    await sleep(250);
    reply = await read(id);
  }
  if (!reply) return fill(content, heading("There is no such answer", "An answer is kept for a week, for whoever asked and for admins."));
  if (reply.state !== "done") {
    const why = reply.state === "failed" ? `It failed: ${reply.problem}.` : "It was cancelled.";
    return fill(content, heading("The question has no answer", `${why} What it was charged stays spent.`));
  }
  const { dataset } = reply.asked;
  content.replaceChildren(...partsOf(reply, (await listDatasets()).find(({ name }) => name === dataset), attempts));
}

/**
 * @param {string} id
 * @returns {Promise<QueryReply | undefined>}
 */
function read(id) {
  return call(`GET queries/${id}`).catch((error) => {
    if (!(error instanceof Problem && error.status === 404)) throw error;
  });
}

/**
 * @param {QueryReply} reply
 * @param {Dataset | undefined} dataset
 * @param {Attempts} attempts
 */
function partsOf(reply, dataset, attempts) {
  const { id, asked, cost, warning } = reply;
  const zone = dataset?.zone ?? "UTC";
  const sql = asked.request?.sql;
  const saveCSV = async () => download(`${asked.request?.name ?? "answer"}.csv`, await (await request(`GET queries/${id}/csv`)).blob());
  const makeStanding = async () => {
    const form = `#/new/answer:${id}`;
    try {
      await register(await standingMetric(reply, dataset), h("a", { class: "link", href: form }, "Change its name or settings first"));
    } catch (error) {
      if (!(error instanceof Problem && [403, 409, 422].includes(error.status))) throw error;
      location.hash = form; // whose plan says what is wrong, beside the means to change it
    }
  };
  const title = sql && !asked.request?.name ? "The answer" : titleOf(reply);
  return [
    heading(title, [asked.dataset, rangeOf(asked, zone)].filter(Boolean).join(" · "),
      h("button", { click: attempts.of(saveCSV) }, "Download CSV"),
      asked.request && h("a", { class: "button", href: `#/${sql ? "sql" : "ask"}/${id}` }, "Change the question"),
      asked.request && h("button", { class: "primary", click: attempts.of(makeStanding) }, "Make it a standing metric")),
    attempts.element,
    h("section", { class: "card stack" },
      sql && h("pre", { class: "code statement" }, sql),
      h("p", {}, cost && `It cost ${costOfPast(cost)}. `, "Reading it again is free."),
      h("small", {}, `Asked by ${asked.owner} at ${namedMoment(asked.at, zone)}, and kept until ${namedMoment(asked.kept_until, zone)}.`),
      warning && h("p", { class: "problem" }, warning)),
    answerTable(reply, zone),
  ];
}
