// Shows the page that the address names.

import { currentPage, currentParameters, go } from "./shared/address.js";
import { get } from "./shared/api.js";
import { fill } from "./shared/dom.js";
import { experimentPage } from "./pages/experiment.js";
import { experimentsPage } from "./pages/experiments.js";
import { itemPage } from "./pages/item.js";
import { itemsPage } from "./pages/items.js";
import { modelsPage } from "./pages/models.js";
import { newExperimentPage } from "./pages/new-experiment.js";
import { overviewPage } from "./pages/overview.js";
import { placementPage } from "./pages/placement.js";
import { placementsPage } from "./pages/placements.js";
import { resultsPage } from "./pages/results.js";
import { userPage } from "./pages/user.js";
import { usersPage } from "./pages/users.js";
import { ageTimes, heading } from "./shared/widgets.js";

const PAGES = new Map([
  ["overview", overviewPage],
  ["models", modelsPage],
  ["users", (id) => (id ? userPage(id) : usersPage())],
  ["items", (id) => (id ? itemPage(id) : itemsPage())],
  ["placements", (id) => (id ? placementPage(id) : placementsPage())],
  ["results", resultsPage],
  [
    "experiments",
    (id, { placement }) => (id ? experimentPage(id) : placement ? newExperimentPage(placement) : experimentsPage()),
  ],
]);
const AGEING_SECONDS = 10;

const main = document.querySelector("main");
const links = document.querySelectorAll("nav a");

function show() {
  const [name, { id, ...others }] = [currentPage(), currentParameters()];
  document.title = "Rather";
  for (const link of links) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = [id, link.text, "Rather"].filter(Boolean).join(" · ");
  }
  fill(main, PAGES.get(name)?.(id, others) ?? heading("No such page", "Choose one of those above."));
  scrollTo(0, 0);
  restoreScroll();
}

// The browser would restore it at once, while the page is still too short.
function restoreScroll() {
  if (!history.state) return;
  if (main.querySelector("[aria-busy]")) requestAnimationFrame(restoreScroll);
  else scrollTo(0, history.state.scrollY);
}

history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => target.closest("a") && history.replaceState({ scrollY }, ""), true);
addEventListener("hashchange", () => {
  show();
  // As after a page load, a keyboard or a screen reader starts from the top.
  main.querySelector("h1").focus({ preventScroll: true });
});
for (const link of links) link.addEventListener("click", () => link.hash === location.hash && go(link.hash));
setInterval(ageTimes, AGEING_SECONDS * 1000);
show();
get("dashboard/access.json").then(
  ({ banner }) => (fill(document.getElementById("banner"), banner).hidden = !banner),
  () => {}, // The page itself says that the service is away.
);
