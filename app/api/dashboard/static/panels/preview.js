// The list that some options would give, for any user or item, and the request that a shop sends for it.

import { currentParameters, remember } from "../shared/address.js";
import { call, get } from "../shared/api.js";
import { findItem } from "../shared/catalogue.js";
import { fill, html } from "../shared/dom.js";
import { live } from "../shared/live.js";
import { picker } from "../shared/picker.js";
import { picture, pictureHint } from "../shared/pictures.js";
import { itemLine, nothing, notice, panel, staleNotice } from "../shared/widgets.js";
import { keyOfParts, partsLine } from "./parts.js";

const { button, div, input, label, li, ol, p, pre } = html;

const TYPING_PAUSE_SECONDS = 0.25;
const EMPTY = "Nothing to list. Try a user or an item, fewer filters, or something to fill the places that are left.";

/** An element with a `refreshSoon()`, for when `options()` have changed. */
export function preview(name, options) {
  const subject = () => ({ user_id: currentParameters().user, item_id: currentParameters().item });
  const load = async () => {
    const asked = { ...options(), ...subject(), explain: true, details: true, track: false };
    const [list, access] = await Promise.all([call("POST", "recommendations", asked), get("dashboard/access.json")]);
    return { ...list, imageHosts: access.image_hosts };
  };
  const [list, request] = [live(load, render), copyable(() => curl({ placement: name, ...subject() }))];
  let timer;

  function refreshSoon() {
    clearTimeout(timer);
    list.ariaBusy = true;
    timer = setTimeout(list.refresh, TYPING_PAUSE_SECONDS * 1000);
  }

  function choose(changes) {
    remember(changes);
    request.refresh();
    refreshSoon();
  }

  const oninput = ({ target }) => choose({ user: target.value });
  const user = label("For the user", input({ value: subject().user_id, placeholder: "A stranger", oninput }));
  const itemPicker = (item) => picker("About the item", item, ({ item_id }) => choose({ item: item_id }));
  const onclick = () => {
    choose({ user: null, item: null });
    user.control.value = "";
    fill(item, itemPicker(null));
  };
  const item = live(async () => (subject().item_id ? findItem(subject().item_id) : null), itemPicker);
  const element = div(
    { class: "stack" },
    panel(
      "Preview",
      "Of the form as it stands, saved or not.",
      div({ class: "subject" }, user, item, button({ onclick }, "Clear")),
      list,
    ),
    panel("Request", "What your shop's server sends, once this is saved.", request),
  );
  return Object.assign(element, { refreshSoon });
}

function render(list) {
  const row = (item) =>
    li(
      picture(item, list.imageHosts),
      div({ class: "grows" }, itemLine(item), div({ class: "reasons muted" }, p(item.reason.text), partsLine(item))),
    );
  return [
    staleNotice(list),
    list.warnings?.map((warning) => notice("warn", warning)),
    list.items.length ? ol({ class: "rows ranked" }, list.items.map(row)) : nothing(EMPTY),
    pictureHint(list.items, list.imageHosts),
    keyOfParts(list.items),
  ];
}

function curl(body) {
  const quoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;
  return [
    `curl ${quoted(new URL("recommendations", location).href)}`,
    `-H "Authorization: Bearer $RATHER_API_KEY"`,
    `--json ${quoted(JSON.stringify(body))}`,
  ].join(" \\\n  ");
}

function copyable(text) {
  const [block, state] = [pre(), p({ class: "muted", role: "status" })];

  // A page that is served over plain HTTP has no clipboard.
  async function onclick() {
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

  refresh();
  const controls = div({ class: "action" }, button({ onclick }, "Copy"), state);
  return Object.assign(div({ class: "stack" }, block, controls), { refresh });
}
