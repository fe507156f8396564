import pytest
from playwright.sync_api import expect

from tests.dashboard.site import PHONE, QUICK, figure, panel
from tests.harness import eventually, two_clusters
from tests.reports import edit_report

CONTENDERS = "model", "trending", "popular"


def test_model_is_shown_against_trending_and_popular(page, shop):
    model = shop.read("/models/1")
    lists = [model["metrics"]["lists"][name] for name in CONTENDERS]

    def ndcg(group):
        return [f"{figures[group]['ndcg']['mean']:.3f}" for figures in lists]

    own, *baselines = (figures["all"]["ndcg"]["mean"] for figures in lists)
    shop.visit(page)
    expect(panel(page, "Active model")).to_contain_text(
        f"Version 1 scored {100 * (own / max(baselines) - 1):.3g}% above"
    )
    shop.visit(page, "models")

    expect(panel(page, "Versions")).to_contain_text("".join(ndcg("all")))
    expect(panel(page, "Quality").locator(".bars b")).to_have_text(ndcg("all"))
    page.get_by_role("combobox", name="Users").select_option("known")
    expect(panel(page, "Quality").locator(".bars b")).to_have_text(ndcg("known"))
    expect(panel(page, "Popularity skew").locator("polyline")).to_have_count(4)
    expect(panel(page, "Popularity skew")).to_contain_text("".join(f"{it['skew']['gini']:.3f}" for it in lists))
    assert len(set(panel(page, "Loss").locator("polyline").get_attribute("points").split())) == len(model["losses"])


def test_carried_over_figures_are_never_shown_as_the_versions_own(page, two_versions, rather_on_sqlite):
    two_versions.visit(page)
    expect(panel(page, "Active model")).to_contain_text("Version 2 builds on version 1, which scored")
    two_versions.visit(page, "models")
    expect(panel(page, "Versions").locator("tbody").first).to_contain_text("Carried over from version 1")
    for name in "Quality", "Popularity skew":
        expect(panel(page, name)).to_contain_text("Carried over from version 1: version 2 itself was not measured")

    page.get_by_role("link", name="Version 1").click()
    expect(panel(page, "Quality")).to_contain_text("Version 1 scored")
    expect(panel(page, "Quality")).not_to_contain_text("Carried over")

    edit_report(rather_on_sqlite, 2, lambda report: report.update(measured_on_version=None))
    two_versions.visit(page, "models", id=2)
    expect(panel(page, "Quality")).to_contain_text("Carried over from an earlier version")


def test_later_test_of_the_version_before_is_not_called_its_old_figures(page, two_versions, rather_on_sqlite):
    edit_report(rather_on_sqlite, 2, lambda report: report["metrics"].update(protocol="since-last-model"))

    two_versions.visit(page, "models")

    for name in "Versions", "Quality", "Popularity skew":
        expect(panel(page, name)).to_contain_text("A later test of version 1, on newer events than its first")
    expect(page.locator("main")).not_to_contain_text("Carried over")


def test_model_that_loses_to_the_popular_list_is_said_to_and_by_how_much(page, two_versions, rather_on_sqlite):
    def lose(report):
        for name, mean in {"model": 0.15, "trending": 0.1, "popular": 0.2}.items():
            report["metrics"]["lists"][name]["all"]["ndcg"] = {"mean": mean, "low": mean - 0.01, "high": mean + 0.01}

    edit_report(rather_on_sqlite, 2, lose)

    for name in "overview", "models":
        two_versions.visit(page, name)
        expect(page.locator(".notice.warn", has_text="scored 25% below the popular list")).to_be_in_viewport()

    edit_report(
        rather_on_sqlite, 2, lambda report: report["metrics"]["lists"]["model"]["all"]["ndcg"].update(mean=0.1999)
    )
    page.reload()
    expect(panel(page, "Quality")).to_contain_text("scored level with the popular list")
    expect(page.locator(".notice.warn", has_text="scored")).to_have_count(0)


def test_quality_is_shown_for_each_kind_of_question_that_was_measured(page, two_versions, rather_on_sqlite):
    def estimate(mean):
        return {"mean": mean, "low": mean - 0.01, "high": mean + 0.01}

    kinds = {
        "cart": {"questions": 812, "model": estimate(0.3), "trending": estimate(0.2)},
        "new_kind": {"questions": 5, "model": estimate(0.099), "trending": estimate(0.1)},
    }
    edit_report(rather_on_sqlite, 1, lambda report: report["metrics"].pop("kinds", None))
    edit_report(rather_on_sqlite, 2, lambda report: report["metrics"].update(kinds=kinds))

    two_versions.visit(page, "models", id=2)
    cart, new_kind = (panel(page, "By kind of question").locator("tbody").nth(n) for n in range(2))
    expect(cart.locator("td")).to_contain_text(["Cart", "812", "0.300", "0.200", "50% above trending."])
    expect(new_kind.locator("td")).to_contain_text(["New kind", "1% below trending, which may be chance."])
    two_versions.visit(page, "models", id=1)
    expect(panel(page, "By kind of question")).to_contain_text("not measured for this version")


def test_chosen_group_and_its_menu_outlast_a_run_and_a_reload(page, two_versions):
    two_versions.visit(page, "models")
    menu = page.get_by_role("combobox", name="Users")
    menu.select_option("known")
    as_first_drawn = menu.element_handle()

    page.get_by_role("button", name="Train now").click()
    expect(panel(page, "Runs")).to_contain_text("queued")

    assert as_first_drawn.evaluate("menu => menu.isConnected && menu.value") == "known"
    page.reload()
    expect(menu).to_have_value("known")


def test_train_now_shows_the_runs_state_and_progress_beside_it(page, two_versions, rather_on_sqlite):
    two_versions.visit(page, "models")
    button, state = page.get_by_role("button", name="Train now"), page.locator("#train + p")

    def look(share):
        expect(state.get_by_role("progressbar")).to_be_in_viewport()

    button.click()
    expect(state).to_contain_text("A run is queued, but no worker is running")
    expect(button).to_be_disabled()
    rather_on_sqlite.train(look, **QUICK)

    expect(state).to_contain_text("Run 3 published version 3 (just now).")
    expect(button).to_be_enabled()


def test_skipped_run_is_shown_with_its_reason(page, empty, rather_on_sqlite):
    run = rather_on_sqlite.train()
    empty.visit(page, "models")

    expect(panel(page, "Runs")).to_contain_text(f"skipped{run.reason}")


def test_run_whose_trainer_was_killed_is_not_shown_as_running(page, empty, rather_on_sqlite):
    empty.send(two_clusters())
    trainer = rather_on_sqlite.start("train", epochs=10**6)
    (run,) = eventually(lambda: empty.read("/trainings")["trainings"])
    assert (run["state"], run["abandoned"]) == ("running", False)
    empty.visit(page, "models")
    expect(panel(page, "Runs").locator(".badge")).to_have_text("running")

    trainer.kill()

    expect(panel(page, "Runs").locator(".badge")).to_have_text("abandoned")
    empty.visit(page)
    expect(page.get_by_text("The worker died during run 1")).to_be_visible()


@pytest.mark.parametrize("screen", [PHONE, {"width": 1280, "height": 800}], ids=["phone", "desk"])
def test_second_click_on_roll_back_undoes_nothing(page, two_versions, screen):
    page.set_viewport_size(screen)
    two_versions.visit(page, "models")
    button = page.get_by_role("button", name="Roll back: version 1")
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    button.click()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()

    for height in box["y"] + 1, box["y"] + box["height"] - 1:
        page.mouse.click(box["x"] + box["width"] / 2, height)
    page.reload()

    expect(page.get_by_text("Version 1 is pinned")).to_be_visible()
    assert two_versions.read("/models/1")["pinned"]


def test_pinned_version_is_said_to_serve_and_events_count_from_it(page, two_versions):
    two_versions.visit(page, "models")

    page.get_by_role("button", name="Roll back: version 1").press("Enter")
    expect(page.locator("tr", has=page.get_by_role("link", name="Version 1"))).to_contain_text("serving")
    expect(page.locator("#serve-1")).to_be_focused()
    assert two_versions.list_for("a0")["model_version"] == 1
    two_versions.visit(page)
    expect(figure(page, "Model")).to_have_text("Version 1")
    expect(page.locator(".figures")).to_contain_text("3 changes since training")

    two_versions.visit(page, "models")
    page.get_by_role("button", name="Unpin").click()
    expect(page.locator("tr", has=page.get_by_role("link", name="Version 2"))).to_contain_text("serving")
    assert two_versions.list_for("a0")["model_version"] == 2


def test_model_without_metrics_shows_no_figures(page, empty, rather_on_sqlite):
    empty.send(two_clusters(users=4, items=5, each=3))
    assert rather_on_sqlite.train().state == "published"
    empty.visit(page, "models")

    expect(panel(page, "Quality")).to_contain_text("This model has no metrics")
    expect(panel(page, "Versions")).to_contain_text("\N{EN DASH}" * 3)
