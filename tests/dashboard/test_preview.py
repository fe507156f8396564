import re

from playwright.sync_api import expect

from tests.dashboard.shelves import NEWEST_FIRST, edit, field, store
from tests.dashboard.site import PHONE, confirm, panel, pick, press, titles

WHY = "Why is this product not here?"


def test_preview_is_for_any_date_and_says_why_a_product_is_missing(page, small):
    options = {"k": 2, "pin": [{"item_id": "tent", "position": 1, "starts_at": "2999-01-01T00:00:00Z"}]}
    store(small, **options)
    edit(page, small)
    answer = page.locator(".answer")

    pick(page, WHY, "tent")
    expect(answer).to_contain_text(
        re.compile(r"Tent \(tent\): It is pinned to place 1 only from (Jan 1, 2999|Dec 31, 2998)")
    )
    pick(page, WHY, "mug")
    why = small.call("POST", "/previews", {"placement": "home", "why": "mug"})["why"]
    expect(answer).to_contain_text(why["text"])
    assert (why["code"], why["place"]) == ("outranked", 3)
    field(page, "On the date").fill("2999-01-02")
    expect(titles(page, "Preview")).to_have_text(["Tent", "Rake"])

    page.get_by_role("combobox", name=WHY).fill("nope")
    page.keyboard.press("Enter")
    expect(answer).to_have_text("nope: No product has this id.")

    pick(page, WHY, "rake")
    answer.get_by_role("button", name="Take off all shelves: Rake").click()
    expect(titles(page, "Preview")).to_have_text(["Tent", "Jug"])
    answer.get_by_role("button", name="Bring back: Rake").click()
    expect(titles(page, "Preview")).to_have_text(["Tent", "Rake"])


def test_preview_is_for_a_made_up_shopper_who_stays_in_the_address(page, small):
    store(small, strategy="recent")
    edit(page, small)
    for item_id in "mug", "tent":
        press(page, "Add viewed product")
        page.keyboard.type(item_id)
        page.keyboard.press("Enter")
        expect(titles(page, "Preview").first).to_have_text(item_id.title())
    page.reload()
    expect(titles(page, "Preview")).to_have_text(["Tent", "Mug"])
    page.get_by_role("button", name="Remove viewed product").first.click()
    expect(titles(page, "Preview")).to_have_text(["Tent"])
    press(page, "Clear")
    expect(titles(page, "Preview")).to_have_count(0)


def test_preview_warns_of_an_unknown_value_an_unknown_user_and_an_unfinished_field(page, small):
    edit(page, small)
    press(panel(page, "Filters").get_by_role("group", name="Only these categories"), "Add category")
    page.keyboard.type("kitchn")
    field(page, "For the user").fill("anna")
    field(page, "Number of items").fill("many")
    press(page, "Add boost")
    field(page, "Factor").fill("1,5")

    unfinished = (
        "“Number of items” is left out. Type a whole",
        "“Boosts \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} Factor” is left out. Type a number",
    )
    for words in "Only these categories: no item", "This user is unknown", *unfinished:
        expect(panel(page, "Preview").locator(".notice.warn", has_text=words).first).to_be_visible()
    expect(panel(page, "Preview")).to_contain_text("Nothing to list")

    press(page, "Remove category")
    field(page, "Shows").select_option(label="Bought together")
    press(page.get_by_role("group", name="The same as the item in"), "Add attribute")
    page.keyboard.type("sale")
    for words in "“Bought together” needs", "under “If places are left”", "no product is given under “On the page of”":
        expect(panel(page, "Preview")).to_contain_text(words)


def test_preview_gives_a_user_their_variant_of_a_running_experiment(page, small):
    variants = [{"name": "all", "share": 0.001}, {"name": "one", "share": 0.999, "options": {"k": 1}}]
    small.call("PUT", "/experiments/length", {"placement": "home", "variants": variants})

    edit(page, small, user="ana")

    expect(panel(page, "Preview")).to_contain_text("this user gets “one”")
    expect(titles(page, "Preview")).to_have_text(["Rake"])
    assert small.ids_for("ana", placement="home") == ["rake"]


def test_preview_stays_in_view_beside_a_long_form_and_below_it_on_a_phone(page, small):
    store(small, pin=[{"item_id": "rake", "position": 1}] * 12)
    edit(page, small)
    last = field(page, "Place").last

    last.focus()
    expect(titles(page, "Preview").first).to_be_in_viewport()

    page.set_viewport_size(PHONE)
    last.scroll_into_view_if_needed()
    handle = page.get_by_role("button", name=re.compile("^Preview"))
    expect(handle).to_be_in_viewport()
    expect(handle).to_contain_text(", ".join(NEWEST_FIRST))
    handle.press("Enter")
    expect(field(page, "For the user")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Save")).to_be_in_viewport()


def test_two_sizes_of_one_title_are_told_apart(page, small):
    sizes = [
        {"item_id": n, "title": "Tee", "attributes": {"family": "tee", "size": size}} for n, size in enumerate("SM")
    ]
    small.call("POST", "/items", sizes)
    edit(page, small)
    press(page, "Add pin")
    page.keyboard.type("tee")

    page.get_by_role("option", name="Tee M, 1").click()

    expect(page.get_by_role("combobox", name="Item", exact=True)).to_have_value("Tee (M, 1)")
    expect(panel(page, "Preview").locator(".item").first).to_have_text("TeeM")
    page.keyboard.press("Tab")
    expect(panel(page, "Pins and boosts").get_by_text("M", exact=True)).to_be_visible()
    small.visit(page, "users", id="ana", first="0", second="1")
    confirm(page, "Leave")
    expect(page.locator(".verdict a")).to_have_text(["Tee (S, 0)", "Tee (M, 1)"])


def test_pin_that_cannot_show_is_warned_of_with_its_reason(page, small):
    small.call("PATCH", "/items/mug", {"available": False})
    later, over = {"starts_at": "2999-01-01"}, {"ends_at": "2020-01-01"}
    pins = [("rake", later), ("jug", later), ("rake", over), ("tent", {})]
    store(small, exclude_category=["garden"], pin=[{"item_id": one, "position": 1, **dates} for one, dates in pins])
    edit(page, small)
    press(page, "Add pin")

    page.keyboard.type("mug")
    page.get_by_role("option", name="out of stock").click()

    expect(panel(page, "Preview").locator(".notice.warn")).to_have_text(
        [
            "The pin of Rake (rake) will not show. It is left out by the rule “never garden”.",
            "The pin of Mug (mug) does not show. It is out of stock, or no longer sold.",
        ]
    )


def test_a_pin_that_shows_as_another_size_or_is_skipped_for_the_visit_is_told_so(page, small):
    sizes = [
        {"item_id": size, "title": "Tee", "available": size == "L", "attributes": {"family": "tee", "size": size}}
        for size in "ML"
    ]
    small.call("POST", "/items", sizes)
    store(small, include_seen=True, pin=[{"item_id": "M", "position": 1}, {"item_id": "tent", "position": 2}])

    edit(page, small, viewed="tent")

    expect(panel(page, "Preview").locator(".notice.warn")).to_have_text(
        [
            "Tee (L, L) stands in for the pin of Tee (M, M). It is out of stock, or no longer sold.",
            "The pin of Tent (tent) does not show. It has just been viewed, or is in the cart, so its pin is skipped."
            " Without that pin, it is here, at place 5.",
        ]
    )
