// Editing a board, with every change shown at once. Nothing reaches its readers until it is saved.
import { explain, keepUpToDate, Problem } from "./api.js";
import { titleOf } from "./card.js";
import { confirmed } from "./confirm.js";
import { fill, h, labelled, select } from "./dom.js";
import { Grid } from "./grid.js";
import { panelSettings } from "./panelsettings.js";
import { boardAddress, deleteBoard, getBoard, mostPanels, noSuchBoard, rangeOptions, saveBoard, usualLast } from "./saved.js";

/**
 * A board as it is being edited, with the revision that it started from. One without that is new.
 * @typedef {Layout & {last: number, read?: Pick<Board, "id" | "revision">}} Draft
 */

/**
 * @param {Page} page
 * @param {string | undefined} id
 */
export async function editorPage(page, id) {
  const board = id === undefined ? undefined : await getBoard(id);
  const grid = new Grid(page.signal);
  await grid.refresh();
  if (page.signal.aborted) return;
  if (page.me.role === "viewer" || id !== undefined && !board) {
    const why = page.me.role === "viewer" ? "Only analysts and admins can make boards." : noSuchBoard;
    return page.main.append(h("p", { class: "card empty" }, why));
  }
  const editor = new Editor(grid, board, `draft ${page.me.name} ${id ?? ""}`);
  page.main.append(...editor.parts);
  keepUpToDate(page.signal, async () => {
    await grid.refresh();
    await editor.show();
  });
}

/**
 * @param {Board | undefined} board
 * @returns {Draft}
 */
function draftOf(board) {
  if (!board) return { title: "", last: usualLast, panels: [] };
  const { id, revision, title, last, panels } = board;
  return board.editable ? { title, last, panels, read: { id, revision } } : { title: `Copy of ${title}`.slice(0, 100), last, panels };
}

class Editor {
  #notice = h("div", { class: "row notice", role: "alert" });
  #settings = h("aside", { class: "card stack panel-settings", "aria-label": "The panel's settings", hidden: true });
  #hint = h("p", { class: "card empty" }, "Add a panel to begin. You can also add one from a metric's page.");
  #add = h("button", { type: "button", click: () => this.#addPanel() }, "Add a panel");
  #save = h("button", { class: "primary" }, "Save");
  /** @type {BoardPanel | undefined} */
  #chosen;
  /** @type {BoardPanel | undefined} */
  #dragged;

  /**
   * @param {Grid} grid
   * @param {Board | undefined} board
   * @param {string} key under which the tab keeps unsaved changes, so that leaving or reloading loses none
   */
  constructor(grid, board, key) {
    this.grid = grid;
    this.key = key;
    const kept = sessionStorage.getItem(key);
    /** @type {Draft} */
    this.draft = kept ? JSON.parse(kept) : draftOf(board);
    if (kept) fill(this.#notice, h("p", {}, "These are your unsaved changes. Cancel discards them."));
    this.parts = [
      this.#form(board),
      this.#notice,
      h("div", { class: "editing" }, h("div", {}, this.#hint, grid.element), this.#settings),
    ];
  }

  /** @param {Board | undefined} board */
  #form(board) {
    const title = h("input", { name: "title", required: true, maxlength: 100, value: this.draft.title, placeholder: "Sales this week" });
    title.addEventListener("input", () => {
      this.draft.title = title.value;
      this.#changed();
    });
    const range = select(rangeOptions(this.draft.last), String(this.draft.last), { name: "last" });
    range.addEventListener("change", () => {
      this.draft.last = Number(range.value);
      this.#changed();
    });
    /** @param {Event} event */
    const submit = (event) => {
      event.preventDefault();
      this.#submit(this.draft.read);
    };
    return h("form", { class: "row board-form", submit },
      labelled("Board's name", title),
      labelled("Range", range),
      this.#add,
      this.#save,
      h("a", { class: "button", href: board ? boardAddress(board.id) : "#/boards", click: () => this.#forget() }, "Cancel"),
      board?.editable && h("button", { type: "button", class: "quiet danger", click: () => this.#delete(board) }, "Delete"));
  }

  /** Brings the page into line with the draft. */
  show() {
    const { panels } = this.draft;
    this.#hint.hidden = panels.length > 0;
    this.#add.disabled = panels.length >= mostPanels;
    const updated = this.grid.show(this.draft);
    for (const [panel, { element }] of this.grid.cards) {
      if (!element.querySelector(".card-tools")) this.#equip(panel, element);
      element.classList.toggle("is-chosen", panel === this.#chosen);
    }
    return updated;
  }

  #changed() {
    sessionStorage.setItem(this.key, JSON.stringify(this.draft));
    this.show().catch(console.warn); // the next refresh meets the same trouble, and reports it
  }

  #forget() {
    sessionStorage.removeItem(this.key);
  }

  /**
   * Gives a card its buttons, and lets it be dragged onto another.
   * @param {BoardPanel} panel
   * @param {HTMLElement} card
   */
  #equip(panel, card) {
    /**
     * @param {string} words
     * @param {string} label
     * @param {number} step
     */
    const mover = (words, label, step) => {
      const button = h("button", { class: "quiet", title: label, "aria-label": label }, words);
      button.addEventListener("click", () => {
        this.#move(panel, this.draft.panels.indexOf(panel) + step);
        button.focus(); // which moving its card took away
      });
      return button;
    };
    card.prepend(h("div", { class: "card-tools" },
      mover("←", "Move earlier", -1),
      mover("→", "Move later", 1),
      h("button", { class: "quiet", click: () => this.#choose(panel) }, "Settings"),
      h("button", { class: "quiet danger", click: () => this.#remove(panel) }, "Remove")));
    card.draggable = true;
    card.addEventListener("dragstart", () => this.#dragged = panel);
    card.addEventListener("dragend", () => this.#dragged = undefined);
    card.addEventListener("dragover", (event) => this.#dragged && event.preventDefault());
    card.addEventListener("drop", (event) => {
      event.preventDefault();
      if (this.#dragged) this.#move(this.#dragged, this.draft.panels.indexOf(panel));
    });
  }

  /**
   * @param {BoardPanel} panel
   * @param {number} place
   */
  #move(panel, place) {
    const others = this.draft.panels.filter((other) => other !== panel);
    this.draft.panels = others.toSpliced(Math.max(place, 0), 0, panel);
    this.#changed();
  }

  #addPanel() {
    const metric = this.draft.panels.at(-1)?.metric ?? this.grid.metrics[0]?.name;
    if (!metric) return fill(this.#notice, h("p", { class: "problem" }, "There is no metric to show. Register one first."));
    const panel = { metric };
    this.draft.panels.push(panel);
    this.#changed();
    this.#choose(panel);
  }

  /** @param {BoardPanel} panel */
  #remove(panel) {
    const place = this.draft.panels.indexOf(panel);
    this.draft.panels.splice(place, 1);
    if (panel === this.#chosen) this.#choose(undefined);
    this.#changed();
    const undo = h("button", {}, "Undo");
    undo.addEventListener("click", () => {
      fill(this.#notice);
      this.#move(panel, place);
    });
    this.#notice.replaceChildren(h("p", {}, `${titleOf(panel)} is removed.`), undo);
    undo.focus({ preventScroll: true });
  }

  /** @param {BoardPanel | undefined} panel whose settings to show */
  #choose(panel) {
    const before = this.#chosen && this.grid.cards.get(this.#chosen);
    this.#chosen = panel;
    this.#settings.hidden = !panel;
    this.show().catch(console.warn);
    if (!panel) {
      this.#settings.replaceChildren();
      return before?.element.querySelector("button")?.focus();
    }
    this.#settings.replaceChildren(
      h("h2", {}, "Panel"),
      panelSettings(panel, this.grid.metrics, () => this.#changed()),
      h("button", { click: () => this.#choose(undefined) }, "Done"));
    this.#settings.querySelector("select")?.focus({ preventScroll: true });
    this.grid.cards.get(panel)?.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {Draft["read"]} read the board to change, or undefined to make a new one */
  async #submit(read) {
    if (this.draft.panels.length === 0) return fill(this.#notice, h("p", { class: "problem" }, "A board needs at least one panel."));
    this.#save.disabled = true;
    try {
      const { id } = await saveBoard(this.draft, read);
      this.#forget();
      location.hash = boardAddress(id);
    } catch (error) {
      if (read && error instanceof Problem && [404, 409].includes(error.status)) this.#showConflict(read.id);
      else fill(this.#notice, h("p", { class: "problem" }, `The board is not saved. ${reasonOf(error)}`));
      this.#save.disabled = false;
    }
  }

  /** @param {string} id */
  #showConflict(id) {
    this.#notice.replaceChildren(
      h("p", { class: "problem" }, "Someone else has changed this board since you began, so yours is not saved."),
      h("button", { click: () => this.#submit(undefined) }, "Save mine as a copy"),
      h("a", { class: "button", href: boardAddress(id), click: () => this.#forget() }, "Discard mine and see theirs"));
  }

  /** @param {Board} board */
  async #delete({ id, title }) {
    const isAgreed = await confirmed(`Delete the board ${title}?`, "Delete it", "Its links stop working. Its metrics and their results stay.");
    if (!isAgreed) return;
    try {
      await deleteBoard(id);
      this.#forget();
      location.hash = "#/boards";
    } catch (error) {
      fill(this.#notice, h("p", { class: "problem" }, `The board is not deleted. ${reasonOf(error)}`));
    }
  }
}

/**
 * Words a refusal, with a panel named by its place.
 * @param {unknown} error
 */
export function reasonOf(error) {
  const [first] = error instanceof Problem ? error.errors : [];
  const place = first?.location.match(/panels\[(\d+)\]/)?.[1];
  const reason = place ? `Panel ${Number(place) + 1}: ${first.message}` : explain(error);
  return `${reason[0].toUpperCase()}${reason.slice(1).replace(/\.?$/, ".")}`;
}
