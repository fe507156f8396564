// Choosing a user to look at.

import { address, currentParameters, go } from "../shared/address.js";
import { get } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { live } from "../shared/live.js";
import { heading, nothing, panel } from "../shared/widgets.js";
import { openUsers } from "../panels/opening.js";

const { a, bdi, button, form, input, li, ul } = html;

export function usersPage() {
  const link = (id) => li(a({ href: address("users", { id }) }, bdi(id)));
  const recent = live(
    () => get("users", { limit: 48 }),
    ({ users }) => (users.length ? ul({ class: "chips" }, users.map(link)) : nothing("No user has an event yet.")),
  );
  return [
    heading("Users", "See what anyone is offered, and why.", userLookup()),
    panel("Recently active", null, recent),
    openUsers(),
  ];
}

export function userLookup() {
  const field = input({
    value: currentParameters().id,
    "aria-label": "User id",
    placeholder: "User id",
    autocapitalize: "off",
    required: true,
  });
  field.onfocus = () => field.select();
  const onsubmit = (event) => {
    event.preventDefault();
    // Looking up the user on screen keeps the choices made on their page.
    go(field.value === currentParameters().id ? location.hash : address("users", { id: field.value }));
  };
  return form({ class: "tools", role: "search", onsubmit }, field, button("Look up"));
}
