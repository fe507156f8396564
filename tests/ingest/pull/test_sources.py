import gzip

from tests.mock_shop import SHOPIFY, WOOCOMMERCE, Reply, shopify_product

SHOPIFY_EXPORT = """\
Handle,Title,Body (HTML),Vendor,Type,Tags,Status,Option1 Name,Option1 Value,Variant SKU,Variant Price,\
Variant Compare At Price,Variant Inventory Qty,Image Src
tee,Tee,<p>A fine tee.</p>,Acme,Goods,"linen, summer",active,Size,S,TEE-S,1.5,20,1,https://cdn.example/tee.jpg
tee,,,,,,,,M,,1.5,,1,
tee,,,,,,,,L,'007,1.5,1,1,
thé,Thé,<p>A fine thé.</p>,Acme,Goods,,active,Title,Default Title,,10,,1,
"""
WOOCOMMERCE_EXPORT = """\
ID,Type,SKU,Name,Published,In stock?,Regular price,Sale price,Categories,Parent,Attribute 1 name,Attribute 1 value(s)
1,simple,MAT-10x20,Salt & pepper mat,1,1,19.99,15,Home,,,
2,variable,TEE,Tee,1,1,,,Home,,Size,"Small, X Large"
3,variation,TEE-S,Tee,1,1,19.99,,,TEE,Size,Small
4,variation,,Tee,1,0,19.99,,,TEE,Size,X Large
5,external,,Book,1,1,19.99,,Home,,,
"""


def test_shopifys_list_gives_the_items_of_its_export_with_their_pages(cli, shop, file):
    tee = shopify_product(1, "tee", "SML", "1.500", tags=["linen", "summer"])
    tee["images"] = [{"src": "https://cdn.example/tee.jpg"}]
    small, medium, large = tee["variants"]
    small |= {"sku": " TEE-S ", "compare_at_price": "20.00"}
    medium["sku"] = None
    large |= {"sku": "007", "compare_at_price": "1.00"}
    shop.products = [tee, shopify_product(2, "thé")]
    shop.products[1]["variants"][0]["sku"] = ""
    shop.routes["/en-gb/collections/all/products.json"] = shop.routes[SHOPIFY]
    shop.routes["/moved"] = lambda request: Reply(status=301, headers={"Location": moved(request)})

    def moved(request):
        return "/en-gb/collections/all/products.json?" + "&".join(map("=".join, request.query.items()))

    cli.run("import-items", shop.url.replace("//", "//me:password@") + "/moved?token=secret")
    pulled = cli.items()
    assert cli.attribute("url") == {
        "TEE-S": f"{shop.url}/en-gb/products/tee?variant=10",
        "Tee - M": f"{shop.url}/en-gb/products/tee?variant=11",
        "007": f"{shop.url}/en-gb/products/tee?variant=12",
        "Thé": f"{shop.url}/en-gb/products/th%C3%A9",
    }
    assert all(one.headers["Authorization"] and one.query["token"] == "secret" for one in shop.requests)
    cli.run("import-items", file(SHOPIFY_EXPORT), "--replace")
    assert cli.items() == pulled


def test_a_pull_follows_stock_and_deletions_and_leaves_what_was_done_by_hand(rather_on_sqlite, cli, shop, file):
    api = rather_on_sqlite.open()
    api.like("ana", *(f"long-gone-{n}" for n in range(10)))
    export = "Handle,Title,Variant SKU,Variant Inventory Policy,Status\na,A,A,continue,active\nb,B,B,deny,draft\n"
    cli.run("import-items", file(export))
    assert "Retired: 10 items" in cli.run("import-items", shop.url + SHOPIFY).stdout
    assert cli.available() == set("ABCDE")

    api.call("PATCH", "/items/B", {"blocked": True, "attributes": {"margin": 3}})
    shop.products[0]["variants"][0]["available"] = False
    shop.products[2]["variants"][0]["sku"] = "too long" * 50
    shop.products += [shopify_product(n, f"new-{n}") for n in (6, 7)]
    assert "Bad rows skipped: 1" in cli.run("import-items", shop.url + SHOPIFY).stdout
    assert cli.available() == {*"BDE", "NEW-6", "NEW-7"}
    assert (cli.items()["B"].blocked, cli.attribute("margin")["B"]) == (True, 3)


def test_a_shop_at_shopifys_limit_is_kept_current_and_nothing_beyond_it_is_retired(cli, shop, monkeypatch):
    cli.run("import-items", shop.url + SHOPIFY)
    monkeypatch.setattr("app.ingest.pull.shopify.MOST_PRODUCTS", 4)
    shop.interfere = lambda request: request.query.get("page") == "3" and Reply(status=400)
    shop.products[0]["variants"][0]["available"] = False
    assert "lists no more than 4 products" in cli.run("import-items", shop.url + SHOPIFY).stderr
    assert cli.available() == set("BCDE")


def woo(id_, type_, sku, name="Tee", price="1999", **fields):
    prices = {"price": price, "regular_price": "1999", "currency_code": "EUR", "currency_minor_unit": 2}
    categories = [] if type_ == "variation" else [{"name": "Home"}]
    product = {"id": id_, "type": type_, "sku": sku, "name": name, "prices": prices, "categories": categories}
    return product | {"parent": 0, "is_in_stock": True, "permalink": f"https://shop.example/?p={id_}"} | fields


def test_woocommerces_list_gives_the_items_of_its_export(cli, shop, file):
    terms = [{"name": "Small", "slug": "small"}, {"name": "X Large", "slug": "x-large"}]
    variations = [{"id": 3 + n, "attributes": [{"name": "Size", "value": one["slug"]}]} for n, one in enumerate(terms)]
    shop.products = [
        woo(1, "simple", "MAT-10&#215;20", "Salt &#038; pepper mat", "1500"),
        woo(2, "variable", "TEE", attributes=[{"name": "Size", "terms": terms}], variations=variations),
        woo(3, "variation", "TEE-S", parent=2),
        woo(4, "variation", "TEE", parent=2, is_in_stock=False),
        woo(5, "external", "", "Book", is_purchasable=False),
        woo(6, "variable", "HIDDEN", hidden=True, variations=[{"id": 7}]),
        woo(7, "variation", "HIDDEN-S", parent=6),
    ]
    cli.run("import-items", shop.url + WOOCOMMERCE)
    pulled = cli.items()
    assert cli.available() == {"MAT-10x20", "TEE", "TEE-S", "5"}
    assert pulled["4"].attributes == {
        "family": "TEE",
        "size": ["X Large"],
        "price": 19.99,
        "currency": "EUR",
        "url": "https://shop.example/?p=4",
    }
    cli.run("import-items", file(WOOCOMMERCE_EXPORT), "--replace")
    assert cli.items() == pulled

    shop.interfere = lambda request: request.query.get("page") == "2" and Reply([], headers={"X-WP-TotalPages": 2})
    assert "sent no products as page 2 of 2" in cli.refusal("import-items", shop.url + WOOCOMMERCE)


def test_an_address_with_no_scheme_is_told_to_get_one(cli, shop):
    assert "begins with https://" in cli.refusal("import-items", shop.url.removeprefix("http://") + SHOPIFY)


def test_any_other_address_is_read_as_a_file_that_is_the_whole_catalogue(cli, shop):
    latin = {"Content-Type": "text/csv; charset=iso-8859-1"}
    text, feed = "id,title\na,Thé\nb,B", "<rss><item><id>a</id><title>Thé</title></item></rss>"
    for path, reply, ids in [
        ("/feed.php", Reply(gzip.compress(f"{text}\nc,C\n".encode()), headers={"Content-Encoding": "gzip"}), "abc"),
        ("/feed.csv", Reply(text.encode("latin-1"), headers=latin), "ab"),
        ("/feed.csv", Reply(text, headers=latin), "ab"),
        ("/feed.xml.gz", Reply(gzip.compress(feed.encode())), "a"),
        (SHOPIFY, Reply([{"id": "a", "title": "Thé"}, {"id": "c", "title": "C"}]), "ac"),
    ]:
        shop.routes[path] = lambda _, reply=reply: reply
        cli.run("import-items", shop.url + path)
        assert (cli.available(), cli.items()["a"].title) == (set(ids), "Thé")
