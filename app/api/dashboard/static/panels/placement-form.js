// A placement's options as a form.

import { get } from "../shared/api.js";
import { titles } from "../shared/catalogue.js";
import { choice, field, group, item, moment, number, several, text } from "../shared/fields.js";
import { STRATEGIES } from "../shared/glossary.js";

const COMPARISONS = new Map([
  ["=", "is"],
  ["!=", "is not"],
  [" in ", "is any of (a|b)"],
  [" not in ", "is none of (a|b)"],
  ["<", "is under"],
  ["<=", "is at most"],
  [">", "is over"],
  [">=", "is at least"],
]);
// As the API reads a condition: a sign comes before the word "in".
const SYNTAX = [/^([^=!<>]+)(!=|<=|>=|=|<|>)(?![=<>])(.*)$/s, /^(.+?)( not in | in )(?!in )(.+)$/is];
const TYPES = "For best-sellers, buy again, recently chosen and bought together. With none, purchases count.";
const VISIBILITY = new Map().set(false, "Shown").set(true, "Hidden");
const DAY = 86400;
const ABOUT = "The item that the page is about, or those in the cart.";

/** The catalogue's `categories` and `attributes`, the events' `types`, and the `titles` of the options' items. */
export async function readKnown({ pin = [], exclude = [] } = {}) {
  const named = [...pin.map((one) => one.item_id), ...exclude];
  const [catalogue, status, found] = await Promise.all([get("attributes"), get("status"), titles(named)]);
  return { ...catalogue, types: Object.keys(status.event_types), titles: found };
}

/** In a variant, a blank field stands for the placement's own value, and not for the default. */
export function optionFields(options, known, isVariant = false) {
  const blank = (usual) => (isVariant ? "Unchanged" : usual);
  const attributes = new Map(Object.entries(known.attributes));
  const names = () => [...attributes.keys()];
  const grouping = (label) => (value) => text(label, value, () => ["category", ...names()]);
  const category = (value) => text("Category", value, () => known.categories);
  const oneItem = (item_id) => item("Item", item_id && { item_id, title: known.titles.get(item_id) });
  const period = (rule) => ({ starts_at: moment("From", rule.starts_at), ends_at: moment("Until", rule.ends_at) });

  function condition(written = "") {
    const [, name, sign, value] = SYNTAX.map((syntax) => syntax.exec(written)).find(Boolean) ?? [];
    const fields = {
      name: text("Attribute", name?.trim(), names),
      sign: choice("Comparison", sign?.toLowerCase(), COMPARISONS),
      value: text("Value", value?.trim(), () => attributes.get(fields.name.read()) ?? []),
    };
    const element = group(fields, "name");
    const readParts = element.read;
    return field(element, () => {
      const { name, sign = "=", value } = readParts() ?? {};
      // A stored condition may ask for an empty value. A new one is unfinished, and goes as it is, to be refused.
      return value || (name && written) ? `${name}${sign}${value ?? ""}` : name;
    });
  }

  const boost = (rule = { filter: [""], factor: 2 }) =>
    group({
      filter: several("Items where", null, "condition", rule.filter, condition),
      category: several("Items in any of", null, "category", rule.category, category),
      factor: number("Factor", rule.factor, { min: 0.01, max: 100, step: "any" }),
      ...period(rule),
    });
  const pin = (rule = { position: 1 }) =>
    group(
      { item_id: oneItem(rule.item_id), position: number("Position", rule.position, { min: 1 }), ...period(rule) },
      "item_id",
    );
  const strategies = Object.entries(STRATEGIES);
  const either = (usual, yes, no) => new Map([[null, blank(usual)]]).set(true, yes).set(false, no);

  return {
    shelf: {
      strategy: choice("Shows", options.strategy, isVariant ? [[null, blank()], ...strategies] : strategies),
      hidden: choice("The shelf is", options.hidden, [...(isVariant ? [[null, blank()]] : []), ...VISIBILITY]),
      k: number("Number of items", options.k, { min: 1, max: 1000, placeholder: blank(10) }),
      fallback: choice("If places are left", options.fallback, [[null, blank("Leave them empty")], ...strategies]),
      window: days("Days that best-sellers count", options.window, blank(30)),
      include_seen: choice("Items they have chosen", options.include_seen, either("As usual", "Keep", "Leave out")),
      catalogued: choice("Uncatalogued items", options.catalogued, either("As usual", "Leave out", "Keep")),
      variants: choice("Sizes and colours", options.variants, either("As usual", "Each by itself", "One a product")),
      distinct_by: grouping("Variety by")(options.distinct_by),
      distinct_max: number("Most of each", options.distinct_max, { min: 1, placeholder: blank(1) }),
      types: several("Events that count", TYPES, "event type", options.types, (type) =>
        text("Type", type, () => known.types),
      ),
    },
    rules: {
      boost: several(
        "Boosts",
        "A factor above 1 lifts these items. Below 1 it buries them.",
        "boost",
        options.boost,
        boost,
      ),
      pin: several("Pins", "A pinned item still obeys the filters and dislikes.", "pin", options.pin, pin),
    },
    filters: {
      filter: several("Only items where", null, "condition", options.filter, condition),
      category: several("Only these categories", null, "category", options.category, category),
      exclude_category: several("Never these categories", null, "category", options.exclude_category, category),
      exclude: several("Never these items", null, "item", options.exclude, oneItem),
      same: several("The same as the item in", ABOUT, "attribute", options.same, grouping("Attribute")),
      different: several("Different from the item in", null, "attribute", options.different, grouping("Attribute")),
    },
  };
}

/** Reads as seconds. */
function days(name, seconds, placeholder) {
  const element = number(name, seconds && seconds / DAY, { min: 0, step: "any", placeholder });
  const readDays = element.read;
  return field(element, () => readDays() && Math.round(readDays() * DAY));
}
