// A part of the page that loads its own data, so that one failure leaves the others standing.

import { ApiError } from "./api.js";
import { fill, html } from "./dom.js";
import { notice } from "./widgets.js";

const RETRY_SECONDS = 2;

/**
 * An element that shows `render(await load())`, and has a `refresh()` to do so again. It retries while the service
 * is unavailable, and reloads after `pause(data)` seconds if that is a number, for as long as it is on the page.
 */
export function live(load, render, pause = () => null) {
  const element = html.div({ class: "live", "aria-busy": true });
  let shown, timer;
  let turns = 0;

  async function refresh() {
    clearTimeout(timer);
    const turn = ++turns;
    const { data, error } = await load().then(
      (data) => ({ data }),
      (error) => ({ error }),
    );
    if (turn !== turns) return;
    if (error) {
      const passing = error.status >= 502;
      show(error.message, () => notice(passing ? "warn" : "bad", error.message, passing && " Trying again…"));
      if (passing) later(RETRY_SECONDS);
      if (!(error instanceof ApiError)) throw error;
    } else {
      show(JSON.stringify(data), () => render(data));
      later(pause(data));
    }
  }

  // Redrawing loses a selection, so it waits for a change. Focus returns to the element with the same id.
  function show(state, content) {
    if (state === shown) return;
    shown = state;
    const focused = element.contains(document.activeElement) && document.activeElement.id;
    fill(element, content());
    element.ariaBusy = null;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  function later(seconds) {
    // A hidden tab gets no frames, and so makes no requests.
    if (seconds)
      timer = setTimeout(() => requestAnimationFrame(() => element.isConnected && refresh()), seconds * 1000);
  }

  refresh();
  return Object.assign(element, { refresh });
}
