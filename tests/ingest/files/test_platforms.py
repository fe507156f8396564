"""Each platform's catalogue gives products with variants, and nothing that a shop keeps to itself."""

# ruff: noqa: E501

import csv
import io

import pytest

# Each has a tee in two sizes, of which the small one is on sale and the large one sold out, and a hidden mug.
# Every cost is 4321, and the small tee's stock is 765.
CATALOGUES = {
    "Shopify": """Handle,Title,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Variant Compare At Price,Cost per item,Status
tee,Tee,Tops,Farbe,Red,Größe,S,S,shopify,765,25,30,4321,active
tee,,,,Red,,L,L,shopify,0,35,,4321,
mug,Mug,Mugs,Title,Default Title,,,MUG,,,8,,4321,draft
""",
    "WooCommerce": """ID,Type,SKU,Name,Published,In stock?,Stock,Sale price,Regular price,Categories,Parent,Attribute 1 name,Attribute 1 value(s),Attribute 6 name,Attribute 6 value(s),Meta: cost
1,variable,tee,Tee,1,1,,,,Tops,,Colour,Red,Size,"S, L",
2,variation,S,Tee,1,1,765,25,30,,tee,Colour,Red,Size,S,4321
3,variation,L,Tee,1,0,0,,35,,tee,Colour,Red,Size,L,4321
4,simple,MUG,Mug,-1,1,,,8,Mugs,,,,,,4321
""",
    "a Google Merchant": """id,item_group_id,title,product_type,availability,price,sale_price,color,size,pause,cost_of_goods_sold,sell_on_google_quantity
S,tee,Tee,Tops,in_stock,30 EUR,25 EUR,Red,S,,4321 EUR,765
L,tee,Tee,Tops,out_of_stock,35 EUR,,Red,L,,4321 EUR,0
MUG,,Mug,Mugs,in_stock,8 EUR,,,,all,4321 EUR,1
""",
    "Magento": """sku,store_view_code,product_type,categories,name,product_online,visibility,price,special_price,special_price_to_date,additional_attributes,qty,is_in_stock,configurable_variations
S,,simple,,Tee,1,Not Visible Individually,30,25,,"color=Red,cost=4321,size=S",765,1,
S,fr,simple,,Maillot,,,,,,,,,
L,,simple,,Tee,1,Not Visible Individually,35,5,1/31/20,"color=Red,cost=4321,size=L",0,0,
tee,,configurable,Default Category/Tops,Tee,1,"Catalog, Search",,,,,0,1,"sku=S,color=Red,size=S|sku=L,color=Red,size=L"
MUG,,simple,Default Category/Mugs,Mug,1,Not Visible Individually,8,,,cost=4321,1,1,
""",
    "BigCommerce": """Item,ID,Name,SKU,Options,Inventory Tracking,Current Stock,Price,Cost Price,Sale Price,Categories,Is Visible,Internal Image URL (Export)
Product,1,Tee,tee,,variant,0,30.00,4321,25.00,Tops,TRUE,
Variant,7,,S,Type=Rectangle|Name=Size|Value=SType=Swatch|Name=Color|Value=Red[#f00],,765,,4321,,,,
Variant,8,,L,Type=Rectangle|Name=Size|Value=LType=Swatch|Name=Color|Value=Red[#f00],,0,35.00,4321,,,,
Image,3,,,,,,,,,,,https://a.example/tee.jpg
Product,2,Mug,MUG,,none,0,8.00,4321,0.00,Mugs,FALSE,
""",
    "Squarespace": """Product ID [Non Editable],Variant ID [Non Editable],Product URL,Title,SKU,Option Name 1,Option Value 1,Option Name 2,Option Value 2,Price,Sale Price,On Sale,Stock,Categories,Visible
p1,v1,tee,Tee,L,Size,L,Color,Red,35.00,0.00,No,0,/Tops,Yes
,v2,,,S,Size,S,Color,Red,30.00,25.00,Yes,765,,
p2,v3,mug,Mug,MUG,,,,,8.00,0.00,No,Unlimited,/Mugs,No
""",
    "Wix": """handleId,fieldType,name,collection,sku,price,surcharge,visible,discountMode,discountValue,inventory,cost,productOptionName1,productOptionDescription1,productOptionName2,productOptionDescription2
tee,Product,Tee,Tops,,30.0,,true,AMOUNT,5.0,0,,Size,S;L,Color ,"rgb(255, 0, 0):Red"
tee,Variant,,,S,,,true,,,765,4321,,S,,"rgb(255, 0, 0):Red"
tee,Variant,,,L,,10.0,true,,,OutOfStock,4321,,L,,#ff0000:Red
mug,Product,Mug,Mugs,MUG,8.0,,false,PERCENT,0.0,InStock,4321,,,,
""",
}


@pytest.mark.parametrize("platform", CATALOGUES)
def test_a_platforms_catalogue_needs_no_flags(cli, file, platform):
    stderr = cli.run("import-items", file(CATALOGUES[platform])).stderr
    assert f"taken for {platform}" in stderr
    assert "Warning" not in stderr
    items = cli.items()
    assert (items.keys() - {"tee"}, cli.available() - {"tee"}) == ({"S", "L", "MUG"}, {"S"})
    for size, price in ("S", 25), ("L", 35):
        item = items[size]
        assert (item.title, item.categories) == ("Tee", ["Tops"])
        assert (item.attributes["family"], item.attributes["price"]) == ("tee", price)
        assert (item.attributes["size"], item.attributes["color"]) in [(size, "Red"), ([size], ["Red"])]
    assert items["S"].attributes["regular_price"] == 30
    assert not any(secret in str(items) for secret in ("4321", "765"))


def without(content, column):
    rows, out = list(csv.reader(io.StringIO(content))), io.StringIO()
    n = rows[0].index(column)
    csv.writer(out).writerows(row[:n] + row[n + 1 :] for row in rows)
    return out.getvalue()


@pytest.mark.parametrize(
    ("platform", "columns"),
    [
        ("Shopify", ["Variant Inventory Qty", "Status"]),
        ("WooCommerce", ["In stock?", "Published"]),
        ("a Google Merchant", ["availability", "pause"]),
        ("Magento", ["is_in_stock", "product_online", "visibility"]),
        ("BigCommerce", ["Current Stock", "Inventory Tracking", "Is Visible"]),
        ("Squarespace", ["Stock", "Visible"]),
        ("Wix", ["inventory", "visible"]),
        ("PrestaShop", ["Quantity", "Active (0/1)"]),
    ],
)
def test_a_file_does_not_undo_what_it_has_no_column_for(cli, file, platform, columns):
    prestashop = "Product ID,Name,Active (0/1),Quantity,Price tax excluded\nS,Tee,1,7,5\nL,Tee,1,0,5\nMUG,Mug,0,7,5\n"
    content = CATALOGUES.get(platform, prestashop)
    cli.run("import-items", file(content))
    for column in columns:
        cli.run("import-items", file(without(content, column)), "--replace")
        assert cli.available() - {"tee"} == {"S"}, column


def test_stock_and_status_each_last_until_a_file_speaks_of_them(either, file):
    def sync(columns, *cells):
        rows = "".join(f"{sku},T,{sku},shopify,{cell}\n" for sku, cell in zip("abc", cells, strict=True))
        path = file(f"Handle,Title,Variant SKU,Variant Inventory Tracker,{columns}\n{rows}")
        either.run("import-items", path, "--replace", "--force")
        return either.available()

    assert sync("Status,Variant Inventory Qty", "active,0", "draft,5", "draft,0") == set()
    assert sync("Status", "active", "active", "active") == {"b"}
    assert sync("Status", "active", "draft", "draft") == set()
    inventory = "Handle,Title,Option1 Value,SKU,Location,Available\na,T,,a,Shop,1\nb,T,,b,Shop,0\nc,T,,c,Shop,1\n"
    either.run("import-items", file(inventory))
    assert either.available() == {"a"}
    assert sync("Status", "active", "active", "active") == {"a", "c"}
    assert sync("Variant Inventory Qty", "0", "2", "2") == {"b", "c"}


def test_prestashops_two_files_each_replace_their_own_part(cli, file):
    header = "Product ID;Active (0/1);Name *;Categories (x,y,z...);Price tax excluded;Wholesale price\n"
    products = file(header + "1;1;Tee;Home,Tops;20;9\n2;1;Mug;Home;8;3\n")
    header = "Product ID*;Attribute (Name:Type:Position)*;Value (Value:Position)*;Reference;Impact on price;Quantity\n"
    rows = "1;Taille:select:0, Couleur:color:1;S:1, Bleu:3;S;0;3\n1;Taille:select:0;10,5:2;;2.5;0\n"
    combinations = file(header + rows, "combinations.csv")
    for path in products, combinations, products, combinations:
        assert "Retired: 0." in cli.run("import-items", path, "--replace").stdout
    assert cli.available() == {"1", "2", "S"}
    tee, large, _, small = (cli.items()[id_] for id_ in sorted(cli.items()))
    assert (tee.categories, tee.attributes) == (["Home", "Tops"], {"price": 20})
    assert small.attributes.items() >= {"family": "1", "size": "S", "color": "Bleu"}.items()
    assert large.attributes.items() >= {"family": "1", "size": "10,5", "price": 22.5}.items()


STOCKED = """Handle,Title,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Policy,Status
hat,Hat,S,S,shopify,deny,active
hat,,L,,shopify,deny,
hat,,XL,XL,shopify,continue,
mug,Mug,Default Title,MUG,shopify,deny,active
scarf,Scarf,Default Title,DRAFT,shopify,deny,draft
"""


def by_column(stock):
    rows = (f"hat,Hat,L,{sku},6505,{north},{south}\n" for sku, (north, south) in stock.items())
    return "Handle,Title,Option1 Value,SKU,HS Code,North,South\n" + "".join(rows)


def by_row(stock):
    rows = (f"hat,Hat,L,{sku},Here,{count},9\n" for sku, counts in stock.items() for count in counts)
    return "Handle,Title,Option1 Value,SKU,Location,Available (not editable),On hand (current)\n" + "".join(rows)


@pytest.mark.parametrize("inventory", [by_row, by_column])
def test_shopifys_inventory_takes_out_what_is_sold_out_everywhere_until_it_is_back(cli, file, inventory):
    stock = {
        "S": (7, 0),
        "": (-1, "not stocked"),
        "XL": (0, 0),
        "MUG": ("not stocked",) * 2,
        "DRAFT": (0, 3),
        "?": (1, 1),
    }
    path = file(inventory(stock), "inventory.csv")
    assert "Import the products first" in cli.refusal("import-items", path)
    cli.run("import-items", file(STOCKED))
    assert "Changed: 1. Not in the catalogue, and left out: 1." in cli.run("import-items", path).stdout
    assert "Changed: 0." in cli.run("import-items", file(STOCKED), "--replace").stdout
    assert cli.available() == {"S", "XL", "MUG"}
    cli.run("import-items", file(inventory({"": (0, 2)})), "--replace")
    assert cli.available() == {"S", "Hat - L", "XL", "MUG"}


@pytest.mark.parametrize(
    ("names", "prices", "categories"),
    [
        ("woocommerce_short_rows.csv", {"JAR-1": 4.5, "JAR-3": 3}, ["Kitchen"]),
        ("woocommerce_de.csv", {"CUP-1": 9.9}, ["Geschirr"]),
        ("woocommerce_es.csv", {"CUP-1": 10}, ["Vajilla"]),
        ("woocommerce_parent_price.csv", {"TEE": None, "TEE-L": 30}, ["Tops, shirts", "Tees", "Tops, shirts > Tees"]),
        ("shopify_shared_sku.csv", {"BOOT-7": 80}, ["Boots"]),
        ("shopify_locations_products.csv shopify_locations_inventory.csv", {"HAT-S": 20}, ["Hats", "winter", "wool"]),
        ("merchant_comma_type.xml", {"m1": 20}, ["Home", "Pots, pans and lids", "Home > Pots, pans and lids"]),
        ("magento_products.csv", {"MAT-1": 24}, ["Sport", "Mats", "Sport > Mats"]),
        ("prestashop_products.csv", {"1": 25.5}, ["Home", "Storage"]),
    ],
)
def test_each_sample_gives_its_known_result(cli, shared_data, names, prices, categories):
    for name in names.split():
        cli.run("import-items", shared_data / "exports" / name)
    items = {id_: item for id_, item in cli.items().items() if item.available}
    assert {id_: item.attributes.get("price") for id_, item in items.items()} == prices
    assert all(item.categories == categories for item in items.values())
