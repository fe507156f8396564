// The list that unsaved options would give, for any user, product and date, and why a product is not in it.

import { currentParameters } from "../shared/address.js";
import { call, isId } from "../shared/api.js";
import { readItem } from "../shared/catalogue.js";
import { fill, html } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { live } from "../shared/live.js";
import { complaintsIn, nameOf } from "../shared/marks.js";
import { picture, pictureHint } from "../shared/pictures.js";
import { badge, fullLink, itemLine, nothing, panel, remark, staleNotice, titleOf } from "../shared/widgets.js";
import { blockSwitch } from "./blocking.js";
import { inPagesWords } from "./api-words.js";
import { pinWarnings } from "./lost-pins.js";
import { closedNotice } from "./opening.js";
import { keyOfParts, partsLine } from "./parts.js";
import { subject, subjectFields } from "./subject.js";

const { aside, bdi, button, div, input, label, li, ol, p, span } = html;

const TYPING_PAUSE_SECONDS = 0.25;

/**
 * An element that stays in view beside `form`. It has a `refreshSoon()` for when that has changed, and a `shortcut` to
 * put before it. `request()` gives the placement and the options to preview. `chooser` is a control above the others.
 */
export function preview(form, request, chooser) {
  const glimpse = span({ class: "glimpse muted" });
  const list = live(load, render);
  const blocking = blockSwitch(list.refresh);
  let timer, answered;

  async function load() {
    const { user, why } = currentParameters();
    const unfinished = complaintsIn(form).map(({ field, sentence }) => `“${nameOf(field)}” is left out. ${sentence}`);
    const asked = { ...request(), ...subject(), why };
    if (user && !isId(user)) return { items: [], warnings: ["No user can have this id."], unfinished };
    const [reply, sought] = await Promise.all([call("POST", "previews", asked).catch(asWarning), why && readItem(why)]);
    return { ...reply, user, sought, unfinished, lostPins: await pinWarnings(asked, reply) };
  }

  function render(reply) {
    const warnings = warningsOf(reply);
    const rows = reply.items.map(row);
    const answerText = inPagesWords(reply.why?.text ?? "");
    const first = [reply.withheld && "A stranger's: ", reply.items.map(titleOf).join(", ") || "Empty"];
    fill(glimpse, warnings.length > 0 && badge(count(warnings.length, "warning"), "warn"), " ", first);
    // On a phone, the answer to a new question would lie below the edge of the screen.
    if (reply.why?.item_id !== answered) {
      requestAnimationFrame(() => list.querySelector(".answer")?.scrollIntoView({ block: "nearest" }));
    }
    answered = reply.why?.item_id;
    scores.hidden = !reply.items.some((item) => item.parts);
    return [
      reply.withheld && closedNotice(reply.user, "this is a stranger's list"),
      reply.why && answer(reply, blocking),
      staleNotice(reply),
      warnings.filter((warning) => !answerText.includes(warning)).map((warning) => remark("warn", warning)),
      reply.experiment && !request().variant && variantNote(reply),
      rows.length ? ol({ class: "rows ranked" }, rows) : nothing("Nothing to list."),
      pictureHint(reply.items),
      keyOfParts(reply.items),
    ];
  }

  function refreshSoon() {
    clearTimeout(timer);
    list.ariaBusy = true;
    timer = setTimeout(list.refresh, TYPING_PAUSE_SECONDS * 1000);
  }

  // On a phone it is a drawer at the foot of the screen.
  const onclick = () => (handle.ariaExpanded = handle.ariaExpanded !== "true");
  const isAsked = Boolean(currentParameters().why);
  const handle = button({ class: "handle", "aria-expanded": `${isAsked}`, onclick }, "Preview", glimpse);
  form.addEventListener("focusin", () => (handle.ariaExpanded = false));
  const scores = label({ class: "toggle scores" }, input({ type: "checkbox" }), "Show the parts of each score");
  const about = "Of the form as it stands, saved or not.";
  const content = panel("Preview", about, chooser, subjectFields(refreshSoon), list, scores);
  function enter() {
    handle.ariaExpanded = true;
    content.querySelector("select, input").focus();
  }
  const shortcut = button({ class: "skip", onclick: enter }, "Skip to the preview");
  return Object.assign(aside({ class: "preview" }, handle, content), { refreshSoon, shortcut });
}

function asWarning(error) {
  if (error.status !== 422) throw error;
  return { items: [], warnings: [error.message] };
}

function warningsOf({ warnings, user_known, unfinished, lostPins = [] }) {
  return [
    ...new Set(unfinished),
    user_known === false && "This user is unknown, so this is a stranger's list. Check the id.",
    ...warnings.map(inPagesWords),
    ...lostPins,
  ].filter(Boolean);
}

function answer({ why, sought }, blocking) {
  const name = sought ? fullLink(sought) : bdi(why.item_id);
  const tone = why.code === "listed" ? "good" : "";
  return div(
    { class: `notice answer ${tone}`, role: "status" },
    p(name, ": ", inPagesWords(why.text)),
    sought && blocking(sought),
  );
}

function variantNote({ experiment, variant, items, withheld }) {
  const sentence = variant
    ? `In the experiment “${experiment}”, this user gets “${variant}”${items.length ? ", which is what you see" : ""}.`
    : `This is the list outside the experiment “${experiment}”. Give ${withheld ? "an open" : "a"} user to see their variant.`;
  return remark("", sentence);
}

function row(item) {
  const reasons = div({ class: "reasons muted" }, p(item.reason.text), partsLine(item));
  return li(picture(item), div({ class: "grows" }, itemLine(item), reasons), span({ class: "muted id" }, item.item_id));
}
