// A list's options as a form: a placement's, or those that a variant lays over them.

import { get } from "../shared/api.js";
import { COMPARISONS, parseCondition } from "../shared/conditions.js";
import { html } from "../shared/dom.js";
import {
  checked,
  choice,
  converted,
  field,
  group,
  item,
  moment,
  number,
  percentage,
  required,
  several,
  text,
} from "../shared/fields.js";
import { LABELS, STRATEGIES } from "../shared/glossary.js";
import { panel } from "../shared/widgets.js";
import { describeOptions, readTitles } from "./option-words.js";

const { details, div, p, summary } = html;

const DAY = 86400;
const VISIBILITY = new Map().set(false, "Shown").set(true, "Hidden");
const NUMBER_OR_DATE = /^([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$|\d{4}-\d\d-\d\d)/i;
const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const GROUPINGS = "Such as category or brand";
const HINTS = {
  types: "For best-sellers, buy again, recently chosen and bought together. With none, purchases count.",
  pin: `A pin holds an item in one place, if it passes the filters. Days need no times. Times are in ${TIME_ZONE}.`,
  boost: "A factor above 1 lifts these items. Below 1 it buries them.",
  filter: "For “is any of” and “is none of”, put | between the values: red|blue.",
  same: "The item that the page is about, or those in the cart.",
};

/** The catalogue's `categories` and `attributes`, the `event_types`, and the items that the options name. */
export async function readKnown(options) {
  const [catalogue, titles] = await Promise.all([get("attributes"), readTitles(options)]);
  return { ...catalogue, titles };
}

/** In a variant, a blank field stands for the placement's own value, and not for the default. */
export function optionsForm(options, known, isVariant = false) {
  const { usual, rare } = shelfFields(options, known, isVariant);
  const [rules, filters] = [ruleFields(options, known), filterFields(options, known)];
  const fields = { ...usual, ...rare, ...rules, ...filters };
  const others = Object.fromEntries(Object.entries(options).filter(([key]) => !(key in fields)));
  const kept = describeOptions(others).join(" ");
  const grid = (some) => div({ class: "fields" }, Object.values(some));
  const element = div(
    { class: "stack" },
    panel(
      "Shelf",
      null,
      grid(usual),
      details({ open: Object.keys(rare).some((key) => key in options) }, summary("More options"), grid(rare)),
      kept && p({ class: "muted" }, `Set through the API, and kept: ${kept}`),
    ),
    panel("Pins and boosts", null, grid(rules)),
    panel("Filters", null, grid(filters)),
  );
  return converted(group(fields, element), (own) => ({
    ...(!isVariant && { strategy: "personalized" }),
    ...others,
    ...own,
  }));
}

function shelfFields(options, known, isVariant) {
  const blank = (usual) => (isVariant ? "Unchanged" : usual);
  const orUnchanged = (choices) => (isVariant ? [[null, blank()], ...choices] : choices);
  const either = (yes, no) => new Map([[null, blank("As usual")]]).set(true, yes).set(false, no);
  const count = (name, value, usual) =>
    number(name, value, { min: 1, max: 1000, isWhole: true, placeholder: blank(usual) });
  const days = (name, seconds, usual) =>
    converted(number(name, seconds && seconds / DAY, { min: 0, max: 100_000, placeholder: blank(usual) }), (days) =>
      Math.round(days * DAY),
    );
  const share = (name, value) => percentage(name, value, { min: 0, max: 100, placeholder: blank("0") });
  const strategies = Object.entries(STRATEGIES);
  const variety = grouping(LABELS.distinct_by, options.distinct_by, known, blank(GROUPINGS));
  const most = count("Most of each", options.distinct_max, 1);
  const isIdle = (value) => value !== undefined && value !== options.distinct_max && !isVariant && !variety.read();
  return {
    usual: {
      strategy: choice("Shows", options.strategy, orUnchanged(strategies)),
      k: count("Number of items", options.k, 10),
      fallback: choice(LABELS.fallback, options.fallback, [[null, blank("Leave them empty")], ...strategies]),
      hidden: choice("The shelf is", options.hidden, orUnchanged(VISIBILITY)),
      distinct_by: variety,
      distinct_max: checked(
        most,
        (value) => isIdle(value) && "Say under “Variety by” what to count, such as category.",
      ),
    },
    rare: {
      window: days("Days that best-sellers count", options.window, 30),
      max_age: days("Only items newer than, in days", options.max_age, "Any age"),
      include_seen: choice("Items they have chosen", options.include_seen, either("Keep", "Leave out")),
      catalogued: choice("Uncatalogued items", options.catalogued, either("Leave out", "Keep")),
      variants: choice("Sizes and colours", options.variants, either("Each by itself", "One a product")),
      diversity: share("Prefer unlike items, in %", options.diversity),
      novelty: share("Prefer little-known items, in %", options.novelty),
      explore: share("Places for seldom shown items, in %", options.explore),
      types: several(LABELS.types, HINTS.types, "event type", options.types, (type) =>
        text("Type", type, () => known.event_types),
      ),
    },
  };
}

function ruleFields(options, known) {
  function firstFreePlace() {
    const taken = new Set(pins.entries().map((one) => one.read().position));
    let place = 1;
    while (taken.has(place)) place++;
    return place;
  }

  function pin(rule = { position: firstFreePlace() }) {
    const position = number("Place", rule.position, { min: 1, max: 10_000, isWhole: true });
    return group({
      item_id: required(oneItem(rule.item_id, known), "Choose an item, or remove this pin."),
      position: required(position, "Give its place: 1 is the first."),
      ...period(rule),
    });
  }

  function boost(stored) {
    const rule = stored ?? { filter: [""], factor: 2 };
    const filter = several("Items where", null, "condition", rule.filter, (one) => condition(one, known));
    const categories = several("Items in any of", null, "category", rule.category, (one) => category(one, known));
    const factor = number("Factor", rule.factor, { min: 0.01, max: 100 });
    const liftedAll = stored && !stored.filter?.length && !stored.category?.length;
    const isAimless = () => !liftedAll && !categories.read() && !filter.entries().some((one) => one.read());
    return group({
      filter: checked(filter, () => isAimless() && "Say which items, by a condition or a category."),
      category: categories,
      factor: required(factor, "Give a factor: 2 lifts a little, 10 a lot."),
      ...period(rule),
    });
  }

  const pins = several(LABELS.pin, HINTS.pin, "pin", options.pin, pin);
  return { pin: pins, boost: several(LABELS.boost, HINTS.boost, "boost", options.boost, boost) };
}

function filterFields(options, known) {
  const categories = (name, values) => several(name, null, "category", values, (one) => category(one, known));
  const attributes = (name, hint, values) =>
    several(name, hint, "attribute", values, (one) => grouping("Attribute", one, known));
  return {
    filter: several(LABELS.filter, HINTS.filter, "condition", options.filter, (one) => condition(one, known)),
    category: categories(LABELS.category, options.category),
    exclude_category: categories(LABELS.exclude_category, options.exclude_category),
    exclude: several(LABELS.exclude, null, "item", options.exclude, (id) => oneItem(id, known)),
    same: attributes(LABELS.same, HINTS.same, options.same),
    different: attributes(LABELS.different, null, options.different),
  };
}

function condition(written = "", known) {
  const given = parseCondition(written);
  const attributes = new Map(Object.entries(known.attributes));
  const name = text("Attribute", given.name, () => [...attributes.keys()]);
  const sign = choice("Comparison", given.sign, COMPARISONS);
  const value = text("Value", given.value, () => attributes.get(name.read()) ?? []);

  checked(name, (typed) => {
    if (!typed) return value.read() && "Say which attribute, such as price.";
    return (
      /[=!<>]/.test(typed) && "Give only the attribute's name. The comparison and the value have their own fields."
    );
  });
  checked(value, (typed) => {
    // A stored condition may ask for an empty value.
    if (!typed) return name.read() && given.value !== "" && "Give a value, or remove this condition.";
    const needsNumber = /[<>]/.test(sign.read()) && !NUMBER_OR_DATE.test(typed);
    if (needsNumber) return "Type a number such as 19.99, or a date such as 2026-03-01.";
    return /^[=<>]/.test(typed) && "Give only the value. The comparison has its own field.";
  });
  const read = () => (name.read() ? `${name.read()}${sign.read() ?? "="}${value.read() ?? ""}` : value.read());
  return field(div({ class: "fields" }, name, sign, value), read);
}

function period({ starts_at, ends_at }) {
  const [start, end] = [moment("From", starts_at), moment("Until", ends_at, true)];
  const isEmpty = (time) => Date.parse(time) <= Date.parse(start.read());
  return { starts_at: start, ends_at: checked(end, (time) => isEmpty(time) && "This must come after the start.") };
}

function oneItem(item_id, known) {
  return item("Item", item_id && (known.titles.get(item_id) ?? { item_id }));
}

function category(value, known) {
  return text("Category", value, () => known.categories);
}

function grouping(name, value, known, placeholder = GROUPINGS) {
  return text(name, value, () => ["category", ...Object.keys(known.attributes)], placeholder);
}
