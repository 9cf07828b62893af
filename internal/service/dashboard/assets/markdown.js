// Shows the Markdown that the privacy report is written in: headings, paragraphs, lists and
// tables, with emphasis and code. It makes no link and no image, and all else stays text.
import { h, table } from "./dom.js";

const spans = /\\(?<escaped>.)|`(?<code>[^`]+)`|\*\*(?<strong>(?:\\.|[^\\*])+)\*\*|\*(?<em>(?:\\.|[^\\*])+)\*|\[(?<linked>[^\]]+)\]\(#[\w-]+\)|[^]/g;

/** @param {string} text */
function inline(text) {
  const element = h("span");
  for (const { 0: plain, groups: { escaped, code, strong, em, linked } = {} } of text.matchAll(spans)) {
    if (code) element.append(h("code", {}, code));
    else if (strong) element.append(h("strong", {}, inline(strong)));
    else if (em) element.append(h("em", {}, inline(em)));
    else element.append(escaped ?? linked ?? plain);
  }
  element.normalize();
  return element;
}

/** @param {string} line */
const cellsOf = (line) => [...line.matchAll(/((?:\\.|[^\\|])*)\|/g)].slice(1).map(([, cell]) => cell.trim());

/** @param {string} block */
function tableOf(block) {
  const [header, , ...rows] = block.split("\n").map(cellsOf);
  return table("", header, rows.map((cells) => cells.map(inline)));
}

/**
 * @param {string} block whose items start with a dash, and go on in indented lines
 * @returns {HTMLElement}
 */
function listOf(block) {
  return h("ul", {}, block.split(/^- /m).slice(1).map((item) => {
    const text = item.replace(/^ {2}/gm, "");
    const inner = text.search(/\n- /);
    return inner < 0 ? h("li", {}, inline(text)) : h("li", {}, inline(text.slice(0, inner)), listOf(text.slice(inner + 1)));
  }));
}

/** @param {string} text */
export function readMarkdown(text) {
  const blocks = text.replace(/^#.*$/gm, "\n$&\n").trim().split(/\n{2,}/);
  return blocks.map((block) => {
    const [, level, title] = block.match(/^(#{1,3}) (.*)/) ?? [];
    if (level) return h(/** @type {"h1" | "h2" | "h3"} */ (`h${level.length}`), {}, inline(title));
    if (block.startsWith("|")) return tableOf(block);
    return block.startsWith("- ") ? listOf(block) : h("p", {}, inline(block));
  });
}
