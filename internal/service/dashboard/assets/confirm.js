// Asking before what cannot be undone.
import { h } from "./dom.js";

/**
 * Shows a question, and returns whether it was agreed to. The focus starts on Cancel,
 * so a second Enter, or one that is held down, agrees to nothing.
 * @param {string} title
 * @param {string} action the words of the button that agrees
 * @param {import("./dom.js").Child[]} details each a paragraph
 * @returns {Promise<boolean>}
 */
export function confirmed(title, action, ...details) {
  const dialog = h("dialog", { class: "card confirm", "aria-labelledby": "confirm-title" });
  dialog.append(h("div", { class: "stack" },
    h("h2", { id: "confirm-title" }, title),
    details.map((detail) => detail && h("p", {}, detail)),
    h("div", { class: "row" },
      h("button", { autofocus: true, click: () => dialog.close() }, "Cancel"),
      h("button", { class: "primary", click: () => dialog.close("agreed") }, action))));
  document.body.append(dialog);
  dialog.showModal();
  const shown = new AbortController();
  addEventListener("hashchange", () => dialog.close(), { signal: shown.signal });
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    shown.abort();
    dialog.remove();
    resolve(dialog.returnValue === "agreed");
  }));
}
