// Making a token, and showing it the one time that it can be.
import { call } from "./api.js";
import { h, labelled, select } from "./dom.js";
import { mark, mistakeIn, refusal } from "./mistakes.js";
import { Attempts, filledIn, section } from "./parts.js";

const roles = [
  ["viewer", "Viewer: reads results"],
  ["analyst", "Analyst: asks, and spends budget"],
  ["ingest", "Ingest: sends events"],
  ["public", "Public write key, for pages and apps"],
  ["admin", "Admin: does everything"],
];

const clearances = [["", "Nothing"], ["internal"], ["sensitive"], ["confidential"]];

/**
 * @param {Dataset[]} datasets
 * @param {() => Promise<void>} refresh is called once there is a new token
 */
export function tokenForm(datasets, refresh) {
  const attempts = new Attempts();
  const made = h("div", { class: "notice stack", role: "status", hidden: true });
  const role = select(roles, "viewer", { name: "role" });
  const share = labelled("Share of each budget", h("input", { name: "share", type: "number", step: "any", placeholder: "whatever is free" }), "0.25 is a quarter.");
  const boxes = datasets.map(({ name }) => h("input", { type: "checkbox", value: name }));
  const showShare = () => share.hidden = role.value !== "analyst";

  function request() {
    const given = filledIn(form);
    if (!given.name) throw refusal("name", "Say whom it is for.");
    const isShared = given.share && !share.hidden;
    if (isShared && !(Number(given.share) > 0 && Number(given.share) <= 1)) throw refusal("share", "Give a share above 0 and up to 1, such as 0.25.");
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    return {
      ...given,
      ...given.role === "public" && { role: "ingest", public: true },
      share: isShared ? Number(given.share) : undefined,
      datasets: chosen.length ? chosen : undefined,
      allowed_addresses: given.allowed_addresses?.split(/[\s,]+/).filter(Boolean),
    };
  }

  async function issue() {
    mark(form);
    try {
      show(await call("POST tokens", request()));
    } catch (error) {
      const control = mark(form, mistakeIn(error));
      if (!control) throw error;
      return control.focus();
    }
    form.reset();
    showShare();
    await refresh();
  }

  /** @param {Grant & {token: string}} grant */
  function show({ name, token }) {
    const text = h("input", { class: "code", readonly: true, value: token, autocomplete: "off" });
    const forget = () => {
      made.replaceChildren();
      made.hidden = true;
    };
    made.hidden = false;
    made.replaceChildren(
      labelled(`The token for ${name}`, text, "Copy it now. It cannot be shown again."),
      h("div", { class: "row" },
        isSecureContext && h("button", { class: "primary", click: () => navigator.clipboard.writeText(token) }, "Copy"),
        h("button", { click: forget }, "Done")));
    text.focus();
    text.select();
  }

  const form = h("form", { class: "stack", novalidate: true, submit: attempts.of(issue), change: showShare },
    h("div", { class: "row top fields" },
      labelled("For", h("input", { name: "name", autocomplete: "off", maxlength: 100 })),
      labelled("Role", role),
      share,
      labelled("Lasts", h("input", { name: "expires_in", placeholder: "90d", autocomplete: "off" }), "Such as 12h or 30d.")),
    h("fieldset", { class: "choices", name: "datasets" },
      h("legend", {}, "Only these datasets, if you tick any"),
      boxes.map((box) => h("label", {}, box, box.value))),
    h("details", {}, h("summary", {}, "More settings"), h("div", { class: "row top fields" },
      labelled("Only from", h("input", { name: "allowed_addresses", placeholder: "anywhere", autocomplete: "off" }), "Addresses or networks, such as 10.1.2.0/24"),
      labelled("May unmask up to", select(clearances, "", { name: "clearance" }), "This needs the addresses."))),
    h("div", {}, h("button", { class: "primary" }, "Make the token")));
  showShare();
  return section("A new token", made, form, attempts.element);
}
