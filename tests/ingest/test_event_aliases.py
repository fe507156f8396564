import pytest
from sqlalchemy import insert

from app.domain import times
from app.errors import InvalidError
from app.settings import Settings
from app.store import rewrites
from app.store.sql import tables
from app.training.run import options_from
from tests.harness import eventually


def meanings(api):
    types = api.read("/status")["event_types"]
    return {name: (one.get("acts_as", name), one["weight"]) for name, one in types.items()}


def test_a_type_is_stored_as_sent_and_acts_as_its_alias_unless_it_has_a_weight(rather_on_sqlite):
    aliases = {"Kauf": "transaction", "like": "bookmark", "skip": "skip", "report": "view"}
    api = rather_on_sqlite.open(event_aliases=aliases, event_weights={"purchase": 5, "bookmark": 3, "hide": 0.5})
    expected = {
        "addtocart": ("add_to_cart", 2),
        "product added": ("add_to_cart", 2),
        "order completed": ("purchase", 5),
        "order refunded": ("refund", 0),
        "not_interested": ("dislike", 0),
        "view_item_list": ("impression", 0),
        "kauf": ("purchase", 5),
        "like": ("bookmark", 3),
        "skip": ("skip", 1),
        "report": ("view", 1),
        "hide": ("hide", 0.5),
        "unheard of": ("unheard of", 1),
    }
    for name in expected:
        api.like("ana", "mug", type=name.title())
    assert meanings(api) == expected
    assert {event["type"] for event in api.history("ana")} == expected.keys()


def test_list_options_take_an_alias_for_its_target(rather_on_sqlite):
    api = rather_on_sqlite.open()
    events = {"bought": "transaction", "ordered": "purchase", "hidden": "hide", "skipped": "skip", "viewed": "view"}
    for item, kind in events.items():
        api.like("ana", item, type=kind)
    assert api.ids_for("ana") == ["skipped"]
    assert api.ids_for("ana", exclude_shown_within=60) == []
    for spelling in ("purchase", "transaction"):
        assert set(api.ids_for("ana", seen_types=spelling)) == {"skipped", "viewed"}
    assert "warnings" not in api.list_for("ana", seen_types=["dislike", "order completed"])
    assert set(api.ids_for("ana", include_seen=True)) == events.keys() - {"hidden"}


def test_retention_spares_whatever_acts_as_a_dislike(api, database):
    for kind in ("dislike", "hide", "yuck", "report", "view"):
        api.like("ana", "mug", type=kind)
    vocabulary = Settings(event_aliases={"yuck": "hide"}, event_weights={"report": 0}).vocabulary
    list(rewrites.expire(database, times.now() + 1, vocabulary))
    assert {event["type"] for event in api.history("ana")} == {"dislike", "hide", "yuck"}


def test_training_is_told_of_the_aliases_so_that_a_change_repeats_its_search():
    assert options_from(Settings(event_aliases={"yuck": "dislike"})) != options_from(Settings())


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("hide=dislike", 'must be a JSON object, such as {"hide": "dislike"}'),
        ('["hide"]', "must be a JSON object"),
        ('{"hide": ""}', "hide: must be 1 to 256 characters"),
        ('{"purchase": "transaction"}', "circle (purchase -> transaction -> purchase)"),
    ],
)
def test_bad_aliases_are_refused_by_name(monkeypatch, value, words):
    monkeypatch.setenv("RATHER_EVENT_ALIASES", value)
    with pytest.raises(InvalidError, match=r"^RATHER_EVENT_ALIASES is not valid") as refusal:
        Settings.from_environment()
    assert words in str(refusal.value)


def test_types_past_the_limit_are_refused_whole_and_the_usual_ones_still_fit(rather, api):
    api.send([{"user_id": "flood", "item_id": "mug", "type": f"type{n}"} for n in range(1000)])
    (rather.folder / "log.csv").write_text("user_id,item_id,type\nana,jug,view\nana,jug,one more\n")

    refusal = api.post(
        "/interactions", json=[{"user_id": "ana", "item_id": "jug", "type": name} for name in ("view", "x")]
    )
    imported = rather.run("import", "log.csv")

    assert (refusal.status_code, imported.returncode) == (422, 1)
    assert all("the most is 1,000" in text for text in (refusal.text, imported.stderr))
    assert [api.read("/status")[name] for name in ("interactions", "items")] == [1000, 1]
    assert [api.like("ana", "mug", type=name)["accepted"] for name in ("Order Completed", "type7")] == [1, 1]
    api.call("DELETE", "/users/flood")
    assert api.like("ana", "mug", type="x")["accepted"] == 1


def test_reports_follow_a_log_that_already_has_more_types_than_postgres_takes_parameters(api, database):
    def flood(transaction):
        transaction.connection.execute(insert(tables.event_types), [{"key": n, "id": str(n)} for n in range(70_000)])
        transaction.head.type_keys = 70_000

    database.write(flood)
    api.like("ana", "mug", type="purchase", value=5)

    eventually(lambda: api.read("/reports")["total_revenue"] == 5, seconds=30)


@pytest.mark.parametrize("when", [{"timestamp": "2024-03-01T12:00:00Z"}, {}])
def test_a_first_purchase_does_not_set_aside_a_log_with_no_types(api, when):
    api.like("ana", *["mug"] * 201, **when)
    api.like("bo", "jug", type="transaction")
    api.like("ana", "pot", type="view")

    assert [api.ids_for("ana", strategy=name) for name in ("again", "recent")] == [["mug"], ["mug"]]
    assert api.ids_for("bo", strategy="again") == ["jug"]


def test_events_with_no_type_are_clicks_once_purchases_arrive_beside_them(rather_on_sqlite):
    api = rather_on_sqlite.open()
    api.like("ana", *["mug"] * 201)
    api.like("ana", "jug", type="purchase")
    assert set(api.ids_for("ana", strategy="again")) == {"mug", "jug"}

    api.like("bo", *["pot"] * 4, type="purchase")
    assert api.ids_for("ana", strategy="again") == ["jug"]
