// One product's place on each shelf, or what keeps it off.

import { address, currentParameters, remember } from "../shared/address.js";
import { call, get, isId } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { listing } from "../shared/listing.js";
import { badge, nothing, notice, panel } from "../shared/widgets.js";
import { inPagesWords } from "./api-words.js";
import { closedNotice } from "./opening.js";

const { a, bdi, button, div, form, input, li, p, ul } = html;

const FIRST_ROWS = 10;
const ABOUT = "Open a shelf to ask about another date, or about a product's page.";

export function shelfAnswers({ item_id }) {
  async function load(length) {
    const { user } = currentParameters();
    const { placements } = await get("placements");
    const ask = async ({ name }) => {
      const asked = { placement: name, why: item_id, user_id: user && isId(user) ? user : undefined };
      const { why, user_known, experiment, variant, withheld } = await call("POST", "previews", asked);
      return { name, why, experiment, variant, withheld, isUnknown: Boolean(user) && !user_known && !withheld };
    };
    return { user, answers: await Promise.all(placements.slice(0, length).map(ask)), more: placements.length > length };
  }

  function render({ user, answers }) {
    if (!answers.length) return nothing("There is no placement yet.");
    return [
      answers[0].isUnknown && notice("warn", "This user is unknown, so these are a stranger's shelves. Check the id."),
      answers[0].withheld && closedNotice(user, "these are a stranger's shelves"),
      ul(
        { class: "rows" },
        answers.map((answer) => row(answer, user)),
      ),
    ];
  }

  const answers = listing("shelves", FIRST_ROWS, load, render);
  const field = input({
    value: currentParameters().user,
    "aria-label": "For the user",
    placeholder: "A user's id",
    autocapitalize: "off",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    remember({ user: field.value.trim() });
    answers.refresh();
  };
  return panel(
    "Why is it not on a shelf?",
    ABOUT,
    form({ class: "tools", onsubmit }, field, button("Ask for this user")),
    answers,
  );
}

function row({ name, why, experiment, variant, withheld }, user) {
  const link = a({ href: address("placements", { id: name, user, why: why.item_id }) }, bdi(name));
  const seat = variant ? `This user has the variant “${variant}”.` : `This is outside the experiment “${experiment}”.`;
  const text = [inPagesWords(why.text), experiment && ` ${seat}`];
  const place = why.code === "listed" && !withheld && badge(`place ${why.place}`, "good");
  return li(div(link, p({ class: "muted" }, text)), place);
}
