import json

from app.store.sql.head import read_head


def stored(side):
    return {row["id"]: json.loads(row["attributes"] or "{}") for row in side.rows("users")}


def test_columns_become_attributes_and_a_blank_cell_changes_nothing(either, file):
    path = file("Customer ID;country;age;zip;member\n007;DE;30;02134;TRUE\n8;FR;;90210;false\n9;;;;\n")
    assert "3 users: 3 new" in either.run("import-users", path).stdout
    either.run("import-users", file("id,country,age\n007,,31\n"))
    assert stored(either) == {
        "007": {"country": "DE", "age": 31, "zip": "02134", "member": True},
        "8": {"country": "FR", "zip": "90210", "member": False},
        "9": {},
    }


def test_json_holds_attributes_whole_or_one_by_one_and_later_rows_win(cli, file):
    rows = [{"user_id": 1, "attributes": {"tags": ["a"], "plan": "free"}, "country": "DE"}]
    rows += [{"user_id": 1, "attributes": {"plan": None}, "country": "AT"}]
    cli.run("import-users", file("\n".join(map(json.dumps, rows)), "users.jsonl"))
    assert stored(cli) == {"1": {"tags": ["a"], "country": "AT"}}


def test_importing_again_writes_nothing(cli, file):
    path = file("who,country\nana,DE\nbo,FR\n")
    flags = "--user-column", "who", "--where", "country = 'DE'"
    cli.run("import-users", path, *flags)
    with cli.open() as database:
        before = database.read(read_head)
        assert "0 new, 1 known" in cli.run("import-users", path, *flags).stdout
        assert database.read(read_head) == before
    assert stored(cli) == {"ana": {"country": "DE"}}


def test_a_bad_file_or_a_dry_run_stores_nothing(cli, file):
    assert "no attributes to import" in cli.refusal("import-users", file("user_id\nana\n"))
    path = file("user_id,country\nana,DE\n,FR\n")
    assert "line 3: user_id: is required" in cli.refusal("import-users", path)
    assert "{'country': 'DE'}" in cli.run("import-users", path, "--dry-run", "--skip-bad-rows").stdout
    assert stored(cli) == {}
