// The form that starts an experiment on a placement.

import { actions } from "../shared/actions.js";
import { address, go } from "../shared/address.js";
import { find, isId, path } from "../shared/api.js";
import { fill, html } from "../shared/dom.js";
import { field, group, number, several, text } from "../shared/fields.js";
import { exactPercent } from "../shared/format.js";
import { STRATEGIES } from "../shared/glossary.js";
import { live } from "../shared/live.js";
import { heading, notice, panel } from "../shared/widgets.js";
import { optionFields, readKnown } from "../panels/placement-form.js";

const { bdi, details, div, p, span, summary } = html;

const CONTROL = "current";
const HINT = "What you leave blank stays as the placement has it. Boosts, pins and filters add to its own.";

export function newExperimentPage(placement) {
  const title = [span({ class: "kind" }, "New experiment on "), bdi(placement)];
  const load = () => Promise.all([isId(placement) && find(path`placements/${placement}`), readKnown()]);
  const render = ([stored, known]) => (stored ? form(stored, known) : notice("warn", "No placement has this name."));
  return [
    heading(title, "Each user stays in one variant. Once it has started, its variants cannot change."),
    live(load, render),
  ];
}

function form(placement, known) {
  const name = text("Name", `${placement.name}-${new Date().toISOString().slice(0, 10)}`);
  const others = several("Variants", HINT, "variant", [{ name: "new", share: 50 }], (given) => variant(given, known));
  const controlShare = () => 1 - (others.read() ?? []).reduce((sum, one) => sum + (one.share || 0), 0);
  const body = () => ({
    placement: placement.name,
    variants: [{ name: CONTROL, share: Number(controlShare().toFixed(6)) }, ...(others.read() ?? [])],
  });

  const control = p();
  function describeControl() {
    const shows = STRATEGIES[placement.options.strategy ?? "personalized"];
    const share = controlShare() > 0 ? `${exactPercent(controlShare())} of users` : "nobody, so lower the other shares";
    fill(control, `The control, “${CONTROL}”, is the placement as it is (${shows}). It goes to ${share}.`);
  }

  const start = actions((hasWorked) => hasWorked && go(address("experiments", { id: name.read() })));
  const route = () => (isId(name.read() ?? "") ? path`experiments/${name.read()}` : null);
  describeControl();
  return div(
    { class: "stack", oninput: describeControl },
    panel("Experiment", null, name, control, others),
    div({ class: "action" }, start.button("Start", "PUT", route, { class: "primary" }, body), start.refusal),
  );
}

function variant(given = { share: 20 }, known) {
  const { shelf, rules, filters } = optionFields({}, known, true);
  const { strategy, hidden, k, ...rarer } = shelf;
  const name = text("Variant's name", given.name);
  const share = number("Share of users, in %", given.share, { min: 0.1, max: 99.9, step: "any" });
  const [usual, more] = [group({ strategy, hidden, k }), group({ ...rarer, ...rules, ...filters })];
  const element = div({ class: "stack" }, group({ name, share }), usual, details(summary("More options"), more));
  return field(element, () => ({
    name: name.read(),
    share: share.read() / 100,
    options: { ...usual.read(), ...more.read() },
  }));
}
