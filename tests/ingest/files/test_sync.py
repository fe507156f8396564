import gzip
from dataclasses import replace

import pytest

from app.domain.items import ItemPatch, Listing
from app.store.items import catalogue
from app.store.sql.head import read_head

HEADER = "id,title,price,colour\n"
ROWS = [f"{n},Item {n},{n}.5,red\n" for n in range(10)]
WHOLE = HEADER + "".join(ROWS)
ALL = set("0123456789")


def head(cli):
    with cli.open() as database:
        return database.read(read_head)


def edit(cli, **fields):
    with cli.open() as database:
        database.write(catalogue.edit, [ItemPatch(**fields)])


def test_the_file_becomes_the_whole_catalogue(either, file):
    either.run("import-items", file(WHOLE), "--replace")
    either.run("import", file("user,item\nana,gone\n", "events.csv"))
    edit(either, item_id="0", vector=[1], categories=["old"], attributes={"note": "x"})
    vector = either.items()["0"].vector

    tonight = file(HEADER + "0,,1,\n" + "".join(ROWS[1:8]) + "new,New,2,blue\n")
    assert "to be retired: 3 items, such as '8'" in either.run("import-items", tonight, "--replace", "--dry-run").stdout
    assert "1 new, 8 known already. Changed: 1. Retired: 3." in either.run("import-items", tonight, "--replace").stdout
    items = either.items()
    assert items["0"] == Listing(attributes={"price": 1}, vector=vector, catalogued=True)
    assert (items["9"].title, items["gone"]) == ("Item 9", Listing(available=False))
    assert either.available() == {*"01234567", "new"}
    assert head(either).items_position == head(either).position

    either.run("import-items", file(WHOLE), "--replace")
    assert either.available() == ALL


def test_unchanged_items_cost_no_write_unless_something_else_has_edited_them(either, file, monkeypatch):
    monkeypatch.setattr("app.ingest.files.patches._CHUNK_ROWS", 3)
    path = file(WHOLE + "0,Again,1,\n")
    either.run("import-items", path, "--replace")
    before, items = head(either), either.items()
    assert items["0"] == Listing("Again", attributes={"price": 1}, catalogued=True)
    with monkeypatch.context() as patch:
        patch.delattr(catalogue, "edit")
        assert "Changed: 0. Retired: 0." in either.run("import-items", path, "--replace").stdout
    assert head(either) == before

    edit(either, item_id="5", available=False)
    assert "Changed: 1." in either.run("import-items", path, "--replace").stdout
    assert either.items() == items


def test_a_merge_does_not_pass_for_a_sync(cli, file):
    edit(cli, item_id="0", categories=["old"])
    cli.run("import-items", file(WHOLE))
    merged, position = cli.items()["0"], head(cli).position
    cli.run("import-items", file(WHOLE), "--replace")
    assert cli.items()["0"] == replace(merged, categories=[]) != merged
    assert head(cli).position == position + 1


def test_a_blank_vector_is_cleared(cli, file):
    cli.run("import-items", file("id,vector\na,[1]\nb,[2]\n"))
    cli.run("import-items", file("id,vector\na,[1]\nb,\n"), "--replace")
    assert [item.vector is None for item in cli.items().values()] == [False, True]


def test_a_cut_off_or_empty_file_retires_nothing(cli, file):
    cli.run("import-items", file(WHOLE))
    items, most = cli.items(), HEADER + "".join(ROWS[:8])
    feed = "<rss><channel>" + "".join(f"<item><id>{n}</id></item>" for n in range(8))
    for name, content, flags, words in [
        ("a.csv", "", ["--force"], "is empty"),
        ("a.csv", HEADER, ["--force"], "has no items"),
        ("a.csv", HEADER + "".join(ROWS[:4]), [], "more than half of the 10"),
        ("a.csv", most + "8,It", ["--force"], "has fewer cells"),
        ("a.csv", most + "8,Item 8,8.5,r", [], "may be cut off"),
        ("a.csv.gz", gzip.compress(WHOLE.encode())[:-12], ["--force"], "is damaged"),
        ("a.xml", feed, ["--force"], "is cut off"),
    ]:
        assert words in cli.refusal("import-items", file(content, name), "--replace", *flags)
    assert "nothing is retired" in cli.run("import-items", file(most + "8,It"), "--replace", "--skip-bad-rows").stderr
    assert cli.items() == items


@pytest.mark.parametrize(("rows", "flags"), [(5, []), (1, ["--force"])])
def test_more_than_half_are_retired_only_by_force(cli, file, rows, flags):
    cli.run("import-items", file(WHOLE))
    cli.run("import-items", file(HEADER + "".join(ROWS[:rows])), "--replace", *flags)
    assert cli.available() == set(map(str, range(rows)))


def test_the_item_of_a_skipped_row_stays_as_it_is(cli, file):
    cli.run("import-items", file("id\na\nb\nc\n"))
    cli.run("import-items", file("id,expires_at\na,\nb,soon\n"), "--replace", "--skip-bad-rows")
    assert cli.available() == {"a", "b"}
