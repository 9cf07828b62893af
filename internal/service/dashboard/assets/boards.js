// The list of boards, and one board as its readers see it.
import { keepUpToDate } from "./api.js";
import { editorPage } from "./boardeditor.js";
import { titleOf } from "./card.js";
import { fill, h, select } from "./dom.js";
import { Grid } from "./grid.js";
import { boardAddress, Following, listBoards, noSuchBoard, rangeInWords, rangeOptions } from "./saved.js";
import { addressParameters, readRange } from "./view.js";
import { boardWall, enterFullScreen } from "./wall.js";

/**
 * @param {Page} page
 * @param {string} id of a board, or "new", or "" for the list
 */
export function boardsPage(page, id) {
  const [, , , mode] = location.hash.split("?")[0].split("/");
  const range = readRange(addressParameters());
  const last = range && "last" in range ? range.last : undefined;
  if (id === "") return listPage(page);
  if (id === "new") return editorPage(page, undefined);
  if (mode === "edit") return editorPage(page, id);
  if (mode === "wall") return boardWall(page, id, last);
  return boardPage(page, id, last);
}

/** @param {Page} page */
function listPage({ main, me, signal }) {
  const list = h("div", { class: "board-list" });
  const mayMake = me.role !== "viewer";
  main.append(h("div", { class: "stack" },
    h("div", { class: "heading" }, h("h1", {}, "Boards"), mayMake && h("a", { class: "button primary", href: "#/boards/new" }, "New board")),
    list));
  keepUpToDate(signal, async () => {
    const boards = await listBoards();
    fill(list, boards.length > 0 ? boards.map(linkTo) : h("div", { class: "card empty" },
      h("h2", {}, "No boards yet"),
      h("p", {}, "A board puts headline numbers and charts side by side, to share or to show on a wall. ", mayMake ? "" : "An analyst can make one.")));
  });
}

/** @param {Board} board */
function linkTo({ id, title, last, owner, panels }) {
  const name = owner.startsWith("user:") ? owner.split(":")[1] : owner;
  return h("a", { class: "card", href: boardAddress(id) },
    h("h2", {}, title),
    h("p", {}, panels.map(titleOf).join(" · ")),
    h("p", { class: "muted" }, `${rangeInWords(last)} · by ${name}`));
}

/**
 * @param {Page} page
 * @param {string} id
 * @param {number | undefined} last a range that the reader has chosen, which is not saved
 */
function boardPage({ main, me, signal }, id, last) {
  const grid = new Grid(signal);
  const following = new Following(id);
  const heading = h("div", { class: "heading board-heading" });
  main.append(grid.warning.element, heading, grid.element);
  let shown = /** @type {Board | undefined} */ (undefined);
  keepUpToDate(signal, async () => {
    const [board] = await Promise.all([following.refresh(), grid.refresh()]);
    if (signal.aborted) return;
    if (!board) {
      fill(heading, h("div", { class: "card empty" }, h("h1", {}, "There is no such board"), h("p", {}, noSuchBoard)));
    } else if (board !== shown) {
      document.title = `${board.title} · Noisefloor`;
      heading.replaceChildren(h("h1", {}, board.title), toolbar(board, last, me));
    }
    shown = board;
    await grid.show({ title: "", panels: board?.panels ?? [], last: last ?? board?.last });
  });
}

/**
 * @param {Board} board
 * @param {number | undefined} last
 * @param {Grant} me
 */
function toolbar(board, last, me) {
  const menu = select(rangeOptions(board.last, last ?? board.last), String(last ?? board.last), { name: "last", "aria-label": "Range" });
  menu.addEventListener("change", () => {
    const chosen = Number(menu.value);
    location.hash = boardAddress(board.id, "", chosen === board.last ? undefined : chosen);
  });
  return h("div", { class: "row" },
    menu,
    shareButton(boardAddress(board.id, "", last)),
    me.role !== "viewer" && h("a", { class: "button", href: boardAddress(board.id, "edit") }, board.editable ? "Edit" : "Make a copy"),
    h("a", { class: "button", href: boardAddress(board.id, "wall", last), click: enterFullScreen }, "Show as wall"));
}

/** @param {string} address of the board, which never holds a token */
function shareButton(address) {
  const link = h("input", { name: "link", readonly: true, "aria-label": "Link", value: location.origin + location.pathname + address });
  const outcome = h("span", { role: "status" });
  const popover = h("div", { class: "card stack popover", popover: true },
    h("h2", {}, "Share this board"),
    link,
    h("p", { class: "muted" }, outcome, "It holds no token. Whoever follows it signs in, and sees the panels of the datasets that they reach."));
  const share = async () => {
    popover.showPopover();
    link.focus();
    link.select();
    // Without HTTPS there is no clipboard, and the link is left selected.
    const copied = await navigator.clipboard?.writeText(link.value).then(() => true, () => false);
    outcome.textContent = copied ? "The link is copied. " : "Copy the link. ";
  };
  return h("div", {}, h("button", { click: share }, "Share"), popover);
}
