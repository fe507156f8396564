// A field that finds an item by its title or id, as an ARIA combobox.

import { findItem, search, whyUnlisted } from "./catalogue.js";
import { fill, html } from "./dom.js";
import { badge, fullName, titleOf, traitsOf } from "./widgets.js";

const { bdi, div, input, label, li, span, ul } = html;

const SUGGESTIONS = 6;
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

let pickers = 0;

/**
 * Calls `onChoice` with an item, or with null once the field is emptied. A text that is left in the field counts if it
 * is an id, or the title of just one item. Otherwise it stays, and the element `isUnresolved()` once it has `settled()`,
 * unless `standIn(text)` gives an item for it.
 */
export function picker(name, chosen, onChoice, standIn) {
  const id = `picker-${++pickers}`;
  // A press on the list must not blur the field, which would close it before the click.
  const list = ul({ id, role: "listbox", "aria-label": name, onmousedown: (event) => event.preventDefault() });
  const field = input({
    role: "combobox",
    "aria-controls": id,
    "aria-autocomplete": "list",
    autocomplete: "off",
    maxlength: 256,
    placeholder: "Title or id",
    oninput: () => (searching = suggest(field.value)),
    onfocus: () => field.select(),
    onblur: () => isChoosing || (settling = resolve()),
    onkeydown,
  });
  // A long title pushes the size out of the field, so it is shown again at the field's end.
  const traits = span({ class: "traits", "aria-hidden": "true" });
  let found, active, searching, settling, isChoosing;
  const isUnresolved = () => field.value.trim() !== (chosen ? fullName(chosen) : "").trim();

  async function suggest(text) {
    if (!text.trim()) return draw([], 0);
    const { items = [], message = "No item matches." } = await search(text, SUGGESTIONS).catch((error) => error);
    if (text === field.value && (isChoosing || document.activeElement === field)) draw(items, 0, message);
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") settle(chosen);
    if (event.key === "Enter" || event.key === "Tab") settling = chooseActive();
    if (event.key in STEPS && found.length) {
      event.preventDefault();
      draw(found, (active + STEPS[event.key] + found.length) % found.length);
    }
  }

  // The key may come before the suggestions do, and after Tab the field has lost its focus by then.
  async function chooseActive() {
    isChoosing = true;
    await searching;
    isChoosing = false;
    if (found.length && field.isConnected) choose(found[active]);
    else await resolve();
  }

  async function resolve() {
    const typed = field.value;
    if (document.activeElement !== field) draw([], 0);
    if (!isUnresolved()) return;
    if (!typed.trim()) return choose(null);
    const item = (await findExactly(typed.trim()).catch(() => null)) ?? standIn?.(typed.trim());
    if (item && typed === field.value) choose(item);
  }

  function choose(item) {
    settle(item);
    onChoice(item);
  }

  function settle(item) {
    chosen = item;
    field.value = item ? fullName(item) : "";
    field.title = field.value;
    fill(traits, item && traitsOf(item).length > 0 && badge(traitsOf(item).join(", ")));
    draw([], 0);
  }

  function draw(items, place, apology) {
    [found, active] = [items, place];
    const option = (item, n) =>
      li(
        { id: `${id}-${n}`, role: "option", "aria-selected": `${n === active}`, onclick: () => choose(item) },
        bdi(titleOf(item)),
        item.title && span({ class: "muted" }, [...traitsOf(item), item.item_id].join(", ")),
        whyUnlisted(item) && badge(whyUnlisted(item), "warn"),
      );
    fill(list, found.length ? found.map(option) : apology && li({ class: "muted" }, apology));
    list.hidden = !list.children.length;
    field.ariaExpanded = !list.hidden;
    field.setAttribute("aria-activedescendant", found.length ? `${id}-${active}` : "");
  }

  settle(chosen);
  const element = div({ class: "picker" }, label(name, field), traits, list);
  return Object.assign(element, { isUnresolved, settled: () => settling });
}

async function findExactly(text) {
  const [byId, { items }] = await Promise.all([findItem(text), search(text, SUGGESTIONS)]);
  const titled = items.filter(({ title }) => title?.localeCompare(text, "en", { sensitivity: "base" }) === 0);
  return byId ?? (titled.length === 1 ? titled[0] : null);
}
