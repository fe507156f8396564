import re

from playwright.sync_api import expect

from tests.dashboard.shelves import field, save, stock, store, stored
from tests.dashboard.site import Site, figure, panel, titles, wait_for_all_parts

ADMIN_KEY = "clé-管理"


def test_admin_key_is_asked_for_until_it_is_right_and_kept_until_forgotten(page, rather_on_sqlite):
    Site(rather_on_sqlite, api_key="shop-key", admin_key=ADMIN_KEY).visit(page)
    box, refusal = field(page, "Key"), page.get_by_role("alert")

    def enter(key):
        expect(box).to_be_focused()
        page.keyboard.type(key)
        page.keyboard.press("Enter")

    enter("a guess")
    expect(refusal).to_have_text("That key is not valid.")
    enter("shop-key")
    expect(refusal).to_contain_text("RATHER_ADMIN_KEY")
    enter(ADMIN_KEY)
    expect(figure(page, "Events")).to_have_text("0")

    page.reload()
    expect(page.locator("pre")).to_contain_text("Authorization: Bearer $RATHER_ADMIN_KEY")
    page.get_by_role("button", name="Forget key").click()
    expect(box).to_be_visible()
    expect(refusal).to_be_hidden()


def test_no_key_is_asked_for_when_none_would_open_the_dashboard(page, rather_on_sqlite):
    Site(rather_on_sqlite, api_key="shop-key").visit(page)

    expect(page.get_by_role("status")).to_contain_text("this service has only RATHER_API_KEY. Set RATHER_ADMIN_KEY")
    expect(page.get_by_label("Key")).to_be_hidden()


def test_merchandisers_key_opens_their_pages_and_none_asks_for_more(page, rather_on_sqlite):
    site = Site(rather_on_sqlite, admin_key="admin-key", merchandiser_key="shelf-key")
    site.headers["Authorization"] = "Bearer admin-key"
    stock(site)
    page.goto(site.address)
    field(page, "Key").fill("shelf-key")
    page.keyboard.press("Enter")

    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Items", "Placements", "Results", "Experiments"]
    )
    page.get_by_role("link", name="home").click()
    field(page, "Number of items").fill("1")
    expect(titles(page, "Preview")).to_have_text(["Rake"])
    save(page)
    assert stored(site)["k"] == 1
    titles(page, "Preview").click()
    page.get_by_role("button", name="Take off all shelves").click()
    expect(page.get_by_role("button", name="Bring back")).to_be_visible()
    for name, query in ("items", {}), ("results", {}), ("experiments", {}), ("experiments", {"placement": "home"}):
        site.visit(page, name, **query)
        wait_for_all_parts(page)

    site.like("ana", "jug")
    pins = [{"item_id": "mug", "position": 1}, {"item_id": "rake", "position": 2}]
    store(site, strategy="recent", k=2, fallback="newest", pin=pins)
    site.visit(page, "placements", id="home", user="ana")
    shown = panel(page, "Preview")
    expect(shown).to_contain_text("it needs the admin key or a test account")
    expect(shown.locator(".notice.warn")).to_have_text(
        ["The pin of Rake (rake) does not show. It has been taken off all shelves."]
    )
    expect(titles(page, "Preview")).to_have_count(0)
    field(page, "Shows").select_option(label="New arrivals")
    expect(titles(page, "Preview").first).to_have_text("Mug")
    expect(shown).not_to_contain_text("Jug")
    expect(shown.get_by_label("Show the parts of each score")).to_be_hidden()
    field(page, "For the user").fill("")
    expect(shown.get_by_label("Show the parts of each score")).to_be_visible()
    save(page)

    site.like("ben", "jug", type="dislike")
    site.like("ben", "mug")
    store(site, k=1, include_seen=True)
    site.visit(page, "placements", id="home", user="ben")
    page.reload()
    expect(shown.locator("ol > li")).to_have_text(["Only the admin key names this product."])

    site.visit(page, "users", id="ana")
    expect(page.get_by_role("heading", level=1)).to_have_text("This page needs the admin key")


def test_a_used_up_allowance_is_told_in_the_preview_and_the_form_still_saves(page, rather_on_sqlite):
    site = Site(rather_on_sqlite, admin_key="admin-key", merchandiser_key="shelf-key", preview_allowance=2)
    site.headers["Authorization"] = "Bearer admin-key"
    stock(site)
    site.like("ana", "jug")
    site.visit(page, "placements", id="home", user="ana")
    field(page, "Key").fill("shelf-key")
    page.keyboard.press("Enter")
    expect(titles(page, "Preview").first).to_be_visible()
    expect(panel(page, "Preview")).to_contain_text("This key has 0 looks left at this shopper.")

    field(page, "Number of items").fill("1")
    expect(panel(page, "Preview")).to_contain_text(re.compile(r"used up until \w{3} \d+.*Try a stranger"))
    save(page)
    assert stored(site)["k"] == 1
    field(page, "For the user").fill("")
    expect(titles(page, "Preview")).to_have_count(1)

    site.like("ben", "jug")
    site.visit(page, "items", id="jug", user="ben")
    expect(panel(page, "Why is it not on a shelf?")).to_contain_text("This key has 0 looks left at this shopper.")
