// A user's orders, each with its lines.

import { getUpTo, path } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { money, plain, withCurrency } from "../shared/format.js";
import { listing } from "../shared/listing.js";
import { badge, fullLink, nothing, when } from "../shared/widgets.js";

const { b, bdi, div, li, p, ul } = html;

const FIRST_ROWS = 5;

export function userOrders(userId) {
  const load = (length) => getUpTo(length, path`users/${userId}/orders`, "orders");
  const render = ({ orders }) => (orders.length ? ul({ class: "rows" }, orders.map(row)) : nothing("No orders."));
  return listing("orders", FIRST_ROWS, load, render);
}

function row({ order_id, timestamp, currency, cancelled, lines }) {
  const amount = (number) => withCurrency(money(number), currency);
  const line = (one) =>
    div(
      `${plain(one.quantity)} × `,
      fullLink(one),
      one.value !== null && `, ${amount(one.value)}`,
      one.refunded > 0 && `, ${amount(one.refunded)} refunded`,
    );
  const kept = lines.reduce((sum, { value, refunded }) => sum + (value ?? 0) - refunded, 0);
  return li(
    div(p(b(bdi(order_id)), " ", when(timestamp)), div({ class: "muted" }, lines.map(line))),
    cancelled ? badge("cancelled", "bad") : lines.some(({ value }) => value !== null) && b(amount(kept)),
  );
}
