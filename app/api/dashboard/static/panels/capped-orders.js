// The cap on each user's revenue in an experiment, and the orders that it holds back.

import { html } from "../shared/dom.js";
import { count, dayAndTime, money, withCurrency } from "../shared/format.js";
import { itemLink, panel, table } from "../shared/widgets.js";

const { bdi, p } = html;

/** Nothing while nobody is capped. `titles` has the orders' items, by id. */
export function cappedOrders({ revenue_cap, currency, variants, capped_orders: orders }, titles) {
  if (revenue_cap === null) return null;
  const users = variants.reduce((sum, variant) => sum + variant.metrics.revenue.capped_users, 0);
  const row = ({ order_id, variant, value, user_revenue, timestamp, item_id }) => [
    order_id === null ? "No id" : bdi(order_id),
    bdi(variant),
    money(value),
    money(user_revenue),
    [`${dayAndTime(timestamp)}. Most went on `, itemLink(titles.get(item_id) ?? { item_id }), "."],
  ];
  const whose = users > orders.length ? `the ${count(orders.length, "user")} who spent most` : "each";
  return panel(
    "Capped orders",
    `So that no huge order decides, each user counts for at most ${withCurrency(money(revenue_cap), currency)},` +
      ` in every variant. That caps ${count(users, "user")}.`,
    orders.length > 0 && [
      p(`The largest order of ${whose}:`),
      table(
        { Order: "", Variant: "minor", Value: "number", "All that its user spent": "number minor" },
        orders.map(row),
      ),
    ],
  );
}
