// A part of the page that loads its own data, so that one failure leaves the others standing.

import { ApiError } from "./api.js";
import { fill, html } from "./dom.js";
import { notice } from "./widgets.js";

const RETRY_SECONDS = 2;

/**
 * An element that shows `render(await load())`, and has a `refresh()` to do so again. For as long as it is on the
 * page, it retries after a passing error or a stale reply, and reloads after `pause(data)` seconds if that is a number.
 */
export function live(load, render, pause = () => null) {
  const element = html.div({ class: "live" });
  const content = steady(render);
  const apology = steady((message, isPassing) =>
    notice(isPassing ? "warn" : "bad", message, isPassing && " Trying again…"),
  );
  let timer;
  let turns = 0;

  function refresh() {
    element.ariaBusy = true;
    return update();
  }

  async function update() {
    clearTimeout(timer);
    const turn = ++turns;
    const { data, error } = await load().then(
      (data) => ({ data }),
      (error) => ({ error }),
    );
    if (turn !== turns) return;
    show(() => (error ? apology(error.message, error.isPassing) : content(data)));
    if (error && !(error instanceof ApiError)) throw error;
    later(error?.isPassing || data?.stale ? RETRY_SECONDS : !error && pause(data));
  }

  // If a redraw removes the focused element, focus goes to the new one with the same id.
  function show(draw) {
    const focused = element.contains(document.activeElement) && document.activeElement.id;
    fill(element, draw());
    element.ariaBusy = null;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  function later(seconds) {
    // A hidden tab gets no frames, and so makes no requests.
    if (seconds) timer = setTimeout(() => requestAnimationFrame(() => element.isConnected && update()), seconds * 1000);
  }

  refresh();
  return Object.assign(element, { refresh });
}

/** Like `render`, but gives the same elements until its arguments change: a redraw would close an open menu. */
export function steady(render) {
  let drawnFor, elements;
  return (...data) => {
    const state = JSON.stringify(data);
    if (state !== drawnFor) [drawnFor, elements] = [state, render(...data)];
    return elements;
  };
}
