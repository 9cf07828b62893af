// Signing in, the top bar, and choosing the page from the address.
import { adminPage } from "./admin.js";
import { answersPage } from "./answers.js";
import { call, endSession, explain, group, Problem, signInStatus, token } from "./api.js";
import { boardsPage } from "./boards.js";
import { budgetPage } from "./budget.js";
import { fill, h, labelled, select } from "./dom.js";
import { askPage, formPage } from "./form.js";
import { metricsPage } from "./metrics.js";
import { sqlPage } from "./sql.js";
import { switchTheme } from "./theme.js";
import { wallPage, wasWall } from "./wall.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const bar = /** @type {HTMLElement} */ (document.getElementById("top"));
const brand = () => h("a", { class: "brand", href: "#/" },
  h("img", { src: "assets/icon.svg", alt: "", width: 24, height: 24 }),
  "Noisefloor");

const analysts = ["analyst", "admin"];

/**
 * A page with roles is only for those. One that is under another has no link of its own in the bar.
 * @type {Record<string, {words: string, show: (page: Page, name: string) => unknown, roles?: string[], under?: string}>}
 */
const pages = {
  boards: { words: "Boards", show: boardsPage },
  metrics: { words: "Metrics", show: metricsPage },
  budget: { words: "Budget", show: budgetPage },
  new: { words: "New metric", show: formPage, roles: analysts },
  ask: { words: "Ask", show: askPage, roles: analysts },
  sql: { words: "SQL", show: sqlPage, roles: analysts, under: "ask" },
  answers: { words: "Past answers", show: answersPage, roles: analysts, under: "ask" },
  admin: { words: "Admin", show: adminPage, roles: ["admin"] },
  wall: { words: "Wall", show: wallPage },
};

/**
 * @param {Grant} me
 * @param {{roles?: string[]}} page
 */
const isFor = (me, { roles }) => roles?.includes(me.role) ?? true;

let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  // A link can carry a token after its #, which no server or proxy sees.
  const [, address, given] = location.hash.match(/^(.*?)(?:[#?&]token=(.*))?$/) ?? [];
  if (given) {
    token.set(new URLSearchParams(`token=${given.replace(/[+&]/g, encodeURIComponent)}`).get("token") ?? ""); // which never throws
    history.replaceState(null, "", address || "#/");
  }
  // A name goes into a route's path, where a browser takes a backslash for a slash: ..\metrics\x would lead to another route.
  const [, wanted, name = ""] = address.split("?")[0].split(/[/\\]/);
  const current = Object.hasOwn(pages, wanted) ? wanted : "metrics";
  try {
    const status = await signInStatus();
    const me = await identify(status);
    if (signal.aborted) return;
    if (typeof me === "string") return signIn(status, me);
    document.title = `${name || pages[current].words} · Noisefloor`;
    document.body.dataset.page = current;
    showBar(me, pages[current].under ?? current);
    main.replaceChildren();
    main.focus({ preventScroll: true });
    if (!isFor(me, pages[current])) return fill(main, h("p", { class: "card empty" }, `This page is not for the role ${me.role}. Ask an admin for access.`));
    await pages[current].show({ main, me, signal }, name);
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Problem && error.status === 401) return route(); // which now finds that they must sign in
    console.warn(error);
    fill(main, h("p", { class: "problem", role: "alert" }, explain(error)));
    setTimeout(() => signal.aborted || route(), 5000); // a wall has nobody to reload it
  }
}

/**
 * Returns who is at the page, or else what to tell them above the form for signing in.
 * @param {SignInStatus} status
 * @returns {Promise<Grant | string>}
 */
async function identify(status) {
  const ended = "Your session has ended. Sign in again.";
  if (!token.get() && status.session !== "live") return status.session ? ended : "";
  try {
    /** @type {Grant} */
    const me = await call("GET whoami");
    return me.role === "ingest" ? "That token can only send events. Ask an admin for a viewer's." : me;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (error.status === 401) return token.get() ? "That token is unknown, expired or revoked." : ended;
    if (error.status !== 403) throw error;
    if (!group.get()) return `${error.message[0].toUpperCase()}${error.message.slice(1)}.`;
    group.set(""); // they may have lost the group that they chose, and still have another
    return identify(status);
  }
}

/**
 * @param {Grant} me
 * @param {string} current
 */
function showBar(me, current) {
  const links = Object.entries(pages)
    .filter(([, page]) => !page.under && isFor(me, page))
    .map(([name, { words }]) => h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, words));
  fill(bar,
    brand(),
    h("nav", { "aria-label": "Pages" }, links),
    h("div", { class: "account" },
      account(me),
      groupMenu(me),
      h("button", { class: "quiet", click: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
      h("button", { class: "quiet", click: signOut }, "Sign out")));
}

/** @param {Grant} me */
function account(me) {
  // A user's name is user:LABEL:DIGEST, of which they know themselves by the label.
  const name = me.group ? me.name.split(":")[1] : me.name;
  return h("span", { title: me.name }, name === me.role ? name : `${name} · ${me.role}`);
}

/** @param {Grant} me */
function groupMenu({ group: current, groups = [] }) {
  if (groups.length < 2) return undefined;
  const menu = select(groups.map((name) => [name]), current, { name: "group", "aria-label": "Act as a member of" });
  menu.addEventListener("change", () => {
    group.set(menu.value);
    route();
  });
  return menu;
}

async function signOut() {
  token.set("");
  group.set("");
  leaving.abort();
  try {
    if ((await signInStatus()).session) await endSession();
    route();
  } catch (error) {
    fill(main, h("p", { class: "problem", role: "alert" }, `You may still be signed in. ${explain(error)} Sign out again.`));
  }
}

/**
 * @param {SignInStatus} status
 * @param {string} why
 */
function signIn({ start, session }, why) {
  const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    route();
  };
  const withProvider = start === undefined ? undefined : h("a", {
    class: "button primary",
    href: `${start}?${new URLSearchParams({ page: location.hash.slice(1) })}`,
    click: () => token.set(""),
  }, "Sign in with your organisation");
  document.body.dataset.page = "sign-in";
  fill(bar, brand());
  main.replaceChildren(h("form", { class: wasWall() ? "card sign-in of-wall" : "card sign-in", submit },
    h("h1", {}, wasWall() ? "This wall has stopped, and needs someone to sign in" : "Sign in"),
    why !== "" && h("p", { class: "problem", role: "alert" }, why),
    withProvider,
    labelled(withProvider ? "Or use a token" : "Token", input, "An admin can make you one. It stays in this tab."),
    withProvider ? h("button", {}, "Use the token") : h("button", { class: "primary" }, "Sign in"),
    // Someone who is suspended, or has lost their groups, still has a session to end.
    session === "live" && h("button", { type: "button", class: "quiet", click: signOut }, "Sign out")));
  (withProvider ?? input).focus();
}

addEventListener("hashchange", route);
route();
