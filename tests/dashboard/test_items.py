from playwright.sync_api import expect

from tests.dashboard.site import panel, titles


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def test_item_found_by_title_shows_its_neighbours(page, shop):
    neighbours = shop.read("/items/green-tent/similar", details=True)["items"]
    shop.visit(page, "items")

    search(page, "TENT green")
    expect(titles(page, "Catalogue")).to_have_text(["Green tent"])
    titles(page, "Catalogue").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("Green tent")
    expect(panel(page, "Details")).to_contain_text("camping")
    expect(titles(page, "Neighbours")).to_have_text([item["title"] for item in neighbours])


def test_exact_id_comes_first_however_many_others_hold_it(page, empty):
    others = [f"7{n}" for n in range(30)]
    empty.call("POST", "/items", [{"item_id": item_id} for item_id in [*others, "7"]])
    empty.visit(page, "items")

    search(page, "7")
    expect(titles(page, "Catalogue").first).to_have_text("7")
    page.get_by_role("button", name="Show more").click()

    expect(titles(page, "Catalogue")).to_have_text(["7", *others])


def test_unknown_item_is_said_to_be_unknown(page, shop):
    shop.visit(page, "items", id="no-such-thing")

    expect(panel(page, "Details")).to_contain_text("no event or catalogue entry has named the item")
