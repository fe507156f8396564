import time

import pytest

from tests.harness import eventually, ids

MUG = {
    "item_id": "sku-1",
    "title": "Red mug",
    "categories": ["kitchen"],
    "available": True,
    "blocked": False,
    "published_at": "2026-03-01T00:00:00Z",
    "expires_at": None,
    "attributes": {"price": 9.5, "size": {"h": 10, "w": 8}},
    "vector": [0.1, -2.0],
}


def all_pages(api, path, **query):
    pages = [api.read(path, **query)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.read(path, cursor=cursor, **query))
    return pages


def test_put_replaces_and_patch_merges(api):
    assert api.call("PUT", "/items/sku-1", MUG) == api.read("/items/sku-1") == MUG
    patched = api.call("PATCH", "/items/sku-1", {"attributes": {"stock": 3, "size": {"w": None}}, "vector": None})
    assert patched == MUG | {"attributes": {"price": 9.5, "size": {"h": 10}, "stock": 3}, "vector": None}
    replaced = api.call("PUT", "/items/sku-1", {"title": "Blue mug"})
    assert (replaced["title"], replaced["categories"], replaced["attributes"]) == ("Blue mug", [], {})


def test_an_array_creates_or_merges_in_order(api):
    api.call("PUT", "/items/sku-1", MUG)
    patches = [
        {"item_id": "sku-1", "available": False},
        {"item_id": 2, "title": "Jug"},
        {"item_id": 2, "categories": [7]},
    ]
    assert api.call("POST", "/items", patches) == {"accepted": 3, "created": 1}
    assert api.read("/items/sku-1") == MUG | {"available": False}
    assert [api.read("/items/2")[name] for name in ("title", "categories")] == ["Jug", ["7"]]


def test_the_length_of_vectors_can_change_only_when_none_of_the_old_length_remains(api):
    api.call("POST", "/items", [{"item_id": name, "vector": [1, 2]} for name in "ab"])
    assert api.patch("/items/a", json={"vector": [1, 2, 3]}).status_code == 422
    api.call("POST", "/items", [{"item_id": name, "vector": [1, 2, 3]} for name in "ab"])
    assert api.read("/items/b")["vector"] == [1, 2, 3]


def test_search_ignores_case_takes_text_literally_and_pages(api):
    titles = ["Große TASSE", "tasse, klein", "100% wool", "1000 pieces"]
    api.call("POST", "/items", [{"item_id": f"sku-{n}", "title": title} for n, title in enumerate(titles)])
    found = {q: ids(api.read("/items", q=q)) for q in ("tasse GROSSE", "100%", "SKU-3", "_")}
    assert found == {"tasse GROSSE": ["sku-0"], "100%": ["sku-2"], "SKU-3": ["sku-3"], "_": []}
    first = api.read("/items", limit=3)
    last = api.read("/items", cursor=first["next_cursor"])
    assert (ids(first), ids(last), last["next_cursor"]) == (["sku-0", "sku-1", "sku-2"], ["sku-3"], None)


def test_search_by_match_puts_the_exact_id_and_title_first_on_any_page(api):
    titles = ["UP", "Up (2009)", "Up in the Air", "Man Up", "Syrup", "Superman"]
    best_first = {"up": "Zebra"} | {str(n): title for n, title in enumerate(titles)}
    api.call("POST", "/items", [{"item_id": id_, "title": title} for id_, title in reversed(best_first.items())])
    pages = all_pages(api, "/items", q="up", order="match", limit=2)
    assert [item_id for page in pages for item_id in ids(page)] == list(best_first)
    assert ids(api.read("/items", q="up")) == list(reversed(best_first))
    assert api.get("/items", params={"cursor": pages[0]["next_cursor"]}).status_code == 422
    assert ids(api.read("/items", order="match", cursor="_".join([str(2**63 - 1)] * 3))) == []


def test_large_items_and_events_come_in_shorter_pages_to_the_end(api):
    large = [{"item_id": str(n), "attributes": {"text": "x" * 62_000}} for n in range(80)]
    api.call("POST", "/items", large)
    api.send([{"user_id": "ana", **fields} for fields in reversed(large)])
    for path, field in ("/items", "items"), ("/users/ana/interactions", "interactions"):
        pages = [page[field] for page in all_pages(api, path)]
        assert [len(page) for page in pages] == [68, 12]
        assert [entry["item_id"] for page in pages for entry in page] == [item["item_id"] for item in large]


@pytest.mark.parametrize(
    "hide",
    [("DELETE", None), ("PATCH", {"available": False}), ("PATCH", {"expires_at": 1}), ("PATCH", {"published_at": 9e9})],
)
def test_a_hidden_item_is_gone_from_every_kind_of_list_on_every_replica(rather, trained, hide):
    other = rather.open()
    top = other.ids_for("a0")[0]
    trained.call(hide[0], f"/items/{top}", hide[1])
    lists = [
        other.ids_for("a0", k=45),
        other.ids_for("a0", k=45, explore=1),
        other.ids_for("stranger", k=59)[:45],
        ids(other.read("/items/b-0/similar", k=45)),
        ids(other.call("POST", "/recommendations", {"history": ["a-0"], "k": 45})),
    ]
    assert [(top in found, len(found)) for found in lists] == [(False, 45)] * 5
    assert ids(other.call("POST", "/recommendations", {"candidates": [top]})) == []


def test_an_item_expires_with_no_further_write(api):
    api.call("POST", "/items", [{"item_id": "stays"}, {"item_id": "goes", "expires_at": time.time() + 0.5}])
    assert eventually(lambda: api.ids_for("ana") == ["stays"], seconds=30)


def test_retiring_keeps_an_items_events_unless_they_are_purged(api):
    api.like("ana", "mug", "jug")
    api.call("DELETE", "/items/mug")
    assert len(api.history("ana")) == 2
    api.call("DELETE", "/items/mug", purge=True)
    assert [event["item_id"] for event in api.history("ana")] == ["jug"]
    api.call("PATCH", "/items/mug", {"available": True})
    assert api.ids_for("ana") == ["mug"]


def test_a_change_of_categories_shows_in_the_next_request(api):
    api.call("PUT", "/items/mug", {"categories": ["a", "b"]})
    assert api.ids_for("ana", category="a") == ["mug"]
    api.call("PATCH", "/items/mug", {"categories": ["b", "c"]})
    assert [api.ids_for("ana", category=name) for name in "abc"] == [[], ["mug"], ["mug"]]
    assert api.ids_for("ana", category=["a", "c"], exclude_category="b") == []


def test_a_category_of_one_item_in_a_thousand_still_fills_the_list(trained):
    items = [{"item_id": n, "categories": ["rare" if n % 1000 == 0 else "common"]} for n in range(10_000)]
    trained.call("POST", "/items", items)
    assert set(trained.ids_for("a0", category="rare")) == {str(n) for n in range(0, 10_000, 1000)}


def test_filters_compare_numbers_texts_dates_and_members_of_lists(api):
    attributes = {
        "a": {"price": 9.5, "brand": "acme", "code": "007", "tags": ["new", "red"], "out": "2020-05-01", "sale": True},
        "b": {"price": 20, "brand": "Acme", "code": 7, "tags": ["red"], "out": "2024-01-01T00:00:00Z", "sale": False},
        "c": {"price": "100", "code": "7", "ean": 3891637997717104548},
        "d": {"ean": 3891637997717104549},
    }
    api.call("POST", "/items", [{"item_id": name, "attributes": values} for name, values in attributes.items()])
    expected = {
        "price<=20": "ab",
        "price<20": "a",
        "price > 9.5": "bc",
        "price=20.0": "b",
        "brand=acme": "a",
        "brand!=acme": "bcd",
        "code=7": "bc",
        "tags=red": "ab",
        "tags!=new": "bcd",
        "out>=2021-01-01": "b",
        "sale=true": "a",
        "ean=3891637997717104548": "c",
        "unheard=1": "",
    }
    assert {term: "".join(api.ids_for("ana", filter=term)) for term in expected} == expected
    assert api.ids_for("ana", filter=["tags=red", "price>10"]) == ["b"]


def test_max_age_counts_from_publication_or_else_from_first_mention(api):
    api.like("bo", "old-by-event", timestamp=time.time() - 7200)
    api.like("bo", "new-by-event")
    api.call("PUT", "/items/old-by-date", {"published_at": time.time() - 7200})
    assert api.ids_for("ana", max_age=3600) == ["new-by-event"]


def test_details_come_with_the_list(api):
    api.call("PUT", "/items/sku-1", MUG)
    (item,) = api.list_for("ana", details=True)["items"]
    assert item == {name: MUG[name] for name in ("item_id", "title", "categories", "attributes")} | {
        "score": item["score"]
    }
