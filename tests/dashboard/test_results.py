import csv
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from app.domain import times
from tests.dashboard.keyboard import press_by_keyboard
from tests.dashboard.site import MARKUP, PHONE, Site, figure, panel, wait_for_all_parts


def days_ago(days):
    return datetime.now(UTC).date() - timedelta(days)


def cells(row):
    return [
        f"{row['lists']:,}",
        f"{row['clicks']:,}",
        f"{row['click_rate']:.1%}",
        f"{row['conversions']:,}",
        f"{row['revenue']:,.2f}",
    ]


def test_results_show_the_reports_figures_for_the_chosen_period_and_grouping(page, shop):
    report = shop.read("/reports")
    shop.visit(page, "results")

    expect(figure(page, "Credited revenue")).to_have_text(f"{report['all_lists']['revenue']:,.2f}")
    expect(page.get_by_text("Credited revenue is not lift")).to_be_visible()
    expect(panel(page, "Revenue").locator(".legend li").first).to_have_text("home")

    page.get_by_label("Group").select_option("strategy")
    expect(panel(page, "Breakdown")).to_contain_text("Bought together")
    page.get_by_label("Period").select_option("Last 7 days")
    expect(panel(page, "Day by day").locator("tbody")).to_have_count(7)
    assert page.url.endswith(f"from={days_ago(6)}&to={days_ago(0)}&by=strategy")


def test_any_dates_give_each_days_numbers_a_chart_of_them_all_and_an_address_to_pass_on(page, shop):
    period = {"from": f"{days_ago(50)}", "to": f"{days_ago(10)}"}
    report = shop.read("/reports", **period, by=["day", "placement"])
    shop.visit(page, "results")
    page.get_by_label("From").fill(period["from"])
    page.get_by_label("To", exact=True).fill(period["to"])
    days = panel(page, "Day by day").locator("tbody")
    expect(days).to_have_count(41)
    page.get_by_label("Placement", exact=True).select_option("home")

    address = page.url
    page.goto("about:blank")
    page.goto(address)

    expect(figure(page, "Credited revenue")).to_have_text(f"{report['all_lists']['revenue']:,.2f}")
    expect(page.get_by_label("Period")).to_have_value("Other dates")
    last = [row for row in report["rows"] if row["placement"] == "home"][-1]
    expect(days.first.locator("tr").first.locator("td")).to_have_text([f"{days_ago(10):%a, %b %-d, %Y}", *cells(last)])
    expect(days.last.locator("td.number").first).to_have_text("0")
    points = panel(page, "Revenue").locator("polyline").first.get_attribute("points").split()
    assert (points[0], points[-1].split(",")[0]) == ("0,100", "100"), "it begins before the traffic did"


def test_the_click_rates_line_breaks_at_days_with_no_lists(page, rather_on_sqlite, monkeypatch):
    site, now = Site(rather_on_sqlite), times.now()
    for days in 4, 3, 0:
        monkeypatch.setattr(times, "now", lambda days=days: now - days * times.DAY)
        site.read("/users/ana/recommendations")
        site.read("/reports")
    monkeypatch.undo()
    site.visit(page, "results")
    expect(panel(page, "Click rate").locator("polyline")).to_have_count(2)
    expect(panel(page, "Clicks").locator("polyline")).to_have_count(1)


def test_a_period_with_sales_and_no_lists_still_gives_the_shops_revenue(page, empty):
    empty.like("ana", "mug", type="purchase", value=12.5, timestamp=f"{days_ago(10)}T12:00:00Z")
    empty.like("ana", "mug", type="refund", value=5, timestamp=f"{days_ago(2)}T12:00:00Z")
    empty.visit(page, "results")

    said = "No list has been served in this period. The shop's revenue in it was"
    expect(page.get_by_text(f"{said} 7.50.")).to_be_visible()
    page.get_by_label("Period").select_option("Last 7 days")
    expect(page.get_by_text(f"{said} \N{MINUS SIGN}5.00.")).to_be_visible()


def test_dates_that_make_no_period_are_marked(page, shop):
    shop.visit(page, "results", **{"from": "2026-02-30", "to": "2026-03-05"})
    expect(page.get_by_label("From")).to_have_accessible_description("The address gave “2026-02-30”, which is no date.")
    expect(page.locator("#days-shown")).to_have_text("Up to Mar 5, 2026")

    page.get_by_label("From").fill("2026-03-06")

    expect(page.get_by_role("alert")).to_have_text("The last day must not be before the first.")
    page.get_by_label("To", exact=True).fill("2026-03-06")
    expect(page.locator("#days-shown")).to_have_text("Mar 6, 2026")
    expect(page.locator("[aria-invalid]")).to_have_count(0)


def test_keyboard_on_a_phone_saves_a_csv_with_the_merchandisers_key(page, rather_on_sqlite):
    site, name = Site(rather_on_sqlite, admin_key="admin", merchandiser_key="shelves"), "=Café"
    site.headers["Authorization"] = "Bearer admin"
    site.call("PUT", f"/placements/{name}", {})
    served = site.served("ana", placement=name)["recommendation_id"]
    site.like("ana", "mug", type="purchase", value=9.5, recommendation_id=served)
    page.set_viewport_size(PHONE)
    site.visit(page, "results")
    page.get_by_label("Key").fill("shelves")
    page.keyboard.press("Enter")

    with page.expect_download() as download:
        press_by_keyboard(page, "Download CSV", panel(page, "Day by day"))

    assert download.value.suggested_filename == f"results-by-day-{days_ago(29)}-to-{days_ago(0)}.csv"
    assert list(csv.reader(download.value.path().read_text("utf-8").splitlines())) == [
        ["\ufeffday", "placement", "lists", "clicks", "click_rate", "conversions", "revenue"],
        [f"{days_ago(0)}", "'=Café", "1", "1", "1", "1", "9.5"],
    ]
    assert "Conversions: 1" in panel(page, "Day by day").locator("tbody").first.aria_snapshot()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_first_days_small_figures_can_be_seen(page, empty):
    served = empty.served("ana")["recommendation_id"]
    empty.like("ana", "mug", type="purchase", value=35, recommendation_id=served)
    empty.like("ben", "mug", type="purchase", value=9965)

    empty.visit(page, "results")

    expect(page.get_by_text("0.35% of all revenue")).to_be_visible()
    expect(panel(page, "Click rate").locator("polyline")).to_have_css("stroke-width", "9px")


def test_looking_at_lists_in_the_dashboard_counts_nowhere(page, shop):
    before = shop.read("/reports")
    for name, shown in ("users", "shopper-1"), ("items", "green-tent"), ("placements", "home"):
        shop.visit(page, name, id=shown)
        wait_for_all_parts(page)
    assert shop.read("/reports") == before


def test_a_shop_that_sends_no_clicks_is_told_how_and_a_banner_stays_text(page, rather_on_sqlite):
    site = Site(rather_on_sqlite, banner=MARKUP)
    site.list_for("ana")

    site.visit(page, "results")

    expect(page.get_by_text("No click has been reported")).to_contain_text("recommendation_id")
    expect(page.locator("#banner")).to_have_text(MARKUP)
