"""Orders and ids as release 0.2.0 stored them, beyond what its sample holds."""

import sqlite3
from contextlib import closing

from app.domain import times
from app.domain.events import fingerprint
from app.lists.experiments import draw
from tests.ingest.test_segment import send, track
from tests.releases import samples

COMPOSED, APART = "José", "Jose\N{COMBINING ACUTE ACCENT}"


def write_as_released(deployment, user_id, item_id, event_id, type_="view"):
    """One untimed event, as that release imported it."""
    with closing(sqlite3.connect(deployment.folder / "rather.db")) as stored, stored:
        stored.execute("UPDATE head SET position = position + 1, user_keys = user_keys + 1, item_keys = item_keys + 1")
        stored.execute("INSERT OR IGNORE INTO users (key, id) SELECT user_keys - 1, ? FROM head", [user_id])
        stored.execute(
            """INSERT OR IGNORE INTO items (key, id, position, first_heard_at, search_text, available)
            SELECT item_keys - 1, ?, position, 0, '', true FROM head""",
            [item_id],
        )
        mark = [event_id, item_id, type_] if event_id else [user_id, item_id, type_, times.UNTIMED, 0]
        stored.execute(
            """INSERT INTO events
            (position, time, arrived_at, weight, user_key, item_key, type_key, fingerprint, event_id)
            SELECT head.position, ?, 0, 1, users.key, items.key, event_types.key, ?, ?
            FROM head, users, items, event_types WHERE (users.id, items.id, event_types.id) = (?, ?, ?)""",
            [times.UNTIMED, fingerprint(*mark), event_id, user_id, item_id, type_],
        )


def test_ids_that_were_stored_in_two_unicode_forms_become_one_and_count_nothing_twice(rather_on_sqlite, cli, file):
    rows = [(APART, APART, None), (APART, "sku-1", APART), (COMPOSED, COMPOSED, "e1"), (f"{APART}2", f"{APART}2", None)]
    samples.put_back("0.2.0", "sqlite", rather_on_sqlite)
    for row in rows:
        write_as_released(rather_on_sqlite, *row)
    content = "".join(f"{user},{item},{event_id or ''},view\n" for user, item, event_id in rows)

    assert "0 new, 4 known" in cli.run("import", file(f"user_id,item_id,event_id,type\n{content}")).stdout

    api = rather_on_sqlite.open()
    assert sorted(event["item_id"] for event in api.history(APART)) == [COMPOSED, COMPOSED, "sku-1"]
    assert api.history(COMPOSED, item_id=APART) == api.history(APART, item_id=COMPOSED) != []
    assert [event["item_id"] for event in api.history(f"{COMPOSED}2")] == [f"{COMPOSED}2"]


def test_an_address_that_was_stored_in_several_cases_keeps_its_events_login_and_variant(rather_on_sqlite, cli, file):
    spellings = ["Ana@shop.example", "ANA@shop.example", "ana@shop.example"]
    # In lower case, this address draws the other variant.
    moved = next(id_ for n in range(99) if draw("running", (id_ := f"Bo{n}@shop.example").lower(), [1, 1]) == 0)
    samples.put_back("0.2.0", "sqlite", rather_on_sqlite)
    for user_id in spellings:
        write_as_released(rather_on_sqlite, user_id, "mug", None)
    with closing(sqlite3.connect(rather_on_sqlite.folder / "rather.db")) as stored, stored:
        login = fingerprint("Cy@a.example"), spellings[0]
        stored.execute("INSERT INTO logins SELECT ?, key FROM users WHERE id = ?", login)
        seated = "SELECT user_id FROM participants JOIN experiments ON key = experiment WHERE name = 'running'"
        old, new = (stored.execute(f"{seated} AND variant = {n}").fetchall() for n in range(2))
        for (was,), user_id in zip([old[0], *new], [*spellings[:2], moved], strict=False):
            stored.execute("UPDATE participants SET user_id = ? WHERE user_id = ?", [user_id, was])
    content = "".join(f"{user_id},mug,view\n" for user_id in spellings)

    assert "0 new, 3 known" in cli.run("import", file(f"user_id,item_id,type\n{content}")).stdout

    api = rather_on_sqlite.open()
    assert len(api.history("aNa@shop.example")) == 3
    assert sum(one["users"] for one in api.read("/experiments/running")["variants"]) == len(old) + len(new) - 1
    assert api.served(moved, placement="home")["variant"] == "new"
    send(api, track("Product Viewed", user=None, sku="new-jug") | {"anonymousId": "Cy@a.example"})
    assert api.history(spellings[0])[0]["item_id"] == "new-jug"


def test_a_releases_orders_can_be_cancelled_refunded_and_erased_and_stay_with_whom_they_were_merged_into(
    rather_on_sqlite, cli, file
):
    samples.put_back("0.2.0", "sqlite", rather_on_sqlite)
    with closing(sqlite3.connect(rather_on_sqlite.folder / "rather.db")) as stored, stored:
        stored.execute("UPDATE users SET id = 'account' WHERE id = '#1008'")  # Its merges left no trace.
        stored.execute("UPDATE users SET id = 'Buyer7@shop.example' WHERE id = 'buyer7@shop.example'")
    api = rather_on_sqlite.open()
    before, guests_lines = api.read("/reports")["total_revenue"], len(api.history("account"))
    spent = {user: sum(one["value"] for one in api.history(user)) for user in ("buyer1@shop.example", "account")}
    api.call("DELETE", "/users/buyer1@shop.example")
    api.like("clerk", "CAP-L", type="refund", order_id="#1003", value=3)
    orders = (samples.FOLDER / "0.2.0" / samples.SHOPIFY_ORDERS).read_text().replace("paid", "voided", 1)

    for _ in range(2):
        assert ": 0 new" in cli.run("import", file(orders)).stdout

    assert api.read("/reports")["total_revenue"] == round(before - spent["buyer1@shop.example"] - 3 - 46, 6)
    assert (len(api.history("account")), api.history("#1008")) == (guests_lines, [])
    assert api.read("/orders/1008")["user_id"] == "account"
    assert api.read("/orders/1003")["user_id"] == "buyer7@shop.example"
