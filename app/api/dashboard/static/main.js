// Shows the page that the address names, such as #users?id=ana.

import { itemPage } from "./pages/item.js";
import { itemsPage } from "./pages/items.js";
import { modelsPage } from "./pages/models.js";
import { overviewPage } from "./pages/overview.js";
import { userPage } from "./pages/user.js";
import { usersPage } from "./pages/users.js";

const PAGES = new Map([
  ["#overview", overviewPage],
  ["#models", modelsPage],
  ["#users", (id) => (id ? userPage(id) : usersPage())],
  ["#items", (id) => (id ? itemPage(id) : itemsPage())],
]);

const main = document.querySelector("main");

function show() {
  const [named, query] = location.hash.split("?");
  const name = PAGES.has(named) ? named : "#overview";
  const id = new URLSearchParams(query).get("id");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === name ? "page" : null;
    if (link.ariaCurrent) document.title = [id, link.text, "Rather"].filter(Boolean).join(" · ");
  }
  main.replaceChildren(...PAGES.get(name)(id));
}

show();
addEventListener("hashchange", () => {
  show();
  // As after a page load, a keyboard or a screen reader starts from the top.
  main.querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
});
