from playwright.sync_api import expect

from tests.dashboard.site import panel
from tests.harness import two_clusters

CONTENDERS = "model", "trending", "popular"


def test_model_is_shown_against_trending_and_popular(page, shop):
    model = shop.read("/models/1")
    lists = [model["metrics"]["lists"][name] for name in CONTENDERS]

    def ndcg(group):
        return [f"{figures[group]['ndcg']['mean']:.3f}" for figures in lists]

    own, *baselines = (figures["all"]["ndcg"]["mean"] for figures in lists)
    shop.visit(page)
    expect(panel(page, "Active model")).to_contain_text(f"{own / max(baselines) - 1:,.0%} above")
    shop.visit(page, "models")

    expect(panel(page, "Versions")).to_contain_text("".join(ndcg("all")))
    expect(panel(page, "Quality").locator(".bars b")).to_have_text(ndcg("all"))
    page.get_by_role("combobox", name="Users").select_option("known")
    expect(panel(page, "Quality").locator(".bars b")).to_have_text(ndcg("known"))
    expect(panel(page, "Popularity skew").locator("polyline")).to_have_count(4)
    expect(panel(page, "Popularity skew")).to_contain_text("".join(f"{it['skew']['gini']:.3f}" for it in lists))
    assert len(set(panel(page, "Loss").locator("polyline").get_attribute("points").split())) == len(model["losses"])


def test_train_now_queues_a_run_and_shows_why_it_was_skipped(page, empty, rather_on_sqlite):
    empty.visit(page, "models")

    page.get_by_role("button", name="Train now").click()
    expect(page.get_by_text("A run is queued, but no worker is running")).to_be_visible()
    run = rather_on_sqlite.train()

    expect(panel(page, "Runs")).to_contain_text(f"skipped{run.reason}")


def test_models_without_metrics_can_be_rolled_back_and_unpinned(page, empty, rather_on_sqlite):
    for _ in range(2):
        empty.send(two_clusters(users=4, items=5, each=3))
        assert rather_on_sqlite.train().state == "published"
    empty.visit(page, "models")
    expect(panel(page, "Quality")).to_contain_text("This model has no metrics")

    page.get_by_role("button", name="Roll back: version 1").press("Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    assert empty.list_for("a0")["model_version"] == 1

    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="Version 2 serving")).to_be_visible()
    assert empty.list_for("a0")["model_version"] == 2
