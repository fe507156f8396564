// Opening users to the merchandiser's key, and what that key is told about the others.

import { actions } from "../shared/actions.js";
import { address } from "../shared/address.js";
import { find, get, path } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { dayAndTime } from "../shared/format.js";
import { live } from "../shared/live.js";
import { session } from "../shared/session.js";
import { notice, nothing, panel } from "../shared/widgets.js";

const { a, bdi, div, li, p, ul } = html;

const TITLE = "The merchandiser's access";
const ABOUT =
  "Their key previews a user's shelves only while that user is open, and so learns what the user has chosen.";
const NOT_YET =
  "Only a known user can be opened. For a new test account, first view or buy something with it in the shop.";
const NOBODY = "Nobody is open. Look up a user to open them.";

/** On a user's page. */
export function opening(id) {
  const route = path`open-users/${id}`;
  const { button, refusal } = actions(() => state.refresh());

  async function load() {
    const [known, { users }] = await Promise.all([find(path`users/${id}`), get("open-users")]);
    return { isKnown: Boolean(known), user: users.find(({ user_id }) => user_id === id) };
  }

  function render({ isKnown, user }) {
    if (!isKnown) return p(NOT_YET);
    return [
      p({ role: "status" }, user ? `Open ${extent(user)}.` : "Closed."),
      div(
        { class: "action" },
        button(user ? "Close" : "Open for a week", user ? "DELETE" : "PUT", route, { id: "opening" }),
        user?.until !== null && button("Keep open as a test account", "PUT", route, {}, () => ({ days: null })),
      ),
    ];
  }

  const state = session.has_merchandiser_key && live(load, render);
  return state && panel(TITLE, ABOUT, state, refusal);
}

export function openUsers() {
  const link = (user) => a({ href: address("users", { id: user.user_id }) }, bdi(user.user_id));
  const row = (user) => li(link(user), p({ class: "muted" }, extent(user)));
  const render = ({ users }) => (users.length ? ul({ class: "rows" }, users.map(row)) : nothing(NOBODY));
  const load = () => get("open-users");
  return session.has_merchandiser_key && panel(TITLE, ABOUT, live(load, render));
}

/** `shown` is what stands in for the user's own, such as "this is a stranger's list". */
export function closedNotice(id, shown) {
  const link = a({ href: address("users", { id }) }, "the link to their page");
  return notice(
    "warn",
    `This user is not open to your key, so ${shown}. To have them opened, send an admin `,
    link,
    ".",
  );
}

function extent({ until }) {
  return until ? `until ${dayAndTime(until)}` : "as a test account";
}
