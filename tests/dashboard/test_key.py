from playwright.sync_api import expect

from tests.dashboard.shelves import field, save, stock, stored
from tests.dashboard.site import Site, figure, panel, press, titles, wait_for_all_parts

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


def test_forgetting_the_key_asks_about_unsaved_work_and_staying_keeps_both(page, rather_on_sqlite):
    site = Site(rather_on_sqlite, admin_key="admin-key")
    site.headers["Authorization"] = "Bearer admin-key"
    stock(site)
    site.visit(page, "placements", id="home")
    field(page, "Key").fill("admin-key")
    page.keyboard.press("Enter")
    field(page, "Number of items").fill("1")

    press(page, "Forget key")
    expect(page.get_by_role("heading", name="Leave without saving?")).to_be_visible()
    page.keyboard.press("Escape")
    save(page)

    assert stored(site)["k"] == 1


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

    site.visit(page, "users", id="ana")
    expect(page.get_by_role("heading", level=1)).to_have_text("This page needs the admin key")


def test_an_admin_opens_a_user_to_the_merchandiser_and_closes_them_again(page, other_page, rather_on_sqlite):
    site = Site(rather_on_sqlite, admin_key="admin-key", merchandiser_key="shelf-key")
    site.headers["Authorization"] = "Bearer admin-key"
    stock(site, k=2)
    site.like("ana/1", "jug")

    def enter(tab, key):
        field(tab, "Key").fill(key)
        tab.keyboard.press("Enter")

    site.visit(page, "items", id="jug", user="ana/1")
    enter(page, "shelf-key")
    answers = panel(page, "Why is it not on a shelf?")
    expect(answers).to_contain_text("This user is not open to your key, so these are a stranger's shelves.")
    expect(answers.get_by_role("listitem")).to_have_text(["homeFor a stranger, it is here, at place 2."])
    answers.get_by_role("link", name="home").click()
    expect(titles(page, "Preview")).to_have_text(["Rake", "Jug"])
    link = panel(page, "Preview").get_by_role("link", name="the link to their page")

    admin = other_page
    admin.goto(link.evaluate("link => link.href"))
    enter(admin, "admin-key")
    state = panel(admin, "The merchandiser's access")
    press(admin, "Open for a week")
    expect(state).to_contain_text("Open until")
    press(admin, "Keep open as a test account")
    expect(state).to_contain_text("Open as a test account.")
    site.visit(admin, "users")
    expect(state.get_by_role("listitem")).to_have_text(["ana/1as a test account"])

    page.reload()
    expect(titles(page, "Preview")).to_have_text(["Rake", "Mug"])
    expect(panel(page, "Preview")).to_contain_text("This shopper has seen or bought it already.")
    field(page, "For the user").focus()
    expect(panel(page, "Preview").locator("datalist option")).to_have_attribute("value", "ana/1")

    state.get_by_role("link").click()
    press(admin, "Close")
    expect(state).to_contain_text("Closed.")
    page.reload()
    expect(link).to_be_visible()
    site.visit(admin, "users", id="anna")
    expect(state).to_contain_text("Only a known user can be opened.")
    site.like("anna", "mug")
    press(admin, "Look up")
    expect(state).to_contain_text("Closed.")
