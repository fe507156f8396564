import re

from playwright.sync_api import expect

from tests.dashboard.site import panel, signed, titles


def test_history_stands_beside_recommendations_with_their_reasons(page, shop):
    items = shop.list_for("shopper-1", details=True, explain=True)["items"]
    history = [event["title"] for event in shop.history("shopper-1", details=True)]
    shop.visit(page, "users", id="shopper-1")

    expect(titles(page, "Recommendations")).to_have_text([item["title"] for item in items])
    best = panel(page, "Recommendations").get_by_role("listitem").first
    reason = shop.read(f"/items/{items[0]['because'][0]['item_id']}")
    expect(best).to_contain_text(f"Because of {reason['title']}")
    expect(best).to_contain_text(f"taste {signed(items[0]['parts']['taste'])}")

    expect(titles(page, "History")).to_have_text(history[:10])
    page.get_by_role("button", name="Show more").click()
    expect(titles(page, "History")).to_have_text(history)


def test_stranger_is_said_to_get_the_popular_list(page, shop):
    shop.visit(page, "users", id="nobody")

    expect(panel(page, "History")).to_contain_text("No events from this user.")
    expect(panel(page, "Recommendations")).to_contain_text("This is the popular list")
    expect(panel(page, "Easy and hard negatives")).to_contain_text("This needs one item that was chosen")


def test_two_items_picked_by_keyboard_show_their_margin_in_parts(page, shop):
    margin = shop.read("/users/shopper-1/margin", positive="blue-tent", negative="red-rake")
    shop.visit(page, "users", id="shopper-1")

    page.get_by_role("combobox", name="First item").fill("tent")
    options = page.get_by_role("option")
    expect(options).to_have_count(4)
    for _ in range([text.endswith("blue-tent") for text in options.all_text_contents()].index(True)):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("rake red")
    page.keyboard.press("Enter")

    expect(page.locator(".verdict")).to_have_text(re.compile(r"Blue tent .* Red rake"))
    values = [*margin["parts"].values(), margin["margin"]]
    expected = [signed(value) for value in values]
    expect(panel(page, "Compare two items").locator(".bars b")).to_have_text(expected)


def test_hard_negatives_are_shown_to_win_more_often_than_easy_ones(page, shop):
    shop.visit(page, "users", id="shopper-1")

    charts = panel(page, "Easy and hard negatives").get_by_role("img")
    expect(charts).to_have_count(2)
    easy, hard = (int(re.search(r"(\d+)%", chart.get_attribute("aria-label"))[1]) for chart in charts.all())
    assert easy > hard
    for chart in charts.all():
        shares = [int(re.search(r"(\d+)%", label)[1]) for label in chart.locator("title").all_text_contents()]
        assert abs(sum(shares) - 100) <= len(shares) / 2
