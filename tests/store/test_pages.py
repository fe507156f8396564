from app.domain.items import ItemPatch
from app.store import feed
from app.store.items import catalogue
from app.store.sql import pages


def test_pages_of_large_items_are_bounded_in_bytes_and_miss_none(rather, database, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_BYTES", 10_000)
    patches = [ItemPatch(item_id=n, attributes={"text": "é" * 2000, "n": n}) for n in range(10)]
    database.write(catalogue.edit, patches)

    page, lengths = database.read(feed.read_page, feed.Cursor(), 0, [], {}), []
    while lengths.append(len(page.items)) or not page.is_last:
        page = database.read(feed.read_page, page.cursor, 0, [], {})

    assert lengths == [3, 3, 3, 1]
    assert database.read(lambda connection: [item.key for item in catalogue.with_features(connection, 9)]) == [
        *range(9)
    ]
    assert sorted(rather.open().ids_for("ana", filter="n>=7")) == ["7", "8", "9"]


def test_an_item_larger_than_a_page_makes_a_page_of_its_own(database, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_BYTES", 1)
    database.write(catalogue.edit, [ItemPatch(item_id=n, title="Mug") for n in range(2)])
    found, has_more = database.read(catalogue.changed_since, 0, 0)
    assert ([item.id for item in found], has_more) == (["0"], True)
