import json

import numpy as np
import pytest

from app.domain import times
from app.domain.items import Listing


@pytest.fixture
def npy(tmp_path):
    def write(array):
        np.save(tmp_path / "vectors.npy", array)
        return tmp_path / "vectors.npy"

    return write


def test_movielens_needs_no_flags(either, file):
    path = file('movieId,title,genres\n11,"President, The ""A""\n2,3 (1995)",Comedy|Drama|Romance\n')
    assert "1 items: 1 new" in either.run("import-items", path).stdout
    assert either.items() == {
        "11": Listing('President, The "A"\n2,3 (1995)', ["Comedy", "Drama", "Romance"], catalogued=True)
    }


def test_other_columns_become_attributes_with_numbers_as_numbers_and_codes_as_text(cli, file):
    path = file(
        ";sku;price;stock;zip;gtin;size;sale;available;expires_at\n"
        "0;007;9,5;3;02134;8078873160882064481;38;TRUE;no;13.03.2030\n"
        "1;7;1200;-1;90210;1;1e5;false;;\n"
    )
    cli.run("import-items", path)
    first, second = cli.items().values()
    assert json.dumps([first.attributes, second.attributes]) == json.dumps(
        [
            {"price": 9.5, "stock": 3, "zip": "02134", "gtin": "8078873160882064481", "size": 38, "sale": True},
            {"price": 1200, "stock": -1, "zip": "90210", "gtin": "1", "size": "1e5", "sale": False},
        ]
    )
    assert (first.available, second.available) == (False, True)
    assert f"{times.to_datetime(first.expires_at):%F}" == "2030-03-13"


@pytest.mark.parametrize("price", ["50%", "n/a"])
def test_a_number_that_stays_text_is_pointed_out(cli, file, price):
    result = cli.run("import-items", file(f'id,price\na,1\nb,2\nc,"{price}"\n'))
    assert f"'price' is text, not a number, in 1 of its cells, such as '{price}' (line 4)" in result.stderr


def test_a_file_merges_into_the_catalogue_like_a_post(either, file):
    mug = {"item_id": 1, "title": "Mug", "categories": ["a|b"], "attributes": {"price": 1, "brand": "007"}}
    mug |= {"vector": [1, 2], "published_at": 5, "colour": "red"}
    either.run("import-items", file(json.dumps(mug), "items.jsonl"))
    assert "0 new, 1 known" in either.run("import-items", file("item_id,title,price\n1,,2.5\n")).stdout
    attributes, vector = {"price": 2.5, "brand": "007", "colour": "red"}, np.float32([1, 2]).tobytes()
    assert either.items()["1"] == Listing(
        "Mug", ["a|b"], True, 5 * times.SECOND, None, attributes, vector, catalogued=True
    )

    resets = '{"item_id": 1, "published_at": null, "vector": null}\n{"item_id": 1, "attributes": {"price": null}}'
    either.run("import-items", file(resets, "items.jsonl"))
    assert either.items()["1"] == Listing("Mug", ["a|b"], attributes={"brand": "007", "colour": "red"}, catalogued=True)


def test_a_bad_row_stores_nothing(cli, file):
    path = file("item_id,available\n" + "".join(f"{n},true\n" for n in range(1500)) + "last,perhaps\n")
    assert "line 1502: available" in cli.refusal("import-items", path)
    assert cli.items() == {}


def test_vectors_stay_with_their_rows_when_others_are_left_out(either, file, npy):
    path = file("item_id,stock\na,0\n\n..,1\nb,1\nc,1\n")
    vectors = npy(np.arange(8, dtype=np.float16).reshape(4, 2))
    result = either.run("import-items", path, "--vectors", vectors, "--where", "stock > 0", "--skip-bad-rows")
    assert "2 items: 2 new" in result.stdout
    stored = {id_: np.frombuffer(item.vector, "<f4").tolist() for id_, item in either.items().items()}
    assert stored == {"b": [4, 5], "c": [6, 7]}


@pytest.mark.parametrize(
    ("vectors", "words"),
    [
        (np.ones((3, 2)), "has 2 rows, but"),
        (np.ones(2), "one row of numbers for each row"),
        (np.array([["a"], ["b"]]), "one row of numbers for each row"),
        (np.array([{}, {}]), "not an array of numbers"),
        (np.array([[1], [np.nan]]), "line 3: vector"),
    ],
)
def test_vectors_that_do_not_fit_are_refused(cli, file, npy, vectors, words):
    assert words in cli.refusal("import-items", file("item_id\na\nb\n"), "--vectors", npy(vectors))


def test_a_vector_of_another_length_stores_nothing_however_late_it_comes(cli, file):
    cli.run("import-items", file('item_id,vector\nmug,"[1, 2]"\n'))
    late = "item_id,vector\n" + "".join(f"{n},\n" for n in range(1500)) + "jug,[1]\n"
    assert "the catalogue's vectors have 2" in cli.refusal("import-items", file(late))
    assert "line 1503: vector: has 2 numbers" in cli.refusal("import-items", file(late + 'cup,"[1, 2]"\n'))
    assert list(cli.items()) == ["mug"]


def test_categories_and_stock_are_pointed_out_until_flags_settle_them(cli, file):
    path = file('id,category,stock,status\na,"summer, cotton",3,live\nb,hats,0,live\nc,hats,,live\nd,,"1,200.0",live\n')
    warnings = cli.run("import-items", path, "--dry-run").stderr
    assert "'summer, cotton' (line 2) is taken as one category" in warnings
    assert "'stock', 'status' may hold stock or status" in warnings

    flags = "--category-separator", ",", "--available-where", "stock > 0 AND status = 'live'"
    assert "Warning" not in cli.run("import-items", path, *flags).stderr
    assert cli.items()["a"].categories == ["summer", "cotton"]
    assert cli.available() == {"a", "d"}
    assert "--available-where: " in cli.refusal("import-items", path, "--available-where", "stok > 0")


def test_columns_in_another_language_are_pointed_out_with_their_flags(cli, file):
    warnings = cli.run("import-items", file("ID;Nom;Catégorie;Quantité;Family\n1;Tasse;Cuisine;0;tasse\n")).stderr
    for flag in "--title-column", "--category-column", "--available-where", "--family-column":
        assert flag in warnings


def test_repeated_ids_and_unnamed_columns_are_pointed_out(cli, file):
    path = file("1|Jug|12.5|\n2|Mug|4|\n1||5|\n")
    result = cli.run("import-items", path, "--no-header", "--item-column=1", "--title-column=2")
    assert "1 ids are repeated, such as '1' (line 1 and line 3)" in result.stderr
    assert "not used: column 3\n" in result.stderr
    assert "2 items: 2 new" in result.stdout


def test_the_rows_of_one_id_are_one_item_that_the_first_available_row_describes(cli, file):
    rows = [
        "sku,title,category,available,price,regular_price,size,note",
        "boot,Boot,shoes,no,90,120,40,lined",
        "hat,Hat,,no,5,,,",
        "boot,,,yes,80,,41,",
        "hat,Chapeau,,,,,,",
        "boot,Botte,sale,yes,95,,42,",
    ]
    assert "2 items, of which 1 are unavailable" in cli.run("import-items", file("\n".join(rows))).stderr
    boot, hat = cli.items().values()
    assert (boot.available, boot.categories) == (True, ["shoes", "sale"])
    assert boot.attributes == {"price": 80, "size": [41, 42], "note": "lined"}
    assert (hat.available, hat.title) == (False, "Hat")


def test_rows_that_are_too_large_together_store_nothing(cli, file):
    path = file("id,category\n" + "".join(f"mug,c{n}\n" for n in range(1001)))
    assert "the rows of 'mug', together: categories" in cli.refusal("import-items", path)


def test_a_family_is_text_and_its_variants_options_get_plain_names(cli, file):
    path = file("sku,Family,model,Größe,Colour\na,Drinks,007,S,red\nb,Drinks,,M,red\n")
    cli.run("import-items", path, "--family-column=model")
    a, b = (item.attributes for item in cli.items().values())
    assert a == {"Family": "Drinks", "family": "007", "Größe": "S", "size": "S", "Colour": "red", "color": "red"}
    assert b == {"Family": "Drinks", "Größe": "M", "Colour": "red"}


def test_an_id_within_a_spreadsheets_formula_is_read_without_it(cli, file):
    path = file('Book Id,ISBN\n1,"=""000000001X"""\n2,"="""""\n3,"="""""\n')
    assert "line 3: item_id: is required" in cli.refusal("import-items", path, "--item-column=ISBN")
    cli.run("import-items", path, "--item-column=ISBN", "--skip-bad-rows")
    assert list(cli.items()) == ["000000001X"]


@pytest.mark.parametrize("titles", [['"Lucky" mug', '12" plate'], ['"Lucky mug', 'Plate 12"']])
def test_quotes_that_are_plain_text_need_their_flag(cli, file, titles):
    path = file("id\ttitle\tprice\n" + "".join(f"{n}\t{title}\t4\n" for n, title in enumerate(titles)), "items.tsv")
    assert "--no-quotes" in cli.refusal("import-items", path)
    cli.run("import-items", path, "--no-quotes")
    assert [item.title for item in cli.items().values()] == titles


def test_a_quoted_cell_that_looks_like_rows_can_be_vouched_for(cli, file):
    cli.run("import-items", file('id\ttitle\n1\t"a\n2\tb"\n', "items.tsv"), "--quotes")
    assert cli.items()["1"].title == "a\n2\tb"
