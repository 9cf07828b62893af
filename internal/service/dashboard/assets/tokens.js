// Who has access: tokens, and what analysts have used of their shares.
import { call, listDatasets, request } from "./api.js";
import { confirmed } from "./confirm.js";
import { badge, fill, h, percent, table } from "./dom.js";
import { heldBy } from "./holdings.js";
import { Attempts, heading, inLocalTime, localMoment, section } from "./parts.js";
import { tokenForm } from "./token-form.js";
import { usersSection } from "./users.js";

/** @param {Page} page */
export async function tokensTab({ me }) {
  const datasets = await listDatasets();
  const attempts = new Attempts();
  const list = h("div");
  const shares = h("div");

  /** @param {Grant} grant */
  async function revoke({ id, name }) {
    const harm = id === me.id ? "This is the token that you are using, so you will be signed out." : "Whatever uses it stops working at once. Its metrics go on.";
    if (!await confirmed(`Revoke this token of ${name}?`, "Revoke it", harm)) return;
    await request(`DELETE tokens/${id}`);
    if (id === me.id) location.reload();
    else await refresh();
  }

  /** @param {Grant} grant */
  const line = (grant) => [
    h("span", {}, grant.name, " ", h("small", { class: "code" }, grant.id)),
    grant.public ? "public write key" : grant.role,
    grant.datasets?.join(", ") ?? "all",
    limitsOf(grant),
    grant.expires_at ? localMoment(grant.expires_at) : "never",
    h("button", { class: "danger", "aria-label": `Revoke ${grant.id} of ${grant.name}`, click: attempts.of(() => revoke(grant)) }, "Revoke"),
  ];

  async function refresh() {
    /** @type {[{tokens: Grant[] | null}, ...Budget[]]} */
    const [listed, ...budgets] = await Promise.all([call("GET tokens"), ...datasets.map(({ name }) => call(`GET datasets/${name}/budget`))]);
    const tokens = listed.tokens ?? [];
    list.replaceChildren(tokens.length === 0
      ? h("p", { class: "muted" }, "No token has been made yet.")
      : table(inLocalTime, ["For", "Role", "Datasets", "Limits", "Expires", "Action"], tokens.map(line), 5));
    fill(shares, sharesTable(tokens, budgets));
  }

  await refresh();
  return [
    heading("Access", "A token is shown once, when it is made. Tokens with one name own the same metrics."),
    section("Tokens", list, attempts.element),
    tokenForm(datasets, refresh),
    section("Analysts' shares", shares),
    // A user may belong to any dataset, so they are for admins of the whole store.
    !me.datasets && await usersSection(),
  ];
}

/** @param {Grant} grant */
function limitsOf({ share, clearance, allowed_addresses: addresses, suspended }) {
  const limits = [share && `${percent(share)} of each budget`, clearance && `unmasks up to ${clearance}`, addresses && `from ${addresses.join(", ")}`];
  return h("span", {}, suspended && badge("open", "suspended"), suspended && ` for ${suspended}. `, limits.filter(Boolean).join("; "));
}

/**
 * @param {Grant[]} tokens
 * @param {Budget[]} budgets
 */
function sharesTable(tokens, budgets) {
  const rows = budgets.flatMap(({ dataset, period, holders }) => {
    /** @type {Map<string, string>} */
    const allowed = new Map();
    // Whoever has several tokens can use the one that allows most, so that one comes last.
    const analysts = tokens
      .filter(({ role, datasets }) => role === "analyst" && (datasets?.includes(dataset) ?? true))
      .sort((a, b) => (a.share ?? 1) - (b.share ?? 1));
    for (const { name, share } of analysts) allowed.set(name, share ? percent(share) : "whatever is free");
    const holdings = period?.holders ?? holders;
    for (const { owner } of holdings) {
      if (owner?.startsWith("user:") && !allowed.has(owner)) allowed.set(owner, "as their group says");
    }
    return [...allowed].map(([name, limit]) => {
      const { spent, reserved } = heldBy(holdings, name);
      return [name, dataset, period ? "this period" : "its lifetime", limit, percent(spent), percent(reserved)];
    });
  });
  if (rows.length === 0) return h("p", { class: "muted" }, "No analyst has a token, and no user holds any budget.");
  const caption = "To change a share, make a token with the same name and revoke the old one. What was spent still counts.";
  return table(caption, ["Analyst", "Dataset", "Budget for", "May use", "Spent", "Reserved"], rows, 3);
}
