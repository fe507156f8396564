// Shows the page that the address names.

import { address, currentPage, currentParameters, go } from "./shared/address.js";
import { fill } from "./shared/dom.js";
import { mayLeave } from "./shared/leaving.js";
import { live } from "./shared/live.js";
import { isAdmin, openSession, session } from "./shared/session.js";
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
const MERCHANDISERS_PAGES = ["placements", "items", "results", "experiments"];
const AGEING_SECONDS = 10;

const main = document.querySelector("main");
const links = document.querySelectorAll("nav a");

function isOpen(name) {
  return isAdmin() || MERCHANDISERS_PAGES.includes(name);
}

function show() {
  const [name, { id, ...others }] = [currentPage(), currentParameters()];
  document.title = "Rather";
  for (const link of links) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = [id, link.text, "Rather"].filter(Boolean).join(" · ");
  }
  if (!PAGES.has(name)) fill(main, heading("No such page", "Choose one of those above."));
  else if (!isOpen(name))
    fill(
      main,
      heading(
        "This page needs the admin key",
        "Yours opens those above. To ask an admin for help here, send them this page's address.",
      ),
    );
  else fill(main, PAGES.get(name)(id, others));
  scrollTo(0, 0);
  restoreScroll();
}

// The browser would restore it at once, while the page is still too short.
function restoreScroll() {
  if (!history.state) return;
  if (main.querySelector("[aria-busy]")) requestAnimationFrame(restoreScroll);
  else scrollTo(0, history.state.scrollY);
}

async function start() {
  await openSession();
  fill(document.getElementById("banner"), session.banner).hidden = !session.banner;
  for (const link of links) link.hidden = !isOpen(link.hash.slice(1));
  document.getElementById("reference").hidden = !isAdmin();
  if (!location.hash && !isAdmin()) history.replaceState(null, "", address(MERCHANDISERS_PAGES[0]));
  addEventListener("hashchange", (event) => {
    if (!mayLeave(event)) return;
    show();
    // As after a page load, a keyboard or a screen reader starts from the top.
    main.querySelector("h1").focus({ preventScroll: true });
  });
  show();
}

history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => target.closest("a") && history.replaceState({ scrollY }, ""), true);
for (const link of links) link.addEventListener("click", () => link.hash === location.hash && go(link.hash));
setInterval(ageTimes, AGEING_SECONDS * 1000);
// Until the service answers, this says why not, and tries again.
fill(
  main,
  live(start, () => null),
);
