// How a shop asks for a placement: from its server, or with a snippet in its pages.

import { fill, html } from "../shared/dom.js";
import { session } from "../shared/session.js";
import { notice, panel } from "../shared/widgets.js";
import { subject } from "./subject.js";

const { button, details, div, p, pre, summary } = html;

const SNIPPET = "Paste this where the shelf belongs. A page needs the script only once.";
const CLOSED = "Browsers cannot ask yet. Your engineer must name the shop's address in `RATHER_STOREFRONT_ORIGINS`.";

/** A panel with the field `isPublic`, and a `refresh()` for when that or `options()` have changed. */
export function embedding(name, isPublic, options) {
  const snippet = copyable("snippet", () => shelfMarkup(name, options()));
  const request = copyable("request", () => curl(name));
  const forPages = div({ class: "stack" }, !session.has_storefront && notice("warn", CLOSED), p(SNIPPET), snippet);
  const forServers = details({ ontoggle: request.refresh }, summary("The request that a server sends"), request);

  function refresh() {
    forPages.hidden = !isPublic.read();
    snippet.refresh();
  }

  refresh();
  return Object.assign(panel("In your shop", null, isPublic, forPages, forServers), { refresh });
}

function shelfMarkup(name, { strategy, fallback, same, different }) {
  const quoted = (text) => `"${text.replace(/[&"<>{}]/g, (sign) => `&#${sign.charCodeAt(0)};`)}"`;
  const isAboutItem = same || different || [strategy, fallback].some((one) => ["similar", "together"].includes(one));
  const item = isAboutItem ? ' item="PRODUCT-ID"' : "";
  return [
    `<script src=${quoted(new URL("storefront/rather.js", location).href)} async></script>`,
    `<rather-shelf placement=${quoted(name)}${item} style="display:block;min-height:21em"></rather-shelf>`,
  ].join("\n");
}

function curl(placement) {
  const { user_id, item_id, history } = subject();
  const quoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;
  return [
    `curl ${quoted(new URL("recommendations", location).href)}`,
    `-H "Authorization: Bearer $RATHER_API_KEY"`,
    `--json ${quoted(JSON.stringify({ placement, user_id, item_id, history }))}`,
  ].join(" \\\n  ");
}

function copyable(noun, text) {
  const [block, state] = [pre({ tabindex: 0 }), p({ class: "muted", role: "status" })];

  // A page that is served over plain HTTP has no clipboard.
  async function onclick() {
    refresh();
    getSelection().selectAllChildren(block);
    const hasWorked = await navigator.clipboard?.writeText(text()).then(
      () => true,
      () => false,
    );
    fill(state, hasWorked ? "Copied." : "It is selected. Copy it with your keyboard.");
  }

  function refresh() {
    fill(block, text());
    fill(state);
  }

  const controls = div({ class: "action" }, button({ onclick }, `Copy the ${noun}`), state);
  return Object.assign(div({ class: "stack" }, block, controls), { refresh });
}
