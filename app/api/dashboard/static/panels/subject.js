// Whom, which page and which date a preview is for, and the product that it is asked about.

import { currentParameters, remember } from "../shared/address.js";
import { get } from "../shared/api.js";
import { findItem } from "../shared/catalogue.js";
import { fill, html } from "../shared/dom.js";
import { field, moment, several, text } from "../shared/fields.js";
import { live } from "../shared/live.js";
import { picker } from "../shared/picker.js";

const { button, div } = html;

// No id holds a control character.
const SEPARATOR = "\t";
// The API is asked about an unknown id too, so that no answer about the last product stays on show.
const unknown = (item_id) => ({ item_id });
const named = async (id) => (await findItem(id)) ?? unknown(id);

/** In the API's names. */
export function subject() {
  const { user, item, viewed, at } = currentParameters();
  return { user_id: user, item_id: item, history: viewed?.split(SEPARATOR), at: Date.parse(at) ? at : undefined };
}

export function subjectFields(onChange) {
  const element = div({ class: "fields subject" });
  const choose = (changes) => {
    remember(changes);
    onChange();
  };
  const clear = button({ onclick: () => draw({ user: null, item: null, viewed: null, at: null, why: null }) }, "Clear");
  let openUsers = [];
  // They are only suggestions, and the preview itself reports a service that is away.
  get("open-users").then(
    ({ users }) => (openUsers = users.map(({ user_id }) => user_id)),
    () => {},
  );

  function draw(changes) {
    if (changes) choose(changes);
    const user = text("For the user", subject().user_id, () => openUsers, "A stranger");
    const date = moment("On the date", subject().at);
    user.addEventListener("input", () => choose({ user: user.read() }));
    date.addEventListener("input", () => choose({ at: date.read() }));
    const why = itemField("Why is this product not here?", "why", choose);
    return fill(element, user, itemField("On the page of", "item", choose), date, why, visit(choose), clear);
  }

  return draw();
}

function itemField(name, key, choose) {
  const chosen = currentParameters()[key];
  const draw = (item) => picker(name, item, (found) => choose({ [key]: found?.item_id }), unknown);
  return chosen ? live(() => named(chosen), draw) : draw(null);
}

/** With no user, these make up a shopper. */
function visit(choose) {
  const { history } = subject();

  function draw(items) {
    const note = () => choose({ viewed: viewed.read()?.join(SEPARATOR) });
    const entry = (chosen) => {
      const onChoice = (found) => {
        chosen = found;
        note();
      };
      return field(picker("Viewed product", chosen, onChoice, unknown), () => chosen?.item_id);
    };
    const viewed = several("Viewed products", null, "viewed product", items, entry);
    viewed.addEventListener("input", note);
    return viewed;
  }

  return div({ class: "visit" }, history ? live(() => Promise.all(history.map(named)), draw) : draw([]));
}
