from playwright.sync_api import expect

from tests.dashboard.site import Site, figure, panel, titles
from tests.harness import Deployment


def test_pages_say_that_the_database_is_away_and_recover_by_themselves(page, own_postgres, tmp_path):
    with Deployment(own_postgres.create_database(), tmp_path) as deployment:
        site = Site(deployment)
        site.like("ana", "mug")
        site.like("ben", "tent")
        assert site.ids_for("ana") == ["tent"]
        own_postgres.stop()

        site.visit(page, "users", id="ana")
        expect(panel(page, "Recommendations")).to_contain_text("The database is away")
        expect(titles(page, "Recommendations")).to_have_text(["tent"])
        expect(panel(page, "History")).to_contain_text("Trying again")
        site.visit(page)
        expect(page.get_by_role("status")).to_contain_text("database")

        own_postgres.start()
        expect(figure(page, "Events")).to_have_text("2")
