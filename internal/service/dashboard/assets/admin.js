// The pages for admins, under one row of tabs.
import { alertsTab } from "./alerts.js";
import { auditTab } from "./audit.js";
import { h } from "./dom.js";
import { erasureTab } from "./erasure.js";
import { tabs } from "./parts.js";
import { reportTab } from "./report.js";
import { spendingTab } from "./spending.js";
import { tokensTab } from "./tokens.js";

/** @type {Record<string, {words: string, partsOf: (page: Page) => Promise<import("./dom.js").Child[]>}>} */
const all = {
  access: { words: "Access", partsOf: tokensTab },
  alerts: { words: "Alerts", partsOf: alertsTab },
  audit: { words: "Audit log", partsOf: auditTab },
  erasure: { words: "Erasure", partsOf: erasureTab },
  spending: { words: "Spending", partsOf: spendingTab },
  report: { words: "Privacy report", partsOf: reportTab },
};

/**
 * @param {Page} page
 * @param {string} name of a tab
 */
export async function adminPage(page, name) {
  const current = Object.hasOwn(all, name) ? name : "access";
  const links = Object.entries(all).map(([tab, { words }]) => [`#/admin/${tab}`, words]);
  const parts = await all[current].partsOf(page);
  if (page.signal.aborted) return;
  document.title = `${all[current].words} · Noisefloor`;
  page.main.append(h("div", { class: "stack admin" }, tabs("Admin pages", links, `#/admin/${current}`), parts));
}
