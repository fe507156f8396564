// One placement: its form, beside a preview of what is typed there.

import { address, go } from "../shared/address.js";
import { actions } from "../shared/actions.js";
import { find, get, isId, path } from "../shared/api.js";
import { fill, html } from "../shared/dom.js";
import { group, text } from "../shared/fields.js";
import { live } from "../shared/live.js";
import { beside, heading, notice, panel } from "../shared/widgets.js";
import { optionFields, readKnown } from "../panels/placement-form.js";
import { preview } from "../panels/preview.js";

const { a, bdi, button, div, p, span } = html;

const NOT_A_NAME = "No placement can have this name. A name has up to 256 characters, and is not . or ..";

export function placementPage(name) {
  const title = [span({ class: "kind" }, "Placement "), bdi(name)];
  const top = heading(title, "Your shop asks for it by name. What you save here shows from its next request.");
  if (!isId(name)) return [top, notice("warn", NOT_A_NAME)];
  const render = (loaded) => editor(name, loaded);
  return [top, live(() => load(name), render)];
}

async function load(name) {
  const [stored, { experiments }] = await Promise.all([find(path`placements/${name}`), get("experiments")]);
  const running = experiments.find((one) => one.placement === name && one.state === "running")?.name;
  return { stored, running, known: await readKnown(stored?.options) };
}

function editor(name, { stored, running, known }) {
  const given = stored?.options ?? {};
  const fields = Object.entries(optionFields(given, known));
  const { shelf, rules, filters } = Object.fromEntries(fields.map(([title, own]) => [title, group(own)]));
  const others = Object.entries(given).filter(([key]) => !fields.some(([, own]) => key in own));
  const description = text("Description", stored?.description);
  const options = () => ({ ...Object.fromEntries(others), ...shelf.read(), ...rules.read(), ...filters.read() });
  const body = () => ({ description: description.read(), options: options() });

  const [controls, shown] = [saving(name, body, Boolean(stored), running), preview(name, options)];
  const oninput = () => {
    controls.noteChange();
    shown.refreshSoon();
  };
  const kept = others.length > 0 && `Set through the API, and kept: ${others.map(([key]) => key).join(", ")}.`;
  const form = div(
    { class: "stack", oninput },
    panel("Shelf", kept, description, shelf),
    panel("Boosts and pins", null, rules),
    panel("Filters", null, filters),
  );
  const link = a({ href: address("experiments", { id: running }) }, bdi(running));
  const caution =
    running && notice("warn", "What you save here changes every variant of the running experiment ", link, ".");
  return [caution, controls, beside("even", form, shown)];
}

function saving(name, body, exists, running) {
  const route = path`placements/${name}`;
  const state = p({ class: "muted", role: "status" });
  let saved = exists && JSON.stringify(body());
  let sent;

  const save = actions((hasWorked) => {
    if (hasWorked) saved = sent;
    noteChange();
  });
  const remove = actions((hasWorked) => hasWorked && go(address("placements")));
  const toSend = () => JSON.parse((sent = JSON.stringify(body())));
  const confirmation = remove.button("Yes, delete it", "DELETE", route, { hidden: true });
  const deletion = button({ onclick: askFirst }, "Delete");
  const experiment = a({ href: address("experiments", { placement: name }) }, "Start an experiment");

  function askFirst() {
    fill(state, "Requests that name it will then fail.");
    [deletion.hidden, confirmation.hidden] = [true, false];
    confirmation.focus();
  }

  function noteChange() {
    fill(state, !saved ? "Not saved yet." : saved === JSON.stringify(body()) ? "Saved." : "Changes are not saved.");
    [deletion.hidden, confirmation.hidden] = [!saved, true];
    experiment.hidden = !saved || Boolean(running);
  }

  noteChange();
  const saveButton = save.button("Save", "PUT", route, { class: "primary" }, toSend);
  const bar = div(
    { class: "action saving" },
    saveButton,
    state,
    experiment,
    deletion,
    confirmation,
    save.refusal,
    remove.refusal,
  );
  return Object.assign(bar, { noteChange });
}
