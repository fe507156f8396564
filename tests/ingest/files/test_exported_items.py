"""Catalogues as other programs write them."""

import json

import pytest

from app.domain import times

SHOPIFY_HEADERS = [
    "Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Option1 Name,Option1 Value,Variant SKU,"
    "Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Variant Price,Image Src,Variant Image,"
    "Cost per item,Status",
    "URL handle,Title,Description,Vendor,Type,Tags,Published on online store,Option1 name,Option1 value,SKU,"
    "Inventory tracker,Inventory quantity,Continue selling when out of stock,Price,Product image URL,Variant image URL,"
    "Cost per item,Status",
]
SHOPIFY_ROWS = """tee,Tee,<p>Soft <b>cotton</b></p>,Acme,Shirts,"summer, cotton",TRUE,Size,S,TEE-S,shopify,3,deny,10.00,https://a.example/1.jpg,,4,active
tee,,,,,,,,M,TEE-M,shopify,0,deny,20.00,https://a.example/2.jpg,,4,
tee,,,,,,,,L,,shopify,0,CONTINUE,30.00,,https://a.example/l.jpg,4,
tee,,,,,,,,,,,,,,https://a.example/3.jpg,,,
card,Card,,Acme,,,true,Title,Default Title,'007,,0,deny,5.00,,,,Active
cap,Cap,,Acme,,,true,Size,S,CAP-S,,,deny,8.00,,,,draft
cap,,,,,,,,M,CAP-M,,,deny,8.00,,,,
mug,Mug,,Acme,,,false,Title,Default Title,,,,deny,8.00,,,,active
""".splitlines(keepends=True)


@pytest.mark.parametrize(
    ("header", "order"), [(SHOPIFY_HEADERS[0], 1), (SHOPIFY_HEADERS[1], -1)], ids=["older", "newer, sorted"]
)
def test_shopify_products(cli, file, header, order):
    result = cli.run("import-items", file(f"{header}\n" + "".join(SHOPIFY_ROWS[::order])))
    for words in "taken for Shopify products", "with only a further picture", "with no SKU", "used: 'Cost per item'":
        assert words in result.stderr
    prices = {"TEE-S": 10, "TEE-M": 20, "Tee - L": 30, "007": 5, "CAP-S": 8, "CAP-M": 8, "Mug": 8}
    assert cli.attribute("price") == prices
    assert cli.available() == {"TEE-S", "Tee - L", "007"}
    medium, large = cli.items()["TEE-M"], cli.items()["Tee - L"]
    assert (medium.title, medium.categories) == ("Tee", ["Shirts", "summer", "cotton"])
    expected = {"family": "tee", "size": "M", "Vendor": "Acme", "description": "Soft cotton"}
    assert medium.attributes.items() >= (expected | {"image_url": "https://a.example/1.jpg"}).items()
    assert large.attributes["image_url"] == "https://a.example/l.jpg"
    assert medium.attributes.keys() - expected.keys() == {"price", "image_url", "Type", "always_in_stock"}


def test_flags_win_over_a_mapping(cli, file):
    flags = "--item-column=Handle", "--category-column=Vendor", "--available-where=Status = 'draft'"
    cli.run("import-items", file(f"{SHOPIFY_HEADERS[0]}\n" + "".join(SHOPIFY_ROWS)), *flags)
    assert {id_: item.categories for id_, item in cli.items().items()} == {
        handle: ["Acme"] for handle in ("tee", "card", "cap", "mug")
    }
    assert cli.available() == {"cap"}


def test_a_flag_that_names_a_mappings_own_column_keeps_its_reading(cli, file):
    path = file(f"{SHOPIFY_HEADERS[0]}\n" + "".join(SHOPIFY_ROWS))
    cli.run("import-items", path, "--item-column=variant sku", "--category-column=Tags")
    assert cli.available() == {"TEE-S", "Tee - L", "007"}
    assert cli.items()["TEE-M"].categories == ["summer", "cotton"]


def test_a_shops_column_is_stored_only_if_it_is_harmless_or_asked_for(cli, file):
    header = "Handle,Title,Variant SKU,Variant Inventory Qty,Cost of goods,Fabric (product.metafields.shopify.fabric)\n"
    path = file(header + "tee,Tee,T,3,4.5,linen\ntee,,U,3,4.5,\n")
    cli.run("import-items", path, "--keep-column=cost of goods", "--keep-column=Variant Inventory Qty")
    assert cli.items()["U"].attributes.items() >= {"Cost of goods": 4.5, "Variant Inventory Qty": 3}.items()
    cli.run("import-items", path)
    assert cli.items()["U"].attributes == {"family": "tee", "Fabric (product.metafields.shopify.fabric)": "linen"}
    assert "found no column 'Margin' (--keep-column)" in cli.refusal("import-items", path, "--keep-column=Margin")


@pytest.mark.parametrize(
    ("content", "families"),
    [
        ("Handle,Title,Variant SKU\ntee,Tee,tee\ntee,,tee-l\nmug,Mug,mug\n", ["mug", "tee group", "tee group"]),
        ("id,title,availability,item_group_id,size\n1,T,in stock,1,S\n2,T,in stock,1,L\n", ["1 group", "1 group"]),
        ("id,title,availability,item_group_id,size\n1,T,in stock,1,\n2,T,in stock,1,L\n", ["1", "1"]),
    ],
)
def test_a_variant_that_its_family_is_named_after_does_not_become_the_parent(cli, file, content, families):
    cli.run("import-items", file(content))
    assert sorted(cli.attribute("family").values()) == families


def test_a_column_that_the_shop_has_added_wins_over_a_mapping(cli, file):
    header = "Handle,Title,Variant SKU,Tags,Status,product_id,category,attributes,Option1 Value\n"
    cli.run("import-items", file(header + 'tee,Tee,T,red,draft,17,shirts,"{""fit"":1}",S\n'))
    tee = cli.items()["17"]
    assert (tee.categories, tee.attributes["fit"], tee.available) == (["shirts"], 1, False)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,title,availability,availability_date,status\n1,Jug,in stock,,draft\n", ": 'status' may hold"),
        ("ID,Name,Published,Regular price,Stock,Tax status,Hidden\n1,Jug,1,5,2,none,1\n", ": 'Hidden' may hold"),
        ("Handle,Title,Variant SKU,Variant Inventory Tracker\ntee,Tee,T,shopify\n", "tracked but is not in the file"),
    ],
)
def test_stock_that_a_mapping_cannot_use_is_pointed_out(cli, file, content, words):
    assert words in cli.run("import-items", file(content)).stderr


def test_categories_lose_the_escapes_of_html(cli, file):
    cli.run("import-items", file("id,title,availability,product_type\n1,Pot,in stock,Home &gt; Pots &amp; pans\n"))
    assert cli.items()["1"].categories == ["Home", "Pots & pans", "Home > Pots & pans"]


def test_a_category_separator_wins_over_a_mappings_own(cli, file):
    path = file('Handle,Title,Variant SKU,Tags\ntee,Tee,T,"red, white/blue"\n')
    cli.run("import-items", path, "--category-separator=/")
    assert cli.items()["T"].categories == ["red, white", "blue"]


def test_a_state_that_a_mapping_does_not_know_is_a_bad_row(cli, file):
    path = file("Handle;Title;Variant SKU;Published\ntee;Tee;T;WAHR\n")
    assert "line 2: Published: must be one of true, false" in cli.refusal("import-items", path)


WOOCOMMERCE = r"""ID,Type,SKU,Name,Published,Visibility in catalog,Date sale price ends,In stock?,Sale price,Regular price,Categories,Images,Parent,Attribute 1 name,Attribute 1 value(s)
1,variable,,Scarf,1,visible,,1,,,"Clothing > Scarves, Pots\, pans","https://a.example/1.jpg, https://a.example/2.jpg",,Colour,"Red, Blue"
2,variation,red,Scarf - Red,1,visible,,backorder,"9,50",15,,,id:1,Colour,Red
3,variation,blue,Scarf - Blue,1,visible,2020-01-01 23:59:59,0,5,15,,,id:1,Colour,Blue
4,variable,hat,Hat,0,visible,,1,,,Hats,,,,
5,variation,hat-s,Hat - S,1,visible,,1,,7,,,hat,,
6,simple,draft,Draft,'-1,visible,,1,,7,,,,,
7,simple,secret,Secret,1,hidden,,1,,7,,,,,
"""  # noqa: E501


def test_woocommerce_products(cli, file):
    assert "taken for WooCommerce products" in cli.run("import-items", file(WOOCOMMERCE)).stderr
    assert cli.available() == {"1", "red"}
    assert cli.attribute("price") == {
        "1": None,
        "red": 9.5,
        "blue": 15,
        "hat": None,
        "hat-s": 7,
        "draft": 7,
        "secret": 7,
    }
    red = cli.items()["red"]
    assert red.categories == ["Clothing", "Scarves", "Clothing > Scarves", "Pots, pans"]
    assert red.attributes.items() >= {"family": "1", "colour": ["Red"], "image_url": "https://a.example/1.jpg"}.items()
    assert cli.attribute("family")["1"] == "1"


def test_a_woocommerce_variation_shares_its_family_but_not_a_siblings_price(cli, file):
    rows = "SKU,Name,Published,Regular price,Parent\n'-p,P,1,,\na,A,1,5,'-p\nb,B,1,,'-p\n"
    cli.run("import-items", file(rows))
    assert cli.attribute("price") == {"-p": None, "a": 5, "b": None}
    assert set(cli.attribute("family").values()) == {"-p"}


def test_a_woocommerce_family_is_its_parents_id_whichever_column_gives_ids(cli, file):
    path = file("ID,SKU,Name,Published,Regular price,Parent\n1,p,P,1,,\n2,a,A,1,5,p\n3,b,B,1,5,id:1\n4,c,C,1,5,gone\n")
    cli.run("import-items", path)
    cli.run("import-items", path, "--item-column=ID")
    assert cli.attribute("family") == dict(zip("pabc1234", [*"ppp", "gone", *"111", "gone"], strict=True))


@pytest.mark.parametrize(
    "header",
    [
        "ID,Typ,Artikelnummer,Name,Veröffentlicht,Sichtbarkeit im Katalog,Datum, an dem Angebotspreis endet,Vorrätig?,"
        "Angebotspreis,Regulärer Preis,Kategorien,Bilder,Übergeordnetes Produkt,Attribut 1 Name,Attribut 1 Wert(e)",
        "ID,Type,UGS,Nom,Publie\u0301,Visibilité dans le catalogue,Date de fin de promo,En stock\xa0?,Tarif promo,"
        "Tarif régulier,Catégories,Images,Parent,Nom de l'attribut 1,Valeur(s) de l\u2019attribut 1 ",
    ],
    ids=["German", "French"],
)
def test_woocommerce_in_another_language_gives_the_same_items(cli, file, header):
    cli.run("import-items", file(WOOCOMMERCE))
    english = cli.items()
    path = file(header.replace("Datum, an", "Datum an") + "\n" + WOOCOMMERCE.partition("\n")[2])
    assert "0 new, 7 known already. Changed: 0. Retired: 0." in cli.run("import-items", path, "--replace").stdout
    assert cli.items() == english


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("ID,Tyyppi,Nimi,Julkaistu,Näkyvyys,Varastossa?,Hinta", "not known: 'Tyyppi', 'Nimi', 'Julkaistu'"),
        ("ID,Typ,Name,Veröffentlicht,Sichtbarkeit im Katalog,Lieferbar?,Regulärer Preis", "not known: 'Lieferbar?'"),
    ],
)
def test_woocommerce_with_names_that_are_not_known_is_refused(cli, file, header, words):
    path = file(f"{header}\n1,simple,Kuppi,0,visible,0,5\n")
    assert words in cli.refusal("import-items", path)
    cli.run("import-items", path, "--available-where", f'"{header.split(",")[5]}" = 1')
    assert (list(cli.items()), cli.available()) == (["1"], set())


def test_a_woocommerce_row_may_end_only_where_the_exporter_adds_columns(cli, file):
    header = "SKU,Name,Published,Regular price,Attribute 1 name,Attribute 1 value(s),Meta: note\n"
    assert "line 2: has fewer cells" in cli.refusal("import-items", file(header + "a,A,1\n"))
    cli.run("import-items", file(header + "a,A,1,5\nb,B,1,5,Size,S\n"))
    assert cli.attribute("size") == {"a": None, "b": ["S"]}


OFFERS = [
    {"id": "007", "title": "Jug, blue", "availability": "in stock", "price": "1,200.00 USD", "item_group_id": "jug"}
    | {"product_type": "Home > Jugs,Sale", "image_link": "https://a.example/1.jpg", "sale_price": "9.50 USD"},
    {"id": "m2", "title": "Jug, red", "availability": "out_of_stock", "price": "14.00 USD", "sale_price": "9.00 USD"}
    | {"sale_price_effective_date": "2020-01-01T00:00-0800/2020-02-01T00:00-0800"},
    {"id": "m3", "title": "Pot", "availability": "preorder", "price": "90.00 USD"}
    | {"expiration_date": "2020-01-01T00:00-0800", "google_product_category": "Food, Beverages & Tobacco"},
]
GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'


def as_text(offers):
    names = list({name: None for offer in offers for name in offer})
    rows = [[name.replace("_", " ") for name in names], *([offer.get(name, "") for name in names] for offer in offers)]
    return "".join("\t".join(row) + "\n" for row in rows)


def as_elements(offer):
    texts = [(name, text) for name in offer for text in offer[name].split("," if name == "product_type" else "\0")]
    return "".join(f"<g:{name}>\n <![CDATA[{text}]]></g:{name}>" for name, text in texts)


FEEDS = {
    "feed.txt": as_text(OFFERS),
    "feed.xml": f"<rss {GOOGLE}><channel><title>Shop</title>"
    + "".join(f"<item>{as_elements(offer)}<!-- end --></item>" for offer in OFFERS)
    + "</channel></rss>",
    "feed.atom": f'<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE}><id>shop</id>'
    + "".join(f'<entry>{as_elements(offer)}<id>tag:x</id><link href="https://a.example"/></entry>' for offer in OFFERS)
    + "</feed>",
}


@pytest.mark.parametrize("name", FEEDS)
def test_google_merchant_feeds(cli, file, name):
    assert "taken for a Google Merchant feed" in cli.run("import-items", file(FEEDS[name], name)).stderr
    assert cli.attribute("price") == {"007": 9.5, "m2": 14, "m3": 90}
    assert cli.available() == {"007", "m3"}
    jug, _, pot = cli.items().values()
    assert (jug.title, jug.categories) == ("Jug, blue", ["Home", "Jugs", "Home > Jugs", "Sale"])
    expected = {"family": "jug", "regular_price": 1200, "currency": "USD", "image_url": "https://a.example/1.jpg"}
    assert jug.attributes.items() >= expected.items()
    assert (pot.categories, f"{times.to_datetime(pot.expires_at):%F %R}") == (
        ["Food, Beverages & Tobacco"],
        "2020-01-01 08:00",
    )


def test_an_offer_that_is_paused_everywhere_is_unavailable(cli, file):
    cli.run("import-items", file("id,title,availability,pause\n1,Jug,in stock,all\n2,Mug,in stock,ads\n"))
    assert cli.available() == {"2"}


def test_xml_is_read_with_no_entities(cli, file):
    secret = file("secret", "secret.txt")
    feed = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}">]><rss><item><id>&x;</id></item></rss>'
    assert "entities are not read" in cli.refusal("import-items", file(feed, "feed.xml"))
    assert "only RSS and Atom" in cli.refusal("import-items", file("<shop><item/></shop>", "feed.xml"))
    assert "holds no <item>" in cli.refusal("import-items", file("<rss/>", "feed.xml"))
    assert "not well-formed" in cli.refusal("import-items", file("", "feed.xml"))


GORSE = [
    {
        "ItemId": "a",
        "IsHidden": True,
        "Categories": ["x", "y"],
        "Timestamp": "2020-01-01T00:00:00Z",
        "Labels": ["p", "q"],
    },
    {"ItemId": "b", "IsHidden": False, "Categories": None, "Timestamp": "0001-01-01T00:00:00Z", "Labels": {"size": 3}},
]
GORSE_CSV = """item_id,is_hidden,categories,time_stamp,labels,description
a,true,x|y,2020-01-01 00:00:00 +0000 UTC,p|q,
b,false,,0001-01-01 00:00:00 +0000 UTC,"{""size"":3}",
"""


@pytest.mark.parametrize(
    ("name", "content", "labels"), [("a.json", json.dumps(GORSE), "Labels"), ("a.csv", GORSE_CSV, "labels")]
)
def test_gorse_items(cli, file, name, content, labels):
    assert "taken for Gorse's items" in cli.run("import-items", file(content, name)).stderr
    a, b = cli.items().values()
    assert (a.available, a.categories, a.published_at) == (False, ["x", "y"], 1_577_836_800 * times.SECOND)
    assert (a.attributes[labels], b.available, b.published_at, b.attributes["size"]) == (["p", "q"], True, None, 3)


@pytest.mark.parametrize(
    ("name", "content", "vendor"),
    [
        ("a.csv", "ITEM_ID,PRICE,CATEGORY_L1,CATEGORY_L2\n1,9.5,Home|Gifts,Jugs\n", "Amazon Personalize"),
        ("a.csv", "ITEM_ID,PRICE,GENRES,CREATION_TIMESTAMP\n1,9.5,Home|Gifts|Jugs,1570003267\n", "Amazon Personalize"),
        ("a.json", '[{"itemId": "1", "price": 9.5, "categories": ["Home", "Gifts", "Jugs"]}]', "Recombee"),
        ("a.item", "item_id:token\tprice:float\tclass:token_seq\n1\t9.5\tHome Gifts Jugs\n", "RecBole"),
        ("a.item", "item_id:token\tprice:float\tcategories:token_seq\n1\t9.5\t'Home', 'Gifts', 'Jugs'\n", "RecBole"),
    ],
)
def test_other_recommenders_items(cli, file, name, content, vendor):
    assert f"taken for {vendor}'s items" in cli.run("import-items", file(content, name)).stderr
    assert (cli.items()["1"].categories, cli.attribute("price")) == (["Home", "Gifts", "Jugs"], {"1": 9.5})
