import pytest

HEADER = "Handle,Title,Variant SKU,Status\n"


@pytest.fixture
def api(rather):
    return rather.open(catalogued_only=False)


def block(api, name, blocked=True):
    return " ".join(api.call("PATCH", f"/items/{name}", {"blocked": blocked}).get("warnings", []))


def put(api, **families):
    api.call("POST", "/items", [{"item_id": id_, "attributes": {"family": name}} for id_, name in families.items()])


def listed(api):
    return set(api.ids_for("stranger", variants=True))


def test_a_block_follows_a_renamed_handle_and_is_lifted_by_the_new_one(rather_on_sqlite, cli, file, monkeypatch):
    monkeypatch.setattr("app.ingest.files.patches._CHUNK_ROWS", 1)
    api = rather_on_sqlite.open()

    def sync(handle, *skus):
        rows = "".join(f"{handle},Tee,{sku},active\n" for sku in skus)
        cli.run("import-items", file(f"{HEADER}{rows}mug,Mug,MUG,active\n"), "--replace")
        return listed(api)

    sync("tee", "S", "M")
    assert not block(api, "tee")
    assert sync("shirt", "XS", "S", "M") == sync("top", "XS", "S", "M", "L") == {"MUG"}
    assert api.read("/items/top")["blocked"]
    assert not block(api, "top", False)
    assert listed(api) == sync("top", "XS", "S", "M", "L") == {"MUG", "XS", "S", "M", "L"}


def test_a_variant_that_leaves_a_blocked_product_takes_the_block_and_spares_its_new_one(api):
    put(api, a="tee", b="tee", c="tee", d="cap", hat="hat")
    block(api, "tee")
    block(api, "hat")
    put(api, a="cap", b=None, hat="beanie")
    assert listed(api) == {"d"}
    assert "'a' of 'cap' has a block of its own" in block(api, "cap", False)
    assert not block(api, "beanie", False)
    assert listed(api) == {"d", "hat"}


def test_a_block_on_an_unknown_id_is_pointed_out_and_makes_no_item_to_list(api):
    put(api, mug=None)
    assert "No item or product is named 'mgu'" in block(api, "mgu")
    assert "No item or product is named 'mgu'" in block(api, "mgu", False)
    assert "'jgu'" in api.call("POST", "/items", [{"item_id": "jgu", "blocked": False}])["warnings"][0]
    block(api, "mgu", None)
    assert listed(api) == {"mug"}
    assert "warnings" not in api.call("PATCH", "/items/jug", {"title": "Jug"})
    assert listed(api) == {"mug", "jug"}


def test_an_id_can_be_blocked_ahead_of_its_arrival(api):
    names = "saved", "liked", "tee"
    assert all(block(api, name) for name in names)
    put(api, saved=None, small="tee")
    api.like("ana", "liked")
    assert listed(api) == set()
    assert not any(block(api, name, False) for name in names)
    api.call("PATCH", "/items/tee", {"attributes": {"sale": True}})
    assert listed(api) == {"saved", "liked", "small"}
