import json

import duckdb
import pytest

ORDERS = [
    {"no": 1, "who": {"id": "ana"}, "cart": {"lines": [{"sku": "mug", "sum": 5}, {"sku": "jug", "sum": 7}] * 2}},
    {"no": 2, "who": {"id": "bo"}, "cart": {"lines": []}},
    {"no": 3, "who": {"id": "cy"}, "cart": {"lines": [{"sku": "mug", "sum": 5}]}},
]
FLAGS = ["--user-column=who.id", "--item-column=cart.lines.sku"]


@pytest.mark.parametrize("suffix", ["json", "parquet", "csv"])
def test_a_list_on_a_path_gives_a_row_for_each_member(cli, file, suffix):
    source = file(json.dumps(ORDERS), "orders.json")
    if suffix != "json":
        cells = "*" if suffix == "parquet" else "no, to_json(who) AS who, to_json(cart) AS cart"
        duckdb.sql(f"COPY (SELECT {cells} FROM '{source}') TO '{source.with_suffix(f'.{suffix}')}'")
    money = "--value-column=cart.lines.sum", "--event-id-column=no"
    result = cli.run("import", source.with_suffix(f".{suffix}"), *FLAGS, *money)
    assert cli.events("user_id", "item_id", "value") == [("ana", "jug", 14), ("ana", "mug", 10), ("cy", "mug", 5)]
    assert "with an empty list" in result.stderr


def test_a_list_of_ids_gives_an_event_for_each(cli, file):
    cli.run(
        "import", file('{"user": 1, "skus": ["a", 7]}\n{"user": 2, "skus": "b"}', "log.jsonl"), "--item-column=skus"
    )
    assert cli.events("user_id", "item_id") == [("1", "7"), ("1", "a"), ("2", "b")]


def test_a_path_that_leads_nowhere_or_into_a_second_list_is_refused(cli, file):
    path = file(json.dumps([order | {"notes": [{"at": 1}]} for order in ORDERS]), "orders.json")
    assert "no row has anything at 'who.idd'" in cli.refusal("import", path, *FLAGS, "--user-column=who.idd")
    assert "'notes' is a second list" in cli.refusal("import", path, *FLAGS, "--time-column=notes.at")


def test_a_path_is_never_sql(cli, file):
    key = "x'); DROP TABLE cells; --/~\"{a}"
    cli.run("import", file(json.dumps({"user": 1, "p": {key: "mug"}}), "log.jsonl"), f"--item-column=p.{key}")
    assert cli.events("item_id") == [("mug",)]


@pytest.mark.parametrize("in_stock", ["stock > 0", "variants.stock > 0", "(variants ->> 'stock')::INTEGER > 0"])
def test_variants_become_items_and_categories_stay_together(cli, file, in_stock):
    variants = [{"sku": "s", "stock": 0, "price": 5}, {"sku": "m", "stock": 2, "price": 6}]
    tee = {"name": "Tee", "variants": variants, "groups": [{"name": "summer"}, {"name": "cotton"}]}
    flags = "--item-column=variants.sku", "--category-column=groups.name"
    cli.run("import-items", file(json.dumps(tee), "items.jsonl"), *flags, "--available-where", in_stock)
    assert [(item.title, item.categories) for item in cli.items().values()] == [("Tee", ["summer", "cotton"])] * 2
    assert cli.attribute("price") == {"s": 5, "m": 6}
    assert cli.available() == {"m"}


def test_a_variants_own_fields_win_over_its_products_and_are_read_as_columns(cli, file):
    variants = [{"sku": "s", "price": "$5.00", "stock": 0}, {"sku": "m"}]
    path = file(json.dumps({"name": "Tee", "price": "$9.00", "variants": variants}), "items.jsonl")
    assert "'stock' may hold stock" in cli.run("import-items", path, "--item-column=variants.sku").stderr
    expected = [{"sku": "s", "price": 5, "stock": 0}, {"sku": "m", "price": 9}]
    assert [cli.items()[id_].attributes for id_ in "sm"] == expected


def test_a_condition_takes_paths(cli, file):
    arguments = "import", file(json.dumps(ORDERS), "orders.json"), *FLAGS, "--where"
    assert "no row has anything at 'who.idd'" in cli.refusal(*arguments, "who.idd = 'ana'")
    cli.run(*arguments, "cart.lines.sum < 6 AND who.id.upper() NOT IN ('ANA', 'no.one')")
    assert cli.events("user_id", "item_id") == [("cy", "mug")]


def test_an_orders_total_is_not_counted_for_each_of_its_lines(cli, file):
    path = file(json.dumps([order | {"total": 24} for order in ORDERS]), "orders.json")
    assert "'total' stands outside the list" in cli.refusal("import", path, *FLAGS, "--value-column=total")
