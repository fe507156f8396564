import csv
import io
import json

import pytest

# Each column's cells, and what they become.
CLEAR = {
    "dollars": (["$9.50", "-$3", "$ 1,200"], [9.5, -3, 1200]),
    "codes": (["12.00 USD", "USD 7", "on request"], [12, 7, "on request"]),
    "english": (["1,234.25", "1,200", "5"], [1234.25, 1200, 5]),
    "german": (["1.234,25", "1.200", "5"], [1234.25, 1200, 5]),
    "french": (["1\u202f234,50\xa0€", "9,5 €", ""], [1234.5, 9.5, None]),
    "spaced": (["1\xa0500", "3", ""], [1500, 3, None]),
    "swiss": (["CHF 1'234.50", "CHF 2", ""], [1234.5, 2, None]),
    "indian": (["₹1,23,456.50", "₹1,200", ""], [123456.5, 1200, None]),
    "price": (["9,50", "12", ""], [9.5, 12, None]),
    "plain": (["1.200", "5", ""], [1.2, 5, None]),
    "packs": (["500 PCS", "ABC 123", ""], ["500 PCS", "ABC 123", None]),
    "phones": (["555 123 456", "555 123 457", ""], ["555 123 456", "555 123 457", None]),
    "addresses": (["192.168.100.200", "10.100.100.100", ""], ["192.168.100.200", "10.100.100.100", None]),
}
DOUBTFUL = {
    "cost": (["1,200", "950"], [1200, 950], [1.2, 950]),
    "euros": (["€1.200", "€5"], [1.2, 5], [1200, 5]),
    "mixed": (["$1.50", "$1,50"], [1.5, "$1,50"], ["$1.50", 1.5]),
    "sizes": (["38,40", "40,42"], [38.4, 40.42], [38.4, 40.42]),
    "currencies": (["1.50 USD", "2.00 EUR"], [1.5, 2], [1.5, 2]),
}


def table(columns):
    text = io.StringIO()
    rows = zip(*(cells for cells, *_ in columns.values()), strict=True)
    csv.writer(text).writerows([["id", *columns], *([n, *row] for n, row in enumerate(rows))])
    return text.getvalue()


def stored(cli, columns):
    items = cli.items().values()
    return {name: [item.attributes.get(name) for item in items] for name in columns}


def test_amounts_become_numbers_where_the_column_leaves_no_doubt(cli, file):
    cli.run("import-items", file(table(CLEAR)))
    assert stored(cli, CLEAR) == {name: numbers for name, (_, numbers) in CLEAR.items()}


def test_a_doubtful_column_stays_text_until_the_flag_settles_it(cli, file):
    path = file(table(DOUBTFUL))
    assert cli.run("import-items", path).stderr.count("Pass --decimal") == len(DOUBTFUL)
    assert cli.items()["0"].attributes == {name: cells[0] for name, (cells, *_) in DOUBTFUL.items()}
    for n, mark in enumerate(".,", 1):
        cli.run("import-items", path, "--decimal", mark)
        assert stored(cli, DOUBTFUL) == {name: readings[n] for name, readings in DOUBTFUL.items()}


@pytest.mark.parametrize(
    ("content", "stock"),
    [
        ("id;price;stock\nmug;19,90;1.500\n", 1500),
        ("id;weight;stock\nmug;0,5;1.500\n", 1500),
        ('id,price,stock\nmug,$19.90,"1,500"\n', 1500),
        ("id;price;stock\nmug;19.90;1.500\n", 1.5),
        ('id,sizes,stock\nmug,"38,40",1.500\n', 1.5),
    ],
)
def test_a_column_that_shows_no_decimal_mark_takes_that_of_the_others(cli, file, content, stock):
    cli.run("import-items", file(content))
    assert cli.attribute("stock") == {"mug": stock}


def test_json_keeps_its_types_but_for_amounts_in_strings(cli, file):
    rows = [{"id": 1, "price": "1.234,50 €", "size": "42"}, {"id": 2, "price": 1.234, "size": "43"}]
    cli.run("import-items", file(json.dumps(rows), "items.json"))
    assert stored(cli, ["price", "size"]) == {"price": [1234.5, 1.234], "size": ["42", "43"]}


def test_doubtful_money_stops_an_import_of_events(cli, file):
    arguments = "import", file('user,item,total\nana,mug,"1,200"\n'), "--value-column=total"
    assert "line 2: total '1,200'" in cli.refusal(*arguments)
    cli.run(*arguments, "--decimal=.")
    assert cli.events("value") == [(1200,)]


@pytest.mark.parametrize("where", ["price > 0", "price != '0.00 USD'"])
def test_a_condition_sees_an_amount_as_a_number_or_as_its_text(cli, file, where):
    cli.run("import-items", file("id,price\na,0.00 USD\nb,5.00 USD\n"), "--where", where)
    assert list(cli.items()) == ["b"]


@pytest.mark.parametrize(
    ("cells", "prices", "words"),
    [
        (["$9.50", "Call", "Call"], [9.5, "Call", "Call"], "such as 'Call'"),
        (["$9.50", "012"], [9.5, "012"], "such as '012'"),
        (["12.00 dollars"], ["12.00 dollars"], "is text, not a number"),
        (["1.200", "950"], [1.2, 950], "is read as 1.2. If the point marks thousands, pass --decimal ,"),
    ],
)
def test_a_price_is_never_misread_in_silence(cli, file, cells, prices, words):
    assert words in cli.run("import-items", file(table({"price": [cells]}))).stderr
    assert stored(cli, ["price"]) == {"price": prices}


def test_a_column_named_value_may_be_written_as_any_amount(cli, file):
    cli.run("import", file("user;item;type;value\nana;mug;purchase;1.234,50\nana;pot;view;\n"))
    assert cli.events("value") == [(1234.5,), (None,)]


def test_a_value_that_may_be_thousands_is_pointed_out(cli, file):
    arguments = "import", file("user;item;sum\nana;mug;1.200\n"), "--value-column=sum"
    assert "is read as 1.2" in cli.run(*arguments, "--dry-run").stderr
    assert "Warning" not in cli.run(*arguments, "--decimal=,").stderr
    assert cli.events("value") == [(1200,)]


def test_a_mapping_reads_nan_as_blank(cli, file):
    assert "read as blank" in cli.run("import-items", file("ITEM_ID,PRICE\na,NaN\nb,5\n")).stderr
    assert cli.attribute("price") == {"a": None, "b": 5}
