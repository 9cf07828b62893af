// Putting what a metric's page shows on a board.
import { reasonOf } from "./boardeditor.js";
import { fill, h, labelled, select } from "./dom.js";
import { boardAddress, getBoard, listBoards, mostPanels, noSuchBoard, saveBoard, usualLast } from "./saved.js";

/** @typedef {{view: import("./view.js").View, range: import("./view.js").Range | undefined}} Shown */

/**
 * Returns the button, with the form that it opens.
 * @param {() => Shown} shown what the page shows when the button is pressed
 */
export function addToBoard(shown) {
  const popover = h("div", { class: "card stack popover", popover: true });
  const open = async () => {
    try {
      const boards = (await listBoards()).filter(({ editable, panels }) => editable && panels.length < mostPanels);
      popover.replaceChildren(form(boards, shown(), popover));
    } catch (error) {
      fill(popover, h("p", { class: "problem", role: "alert" }, reasonOf(error)));
    }
    popover.showPopover();
    popover.querySelector("select")?.focus();
  };
  return h("div", {}, h("button", { type: "button", click: open }, "Add to a board"), popover);
}

/**
 * @param {Board[]} boards
 * @param {Shown} shown
 * @param {HTMLElement} popover
 */
function form(boards, { view, range }, popover) {
  const menu = select([...boards.map(({ id, title }) => [id, title]), ["", "A new board"]], boards[0]?.id, { name: "board" });
  const name = h("input", { name: "board-name", maxlength: 100, placeholder: view.metric });
  const nameField = labelled("Its name", name);
  const showName = () => nameField.hidden = menu.value !== "";
  menu.addEventListener("change", showName);
  showName();
  const problem = h("p", { class: "problem", role: "alert" });
  const button = h("button", { class: "primary" }, "Add");

  const add = async () => {
    const last = range && "last" in range ? range.last : usualLast;
    if (!menu.value) return saveBoard({ title: name.value.trim() || view.metric, last, panels: [view] });
    const board = await getBoard(menu.value); // as it is now, so that nobody's change is undone
    return board && saveBoard({ ...board, panels: [...board.panels, view] }, board);
  };
  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      const board = await add();
      if (!board) return fill(problem, noSuchBoard);
      fill(popover,
        h("p", { role: "status" }, `It is now on ${board.title}.`),
        h("a", { class: "button primary", href: boardAddress(board.id) }, "Open the board"));
      popover.querySelector("a")?.focus();
    } catch (error) {
      fill(problem, reasonOf(error));
    } finally {
      button.disabled = false;
    }
  };
  return h("form", { class: "stack", submit }, h("h2", {}, "Add to a board"), labelled("Board", menu), nameField, problem, button);
}
