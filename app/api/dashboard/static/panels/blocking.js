// The button that takes a product off all shelves, and the one that brings it back.

import { actions } from "../shared/actions.js";
import { path } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { remark, titleOf } from "../shared/widgets.js";

/** Gives a function that draws the button for an item that has its `product`. */
export function blockSwitch(refresh) {
  let warnings = [];
  const { button, refusal } = actions((_, reply) => {
    warnings = reply?.warnings ?? [];
    return refresh();
  });

  return (item) => {
    const product = item.product ?? item;
    const blocked = [product, item].find((one) => one.blocked);
    const target = blocked ?? product;
    const label = blocked ? "Bring back" : "Take off all shelves";
    const attributes = { id: `block-${item.item_id}`, "aria-label": `${label}: ${titleOf(target)}` };
    const control = button(label, "PATCH", path`items/${target.item_id}`, attributes, () => ({ blocked: !blocked }));
    const extent = target !== item && html.p({ class: "muted" }, "This button acts on every size and colour.");
    const notes = warnings.splice(0).map((warning) => remark("warn", warning));
    return html.div({ class: "action" }, control, extent, refusal, notes);
  };
}
