"""A seeded shop whose log rewards every signal: tastes, passing fashions, items bought together, and refills."""

import random
from datetime import UTC, datetime, timedelta

OPENING = datetime(2024, 3, 1, tzinfo=UTC)
DEPARTMENTS = ["kitchen", "garden", "toys", "books"]
ITEMS, USERS, DAYS, VISITS = 120, 200, 60, 1500
FASHION_DAYS = 4

PLACEMENTS = {
    "home": {"k": 6, "distinct_by": "colour", "distinct_max": 3, "pin": [{"item_id": "sku-8", "position": 2}]},
    "deals": {"k": 5, "filter": ["price<=30"], "boost": [{"category": ["gifts"], "factor": 3}]},
    "goes-with": {"strategy": "together", "fallback": "bestsellers", "k": 4},
}
VARIANTS = [{"name": "old", "share": 0.5}, {"name": "new", "share": 0.5, "options": {"strategy": "bestsellers"}}]

GARMENTS, SIZES = ["Tee", "Hoodie", "Cap"], ["S", "M", "L"]
CUSTOMERS = [f"buyer{number}@shop.example" for number in range(8)]
# Segment's visitors, and the user that each logs in as.
LOGINS = {"anon-1": "user-12", "anon-2": "joiner"}


def catalogue():
    """The last items have no events, and a few others are barred from lists in each of the possible ways."""
    draw = random.Random(0)
    items = []
    for number in range(ITEMS + 4):
        department = DEPARTMENTS[number % len(DEPARTMENTS)]
        colour = draw.choice(["red", "blue", "grün"])
        items.append(
            {
                "item_id": f"sku-{number}",
                "title": f"{colour.title()} thing {number} for {department}",
                "categories": [department, *["gifts"] * (number % 7 == 0)],
                "published_at": OPENING.isoformat(),
                "attributes": {"price": draw.randrange(100, 5000) / 100, "colour": colour, "sizes": [1, number]},
                "vector": [round(draw.gauss(name == department, 0.3), 3) for name in DEPARTMENTS * 2],
            }
        )
    items[5]["available"] = False
    items[6]["expires_at"] = (OPENING + timedelta(days=DAYS)).isoformat()
    items[7]["published_at"] = "2999-01-01T00:00:00Z"
    return items


def events():
    """Oldest first."""
    draw = random.Random(1)
    partners = draw.sample(range(ITEMS), ITEMS)
    fashions = [draw.sample(range(ITEMS), 3) for _ in range(DAYS // FASHION_DAYS)]
    log = []
    for visit, day in enumerate(sorted(draw.uniform(0, DAYS) for _ in range(VISITS))):
        user = draw.randrange(USERS)
        to_taste = range(user % len(DEPARTMENTS), ITEMS, len(DEPARTMENTS))
        refill = to_taste[user % len(to_taste)]
        first = draw.choice([*draw.sample(to_taste, 2), draw.choice(fashions[int(day) // FASHION_DAYS])])
        steps = [
            (1.0, first, "view", {}),
            (0.7, partners[first], "view", {}),
            (0.2, first, "add_to_cart", {}),
            (0.1, draw.choice(to_taste), "share", {"weight": 0.5}),
            (0.4, refill, "purchase", {"event_id": f"order-{visit}", "attributes": {"revenue": 9.5}}),
            (0.3, draw.randrange(ITEMS), "impression", {}),
            (0.03, draw.randrange(ITEMS), "dislike", {}),
            (0.01, refill, "return", {}),
        ]
        time = OPENING + timedelta(seconds=int(day * 86_400))
        for chance, item, kind, extras in steps:
            if draw.random() < chance:
                time += timedelta(seconds=draw.randrange(5, 120))
                event = {"user_id": f"user-{user}", "item_id": f"sku-{item}", "type": kind}
                log.append(event | {"timestamp": time.isoformat()} | extras)
    return sorted(log, key=lambda event: event["timestamp"])


def shopify_products():
    """The large cap is sold out."""
    lines = ["Handle,Title,Type,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price,Status"]
    for price, name in enumerate(GARMENTS, 10):
        for size in SIZES:
            product, status = (f"{name},Clothes,Size", "active") if size == SIZES[0] else (",,", "")
            stock = 0 if (name, size) == ("Cap", "L") else 5
            lines.append(f"{name.lower()},{product},{size},{name.upper()}-{size},{stock},{price}.00,{status}")
    return "\n".join(lines) + "\n"


def shopify_orders():
    """Two lines each. One order was refunded, one was cancelled, and a guest placed one."""
    draw = random.Random(3)
    header = "Name,Email,Financial Status,Currency,Created at,Cancelled at"
    lines = [f"{header},Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Lineitem discount"]
    for number in range(20):
        email, size = "" if number == 7 else draw.choice(CUSTOMERS), draw.choice(SIZES)
        time = f"{OPENING + timedelta(days=2 * number):%Y-%m-%d %H:%M:%S %z}"
        status, cancelled = {3: "refunded", 5: "voided"}.get(number, "paid"), time if number == 5 else ""
        orders = f"{status},EUR,{time},{cancelled}", f",,{time},"
        for order, name in zip(orders, draw.sample(GARMENTS, 2), strict=True):
            line = f"{draw.randint(1, 3)},{name} - {size},12.50,{name.upper()}-{size},{draw.choice([0, 0, 2])}"
            lines.append(f"#{1001 + number},{email},{order},{line}")
    return "\n".join(lines) + "\n"


def segment_messages():
    """Each visitor looks, orders and logs in. One order is partly refunded, and one message is of no use."""
    messages = []
    for visitor, user in LOGINS.items():
        products = [{"product_id": "sku-20", "price": 7.25, "quantity": 2}, {"sku": "TEE-M", "price": 10}]
        order = {"order_id": f"order of {visitor}", "products": products}
        messages += [
            {"type": "track", "anonymousId": visitor, "event": "Product Viewed", "properties": products[0]},
            {"type": "track", "anonymousId": visitor, "event": "Order Completed", "properties": order},
            {"type": "identify", "anonymousId": visitor, "userId": user, "traits": {"country": "DE"}},
        ]
    refund = {"order_id": order["order_id"], "total": 4.9}
    messages += [
        {"type": "track", "userId": user, "event": "Order Refunded", "properties": refund},
        {"type": "track", "userId": user, "event": "Checkout Started"},
    ]
    closing = OPENING + timedelta(days=DAYS)
    return [
        message | {"messageId": f"message-{number}", "timestamp": (closing + timedelta(minutes=number)).isoformat()}
        for number, message in enumerate(messages)
    ]
