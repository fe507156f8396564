// The form that starts an experiment on a placement, beside a preview of each variant.

import { address, go } from "../shared/address.js";
import { call, find, get, isId, path } from "../shared/api.js";
import { confirmed } from "../shared/dialog.js";
import { fill, html } from "../shared/dom.js";
import { checked, group, percentage, required, several, text } from "../shared/fields.js";
import { submitter } from "../shared/form.js";
import { onTheClock, roundPercent } from "../shared/format.js";
import { releaseWork } from "../shared/leaving.js";
import { live } from "../shared/live.js";
import { heading, notice, panel, remark, sentences } from "../shared/widgets.js";
import { inPagesWords } from "../panels/api-words.js";
import { describeOptions, describeShelf, readTitles } from "../panels/option-words.js";
import { optionsForm, readKnown } from "../panels/options-form.js";
import { preview } from "../panels/preview.js";
import { subject } from "../panels/subject.js";
import { experimentLink, runningOn } from "../panels/running.js";

const { b, bdi, div, label, option, p, select, span } = html;

const CONTROL = "current";
const MOST_OTHERS = 4;
const HINT =
  "What you leave blank stays as the placement has it. Pins, boosts and conditions add to its own." +
  " “Only these categories” takes the place of its own.";

export function newExperimentPage(name) {
  const title = [span({ class: "kind" }, "New experiment on "), bdi(name)];
  async function load() {
    const placement = isId(name) && (await find(path`placements/${name}`));
    const [{ experiments }, known] = await Promise.all([get("experiments"), readKnown(placement?.options)]);
    return { placement, known, running: runningOn(name, experiments), taken: experiments.map((one) => one.name) };
  }
  function render({ placement, running, ...rest }) {
    if (!placement) return notice("warn", "No placement has this name.");
    if (running)
      return notice("warn", "A placement has one experiment at a time. First end ", experimentLink(running), ".");
    return editor({ placement, ...rest });
  }
  return [
    heading(title, "Each user stays in one variant. Once it has started, its variants cannot change."),
    live(load, render),
  ];
}

function editor({ placement, known, taken }) {
  const name = checked(
    nameField("Name", `${placement.name}-${onTheClock(new Date()).slice(0, 10)}`),
    (typed) => taken.includes(typed) && "An earlier experiment has this name. Choose another.",
  );
  const others = variantsField(known);
  const share = p();
  const own = sentences(describeShelf(placement.options, known.titles));
  const form = group(
    { name, variants: others },
    div({ class: "stack" }, panel("Experiment", null, name, share, own), others),
  );
  // The API counts the control among the variants.
  const { fieldAt } = others;
  others.fieldAt = (n) => fieldAt(n - 1);

  const variants = () => [{ name: CONTROL, share: controlShare(others) }, ...others.entries().map((one) => one.read())];
  const chooser = select({ onchange: () => shown.refreshSoon() });
  const request = () => previewOf(placement, variants(), chooser.selectedIndex);
  const start = submitter(form, "Start", send, noteChange);

  async function send({ name }) {
    if (!(await confirmed(await planStart(placement, variants())))) return false;
    await call("PUT", path`experiments/${name}`, { placement: placement.name, variants: variants() });
    releaseWork();
    go(address("experiments", { id: name }));
    return true;
  }

  function noteChange() {
    const left = controlShare(others);
    fill(
      share,
      `The control, “${CONTROL}”, goes to ${left > 0 ? `${roundPercent(left)} of users` : "nobody"}. It is the placement as it is:`,
    );
    const chosen = Math.min(Math.abs(chooser.selectedIndex), others.entries().length);
    fill(
      chooser,
      variants().map((one, n) => option({ selected: n === chosen }, one.name ?? `Variant ${n}`)),
    );
  }

  // The preview follows the variant that is being edited.
  form.addEventListener("input", ({ target }) => {
    const edited = others.entries().findIndex((one) => one.contains(target));
    if (edited >= 0) chooser.selectedIndex = edited + 1;
    shown.refreshSoon();
  });
  noteChange();
  const shown = preview(form, request, label("Variant to preview", chooser));
  const bar = div({ class: "action saving" }, start.button, shown.shortcut, start.refusal);
  return div({ class: "editor" }, div({ class: "stack" }, bar, form), shown);
}

function variantsField(known) {
  function variant(given = { share: 0.2 }) {
    const isTaken = (typed) =>
      typed === CONTROL ||
      all.entries().some((one) => one.fieldAt("name") !== name && one.fieldAt("name").read() === typed);
    const name = checked(
      nameField("Variant's name", given.name),
      (typed) => isTaken(typed) && "Another variant has this name.",
    );
    const share = required(percentage("Share of users, in %", given.share, { min: 0.1, max: 99.9 }), "Give its share.");
    const options = optionsForm({}, known, true);
    return group({ name, share, options }, div({ class: "panel" }, div({ class: "fields" }, name, share), options));
  }

  const all = several("Variants", HINT, "variant", [{ name: "new", share: 0.5 }], variant);
  return checked(all, () => {
    if (!all.entries().length) return "Add a variant to compare with the control.";
    if (all.entries().length > MOST_OTHERS) return `There may be up to ${MOST_OTHERS} variants beside the control.`;
    return controlShare(all) < 0.001 && "Lower these shares, so that some users are left for the control.";
  });
}

function nameField(label, value) {
  return checked(text(label, value), (typed) => !isId(typed ?? "") && "Give it a name of up to 256 characters.");
}

function controlShare(others) {
  const taken = others.entries().reduce((sum, one) => sum + (one.read().share ?? 0), 0);
  return Number((1 - taken).toFixed(6));
}

function previewOf(placement, variants, shown) {
  const all = variants.map(({ name, options }, n) => ({ name: name ?? `Variant ${n}`, options }));
  return {
    placement: placement.name,
    variant: all[shown],
    other_variants: all.toSpliced(shown, 1).slice(0, MOST_OTHERS),
  };
}

async function planStart(placement, variants) {
  const titles = await readTitles(...variants.map((one) => one.options));
  const warnings = await readWarnings(placement, variants);
  const describe = ({ name, share, options = {} }, n) => [
    p(
      b(bdi(name)),
      `, for ${roundPercent(share)} of users. `,
      describeOptions(options, titles).join(" ") || "The placement as it is.",
    ),
    warnings[n].map((warning) => remark("warn", inPagesWords(warning))),
  ];
  return {
    question: "Start this experiment?",
    effect: [variants.map(describe), p("Shoppers get these from their next request, and the variants cannot change.")],
    verb: warnings.flat().length ? "Start anyway" : "Start it",
  };
}

/** For a stranger on no product's page, unless the placement itself lists nothing there. A hold-out is meant to be empty. */
async function readWarnings(placement, variants) {
  const read = (n, about) => call("POST", "previews", { ...previewOf(placement, variants, n), ...about });
  const control = await read(0);
  const [about, inherited] = control.items.length ? [{}, control.warnings] : [subject(), []];
  const isOwn = (warning) => !inherited.includes(warning);
  return Promise.all(
    variants.map(async ({ options }, n) => (n && !options.hidden ? (await read(n, about)).warnings.filter(isOwn) : [])),
  );
}
