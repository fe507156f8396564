from playwright.sync_api import expect

from tests.dashboard.shelves import NEWEST_FIRST, edit, field, stock
from tests.dashboard.site import MARKUP, confirm, panel, press, titles


def test_experiment_is_previewed_checked_and_started_with_no_json(page, empty):
    edit(page, stock(empty, k=4))
    page.get_by_role("link", name="Start an experiment").click()
    expect(titles(page, "Preview")).to_have_text(NEWEST_FIRST)
    field(page, "Name").fill(f"a/b {MARKUP}")
    field(page, "Number of items").fill("2")
    expect(titles(page, "Preview")).to_have_text(NEWEST_FIRST[:2])
    press(page, "Add variant")
    field(page, "The shelf is").last.select_option(label="Hidden")
    expect(page.get_by_text("goes to 30% of users")).to_be_visible()

    press(page, "Start")
    expect(field(page, "Variant's name").last).to_have_accessible_description("Give it a name of up to 256 characters.")
    page.keyboard.type(MARKUP)
    press(page, "Start")
    expect(page.get_by_role("dialog")).to_contain_text("new, for 50% of users. Holds 2 items.")
    confirm(page, "Start it")

    expect(page.get_by_role("heading", level=1)).to_have_text(f"Experiment a/b {MARKUP}")
    variants = empty.read("/experiments")["experiments"][0]["variants"]
    assert [(one["share"], one["hidden"]) for one in variants] == [(0.3, False), (0.5, False), (0.2, True)]


def test_variant_that_does_not_differ_or_lists_nothing_is_warned_of_before_it_starts(page, empty):
    stock(empty).visit(page, "experiments", placement="home")
    expect(panel(page, "Preview").locator(".notice.warn")).to_contain_text("current")

    press(page.get_by_role("group", name="Only these categories"), "Add category")
    page.keyboard.type("kitchn")
    expect(panel(page, "Preview")).to_contain_text("Nothing to list")
    press(page, "Start")

    expect(page.get_by_role("dialog").locator(".notice.warn").first).to_contain_text("kitchn")
    expect(page.get_by_role("button", name="Start anyway")).to_be_visible()
    confirm(page, "Cancel")
    expect(field(page, "Category")).to_have_value("kitchn")
    assert empty.read("/experiments") == {"experiments": []}


def test_variant_is_not_blamed_for_what_the_placement_itself_lacks(page, empty):
    stock(empty, strategy="together", fallback="newest").visit(page, "experiments", placement="home")
    field(page, "Number of items").fill("2")
    expect(panel(page, "Preview").locator(".notice.warn")).to_have_text(
        ["No product's page is given, so other products fill this shelf."]
    )
    press(page, "Start")

    expect(page.get_by_role("button", name="Start it")).to_be_visible()


def test_running_experiment_and_a_taken_name_are_told_before_any_work_is_lost(page, small):
    variants = [{"name": "a", "share": 0.5}, {"name": "b", "share": 0.5, "options": {"k": 1}}]
    small.call("PUT", "/experiments/length", {"placement": "home", "variants": variants})
    small.visit(page, "placements")
    expect(panel(page, "All")).to_contain_text("experiment running")
    small.visit(page, "experiments", placement="home")
    expect(page.get_by_role("status")).to_have_text("A placement has one experiment at a time. First end length.")

    small.call("POST", "/experiments/length/stop", {})
    page.reload()
    field(page, "Name").fill("length")
    press(page, "Start")

    expect(field(page, "Name")).to_have_accessible_description("An earlier experiment has this name. Choose another.")
