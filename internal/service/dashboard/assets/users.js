// Those who have signed in through the organisation's provider.
import { call, request } from "./api.js";
import { confirmed } from "./confirm.js";
import { badge, h, table } from "./dom.js";
import { Attempts, inLocalTime, localMoment, section } from "./parts.js";

export async function usersSection() {
  const attempts = new Attempts();
  const list = h("div");

  /** @param {User} user */
  function line({ name, first_seen: firstSeen, sessions, suspended }) {
    const path = `users/${encodeURIComponent(name)}`;
    const label = name.split(":")[1]; // of user:LABEL:DIGEST
    const signOut = async () => {
      if (!await confirmed(`Sign ${label} out everywhere?`, "End their sessions", "They can sign in again, unless the provider refuses them.")) return;
      await request(`DELETE ${path}/sessions`);
      await refresh();
    };
    const resume = () => request(`POST ${path}/resume`).then(refresh);
    return [
      h("span", { title: name }, label, " ", suspended && badge("open", "suspended"), suspended && ` for ${suspended}`),
      localMoment(firstSeen),
      String(sessions),
      h("span", {},
        suspended && h("button", { click: attempts.of(resume) }, "Resume"),
        " ",
        h("button", { class: "danger", click: attempts.of(signOut) }, "End sessions")),
    ];
  }

  async function refresh() {
    /** @type {{users: User[]}} */
    const { users } = await call("GET users");
    list.replaceChildren(users.length === 0
      ? h("p", { class: "muted" }, "Nobody has signed in through a provider.")
      : table(`Their roles and shares come from their groups, in the configuration. ${inLocalTime}`, ["User", "First seen", "Sessions", "Action"], users.map(line), 2));
  }

  await refresh();
  return section("Users who have signed in", list, attempts.element);
}
