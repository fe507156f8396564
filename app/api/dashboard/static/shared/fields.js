// Form fields. Each is an element with a `read()`, which gives its value, or undefined while it is blank.

import { html } from "./dom.js";
import { picker } from "./picker.js";

const { button, datalist, div, fieldset, input, label, legend, option, p, select } = html;

let suggestionLists = 0;

export function field(element, read) {
  return Object.assign(element, { read });
}

/** `suggest()` gives values to choose from. Any other may be typed. */
export function text(name, value, suggest) {
  const list = suggest && datalist({ id: `suggestions-${++suggestionLists}` });
  const onfocus = () => list?.replaceChildren(...suggest().map((value) => option({ value })));
  const box = input({ value, list: list?.id, autocomplete: "off", onfocus });
  return field(div(label(name, box), list), () => box.value.trim() || undefined);
}

export function number(name, value, limits) {
  const box = input({ type: "number", value, ...limits });
  return field(label(name, box), () => (box.value ? box.valueAsNumber : undefined));
}

/** `choices` maps values to their texts. The first stands for no value. */
export function choice(name, value, choices) {
  const entries = [...choices];
  const options = entries.map(([own, text]) => option({ selected: own === value }, text));
  const menu = select({ "aria-label": name }, options);
  return field(label(name, menu), () => (menu.selectedIndex ? entries[menu.selectedIndex][0] : undefined));
}

/** Shown in the browser's time zone. A time that is left alone keeps its seconds. */
export function moment(name, value) {
  const local = value && new Date(Date.parse(value) - new Date(value).getTimezoneOffset() * 60_000);
  const box = input({ type: "datetime-local", value: local?.toISOString().slice(0, 16) });
  const read = () => (box.value === box.defaultValue ? value : new Date(box.value).toISOString());
  return field(label(name, box), () => (box.value ? read() : undefined));
}

export function item(name, chosen) {
  const element = picker(name, chosen, (found) => {
    chosen = found;
    announceChange(element);
  });
  return field(element, () => chosen?.item_id);
}

/** Reads as an object, with a key for each of `fields` that is not blank. Without its `required` one, it is blank. */
export function group(fields, required) {
  return field(div({ class: "fields" }, Object.values(fields)), () => {
    const entries = Object.entries(fields).map(([key, one]) => [key, one.read()]);
    const values = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    return !required || required in values ? values : undefined;
  });
}

/** Reads as an array. `make(value)` gives the field for one entry, and `make()` for a new one. */
export function several(name, hint, noun, values = [], make) {
  const entry = (value) => {
    const row = div({ class: "entry" }, make(value), button({ "aria-label": `Remove ${noun}`, onclick }, "Remove"));
    function onclick() {
      row.remove();
      add.focus();
      announceChange(rows);
    }
    return row;
  };
  const rows = div({ class: "entries" }, values.map(entry));
  const onclick = () => rows.appendChild(entry()).querySelector("input, button").focus();
  const add = button({ onclick }, `Add ${noun}`);
  return field(fieldset(legend(name), hint && p({ class: "muted" }, hint), rows, add), () => {
    const present = [...rows.children].map((row) => row.firstChild.read()).filter((value) => value !== undefined);
    return present.length ? present : undefined;
  });
}

function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}
