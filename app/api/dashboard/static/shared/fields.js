// Form fields. Each is an element with a `read()`, which gives its value, or undefined while it is blank, and a
// `complaint()`, which says why what was typed cannot be used. One that holds others finds them with `fieldAt(key)`.

import { html } from "./dom.js";
import { isMidnight, onTheClock, whole } from "./format.js";
import { complaintsIn } from "./marks.js";
import { picker } from "./picker.js";

const { button, datalist, div, fieldset, input, label, legend, option, p, select } = html;

let suggestionLists = 0;

export function field(element, read, complaint = () => null) {
  element.classList.add("field");
  return Object.assign(element, { read, complaint });
}

/** Adds a rule to a field. `rule(value)` gives a sentence if it is broken. */
export function checked(one, rule) {
  const { read, complaint } = one;
  return field(one, read, () => complaint() || rule(read()));
}

export function required(one, sentence) {
  return checked(one, (value) => value === undefined && sentence);
}

/** The same field, read through `convert`. */
export function converted(one, convert) {
  const { read, complaint } = one;
  return field(one, () => (read() === undefined ? undefined : convert(read())), complaint);
}

/** `suggest()` gives values to choose from. Any other may be typed. */
export function text(name, value, suggest, placeholder) {
  const list = suggest && datalist({ id: `suggestions-${++suggestionLists}` });
  const onfocus = () => list?.replaceChildren(...suggest().map((value) => option({ value })));
  const box = input({ value, placeholder, list: list?.id, autocomplete: "off", onfocus });
  // A stored value keeps its spaces.
  const read = () => (box.value === value ? value : box.value.trim()) || undefined;
  return field(div(label(name, box), list), read);
}

/** A text field underneath, because one of type "number" drops the comma of "1,5" as it is typed. */
export function number(name, value, { min, max = Infinity, isWhole, placeholder }) {
  const box = input({ value, placeholder, inputmode: isWhole ? "numeric" : "decimal", autocomplete: "off" });
  const read = () => (box.value.trim() ? Number(box.value) : undefined);

  function complaint() {
    if (read() === undefined) return null;
    if (isWhole && !/^\s*-?\d+\s*$/.test(box.value)) return "Type a whole number, in digits alone.";
    if (!Number.isFinite(read())) return "Type a number, with a point for decimals, such as 1.5.";
    if (read() < min) return `This must be at least ${min}.`;
    return read() > max && `This must be at most ${Number.isInteger(max) ? whole(max) : max}.`;
  }

  return field(div(label(name, box)), read, complaint);
}

/** A share from 0 to 1, typed in percent. `limits` are those of `number`. */
export function percentage(name, share, limits) {
  // In binary, 0.07 × 100 is 7.000000000000001.
  const rounded = (value) => Number(value.toPrecision(15));
  return converted(number(name, share && rounded(share * 100), limits), (typed) => rounded(typed / 100));
}

/** `choices` maps values to their texts. The first stands for no value. */
export function choice(name, value, choices) {
  const entries = [...choices];
  const options = entries.map(([own, text]) => option({ selected: own === value }, text));
  const menu = select({ "aria-label": name }, options);
  return field(div(label(name, menu)), () => (menu.selectedIndex ? entries[menu.selectedIndex][0] : undefined));
}

export function toggle(name, isOn, hint) {
  const box = input({ type: "checkbox", checked: Boolean(isOn) });
  return field(div(label({ class: "toggle" }, box, name), p({ class: "muted" }, hint)), () => box.checked || undefined);
}

/**
 * A day with an optional time, in the browser's time zone. With no time it is the day's start or, if it `isEnd`, the
 * day's end. One that is left alone keeps its seconds.
 */
export function moment(name, value, isEnd = false) {
  const shown = value && new Date(value);
  const isWholeDay = shown && isMidnight(shown);
  if (isWholeDay && isEnd) shown.setDate(shown.getDate() - 1);
  const local = shown && onTheClock(shown);
  const day = input({ type: "date", value: local?.slice(0, 10), min: "1970-01-01", max: "9998-12-31" });
  const time = input({ type: "time", value: !isWholeDay && local?.slice(11), "aria-label": `${name}, time` });
  const isUntouched = () => [day, time].every((box) => box.value === box.defaultValue);

  function read() {
    if (isUntouched()) return value ?? undefined;
    return day.value && day.validity.valid
      ? new Date(`${day.value}T${time.value || (isEnd ? "24:00" : "00:00")}`).toISOString()
      : undefined;
  }

  function complaint() {
    if (day.validity.badInput || (!day.validity.valid && !isUntouched()))
      return "Give a whole date, with four digits for the year.";
    if (time.validity.badInput) return "Give a whole time, or none for the whole day.";
    return time.value && !day.value && "Give the day too.";
  }

  return field(div({ class: "moment" }, label(name, day), time), read, complaint);
}

export function item(name, chosen) {
  const element = picker(name, chosen, (found) => {
    chosen = found;
    announceChange(element);
  });
  const complaint = () => element.isUnresolved() && "Choose an item from the list, or type its exact id.";
  return field(element, () => chosen?.item_id, complaint);
}

/** Reads as an object, with a key for each of `fields` that has a value. `element` holds them. */
export function group(fields, element = div({ class: "fields" }, Object.values(fields))) {
  const read = () => {
    const entries = Object.entries(fields).map(([key, one]) => [key, one.complaint() ? undefined : one.read()]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };
  return Object.assign(field(element, read), { fieldAt: (key) => fields[key] });
}

/** Reads as an array of its finished entries. `make(value)` gives the field for one, and `make()` for a new one. */
export function several(name, hint, noun, values = [], make) {
  const entry = (value) => {
    const row = div({ class: "entry" }, make(value), button({ "aria-label": `Remove ${noun}`, onclick }, "Remove"));
    function onclick({ detail }) {
      // The second half of a double click lands on the entry that has moved up.
      if (detail > 1) return;
      row.remove();
      add.focus();
      announceChange(rows);
    }
    return row;
  };
  const rows = div({ class: "entries" }, values.map(entry));
  const onclick = () => {
    rows.appendChild(entry()).querySelector("input, button").focus();
    announceChange(rows);
  };
  const add = button({ onclick }, `Add ${noun}`);
  const entries = () => [...rows.children].map((row) => row.firstChild);
  const finished = () => entries().filter((one) => !complaintsIn(one).length && one.read() !== undefined);
  const element = field(fieldset(legend(name), hint && p({ class: "muted" }, hint), rows, add), () => {
    const values = finished().map((one) => one.read());
    return values.length ? values : undefined;
  });
  return Object.assign(element, { entries, fieldAt: (n) => finished()[n] });
}

function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}
