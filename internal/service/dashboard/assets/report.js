// The report for a privacy officer.
import { request } from "./api.js";
import { h } from "./dom.js";
import { readMarkdown } from "./markdown.js";
import { download, heading } from "./parts.js";

/** @param {Page} page */
export async function reportTab({ me }) {
  if (me.datasets) return [heading("Privacy report", "It covers the whole store, so it is for admins of every dataset.")];
  const text = await (await request("GET report")).text();
  const save = () => download("privacy-report.md", new Blob([text], { type: "text/markdown" }));
  return [
    h("div", { class: "row toolbar no-print" }, h("button", { click: save }, "Download Markdown"), h("button", { click: () => print() }, "Print")),
    h("article", { class: "card stack report" }, readMarkdown(text)),
  ];
}
