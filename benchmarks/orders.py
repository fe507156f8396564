"""How CPU time and peak memory grow with orders and logins. See docs/orders.md."""

import json
import re
from pathlib import Path

import psutil
from harness import deployment

SIZES, ITEMS, BATCH, START = (5_000, 50_000), 2000, 1000, 1_700_000_000
HEADER = "Name,Email,Financial Status,Currency,Subtotal,Refunded Amount,Created at,Lineitem price,Lineitem sku"


def shopify_export(orders):
    """Two lines and a discount in each order, three orders for each customer, and a partial refund in every tenth."""
    rows = (
        f"#{n},c{n // 3}@shop.example,paid,EUR,27,{5 * (n % 10 == 0)},{START + n},{price},sku{n * price % ITEMS}"
        for n in range(orders)
        for price in (10, 20)
    )
    return "\n".join([HEADER, *rows])


def visits(count):
    """Each visitor looks, orders and logs in."""
    for n in range(count):
        who, product = {"anonymousId": f"v{n}", "timestamp": START + n}, {"sku": f"sku{n % ITEMS}", "price": 10}
        order = {"order_id": f"o{n}", "products": [product]}
        yield [
            who | {"type": "track", "event": "Product Viewed", "messageId": f"m{n}", "properties": product},
            who | {"type": "track", "event": "Order Completed", "properties": order},
            who | {"type": "identify", "userId": f"u{n}", "traits": {"plan": "pro"}},
        ]


def through_segment(shop, count):
    """A batch of logins follows the batches with those visitors' events, so that each is a merge."""
    with shop.serve() as client:
        process, everyone = psutil.Process(client.process.pid), list(visits(count))
        before = sum(process.cpu_times()[:2])
        for start in range(0, count, BATCH):
            for messages in zip(*everyone[start : start + BATCH], strict=True):
                client.call("POST", "/v1/batch", messages)
        while (report := client.call("GET", "/reports")).get("stale") or report["total_revenue"] != 10 * count:
            pass
        peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
        return {"cpu_seconds": round(sum(process.cpu_times()[:2]) - before, 1), "peak_mib": peak_kib // 1024}


def main():
    for size in SIZES:
        with deployment() as shop:
            (shop.folder / "orders.csv").write_text(shopify_export(size))
            for name in "import", "import again":
                print(size, name, json.dumps(shop.cost("import", "orders.csv")))
        with deployment() as shop:
            print(size, "segment", json.dumps(through_segment(shop, size)))


if __name__ == "__main__":
    main()
