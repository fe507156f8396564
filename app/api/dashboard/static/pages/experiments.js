// Every experiment, and the way to a new one.

import { address, go } from "../shared/address.js";
import { get } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { live } from "../shared/live.js";
import { heading, menu, nothing, panel } from "../shared/widgets.js";
import { RESULTS_SECONDS } from "../panels/earnings.js";
import { experimentRows } from "../panels/experiment-rows.js";

const { a, button, div, p } = html;

export function experimentsPage() {
  const render = ({ experiments }) => (experiments.length ? experimentRows(experiments) : nothing("None yet."));
  const all = live(
    () => get("experiments"),
    render,
    () => RESULTS_SECONDS,
  );
  return [
    heading("Experiments", "Show different users different lists, and learn which earns more."),
    panel(
      "New experiment",
      null,
      live(() => get("placements"), starter),
    ),
    panel("All", null, all),
  ];
}

function starter({ placements }) {
  if (!placements.length)
    return p("An experiment runs on a placement. ", a({ href: "#placements" }, "Make one first."));
  const chosen = menu(
    "Placement",
    placements.map(({ name }) => [name, name]),
    null,
    () => {},
  );
  const onclick = () => go(address("experiments", { placement: chosen.value }));
  return div({ class: "action" }, chosen, button({ onclick }, "Set one up"));
}
