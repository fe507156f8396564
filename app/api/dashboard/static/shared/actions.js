// Buttons that change something on the service.

import { call } from "./api.js";
import { fill, html } from "./dom.js";
import { notice } from "./widgets.js";

const REFUSAL_SECONDS = 10;
const NO_NAME = "Give it a name of up to 256 characters.";

/**
 * A group of buttons, of which one acts at a time and then calls `refresh(hasWorked)`. Put `refusal` beside them: it
 * says for a while what went wrong. A route that holds a typed name is a function, which gives null for a bad one.
 */
export function actions(refresh) {
  const refusal = html.div({ class: "refusal", hidden: true });
  let isActing, timer;

  async function act(button, method, route, body) {
    if (isActing || button.ariaDisabled) return;
    isActing = button.ariaDisabled = true;
    const target = route.call ? route() : route;
    const sentence = target ? await call(method, target, body?.()).then(() => null, describe) : NO_NAME;
    showRefusal(sentence);
    await refresh(!sentence);
    isActing = button.ariaDisabled = null;
  }

  function showRefusal(sentence) {
    clearTimeout(timer);
    fill(refusal, sentence && notice("bad", sentence)).hidden = !sentence;
    if (sentence) timer = setTimeout(showRefusal, REFUSAL_SECONDS * 1000);
  }

  const button = (label, method, route, attributes, body) =>
    html.button({ ...attributes, onclick: (event) => act(event.currentTarget, method, route, body) }, label);
  return { button, refusal };
}

function describe(error) {
  // A write that got no answer may still have been committed.
  return `That ${error.isPassing ? "may not have worked" : "did not work"}. ${error.message}`;
}
