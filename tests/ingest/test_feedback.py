import time
from urllib.parse import quote

import pytest

AWKWARD_IDS = [
    "007",
    "NA",
    "a b",
    "a/b",
    "a/recommendations",
    "用户",
    "3891637997717104548",
    "100%",
    "%2F",
    "a?b#c",
    "A",
    "a",
]


def test_an_event_comes_back_as_it_was_sent(api):
    event = {
        "user_id": "ana",
        "item_id": "mug",
        "type": "Purchase",
        "timestamp": "2026-03-01T12:00:00.25+02:00",
        "weight": 2.5,
        "event_id": "order-17",
        "attributes": {"revenue": 19.9, "note": "nul \x00 😀", "serial": 3891637997717104548},
    }
    assert api.send(event) == {"accepted": 1, "duplicates": 0}
    assert api.history("ana") == [event | {"type": "purchase", "timestamp": "2026-03-01T10:00:00.250000Z"}]


def test_any_id_round_trips_and_is_compared_exactly(api):
    api.send([{"user_id": id_, "item_id": id_} for id_ in [*AWKWARD_IDS, "x" * 256]])
    for id_ in AWKWARD_IDS:
        assert [event["item_id"] for event in api.history(id_)] == [id_]
        assert api.list_for(id_)["user_id"] == id_
        assert set(api.ids_for(id_, k=100)) == {*AWKWARD_IDS, "x" * 256} - {id_}
        assert api.read(f"/items/{quote(id_, safe='')}")["item_id"] == id_


def test_an_integer_id_stands_for_its_text(api):
    api.send({"user_id": 3891637997717104548, "item_id": -7, "event_id": 1})
    assert [(event["item_id"], event["event_id"]) for event in api.history("3891637997717104548")] == [("-7", "1")]


def test_every_spelling_of_a_time_is_the_same_moment(api):
    spellings = [1772359200, 1772359200.0, 1772359200000, "1772359200", "2026-03-01T10:00:00", "2026-03-01t10:00:00z"]
    api.send([{"user_id": "ana", "item_id": "mug", "timestamp": time} for time in spellings])
    assert {event["timestamp"] for event in api.history("ana")} == {"2026-03-01T10:00:00Z"}


def test_a_time_slightly_ahead_counts_as_the_time_of_arrival(api):
    api.like("ana", "early", timestamp=time.time() + 3600)
    api.like("ana", "later")
    assert [event["item_id"] for event in api.history("ana")] == ["later", "early"]


def test_a_retry_counts_once(api):
    order = [{"user_id": "ana", "item_id": item, "event_id": "order-17"} for item in ("mug", "jug")]
    assert api.send(order[:1]) == {"accepted": 1, "duplicates": 0}
    assert api.send(order) == {"accepted": 1, "duplicates": 1}
    assert api.send([]) == {"accepted": 0, "duplicates": 0}
    assert api.read("/status")["interactions"] == 2


def test_history_pages_are_newest_first_and_undisturbed_by_new_events(api):
    api.send([{"user_id": "ana", "item_id": n, "timestamp": 1000 + n // 3} for n in range(10)])
    seen, cursor = [], ""
    while cursor is not None:
        page = api.read("/users/ana/interactions", limit=4, cursor=cursor)
        seen += [int(event["item_id"]) for event in page["interactions"]]
        cursor = page["next_cursor"]
        api.like("ana", "meanwhile")
    assert seen == list(range(9, -1, -1))
    assert api.history("stranger") == []


def test_history_is_filtered_by_type_and_item_and_counted_on_request(api):
    api.like("ana", "mug", "pen", "jug", type="view")
    api.like("ana", "mug", type="purchase")
    api.like("ben", "mug", type="like")

    def read(**query):
        page = api.read("/users/ana/interactions", totals=True, **query)
        return [(event["item_id"], event["type"]) for event in page["interactions"]], page["total"], page["types"]

    counts = {"purchase": 1, "view": 3}
    assert read(limit=1) == ([("mug", "purchase")], 4, counts)
    assert read(type=["VIEW", "like"], limit=1) == ([("jug", "view")], 3, counts)
    assert read(type="view", item_id=["mug", "unknown"]) == ([("mug", "view")], 1, {"purchase": 1, "view": 1})
    assert read(type="unknown") == ([], 0, counts)
    assert api.read("/users/ana/interactions").keys() == {"interactions", "next_cursor"}


@pytest.mark.parametrize("fields", [{"type": "impression"}, {"type": "refund"}, {"weight": 0}])
def test_an_event_without_strength_leaves_its_item_unseen(api, fields):
    api.like("ana", "mug", **fields)
    assert api.ids_for("ana") == ["mug"]


def test_status_shows_each_type_with_its_weight_so_that_a_typo_stands_out(rather):
    api = rather.open(event_weights={"Rating": 3, "dislike": 5})
    for event_type in ("purchase", "purchse", "rating", "dislike", "rating"):
        api.like(event_type, "mug", type=event_type, timestamp="2026-03-01T10:00:00Z")
    status = api.read("/status")
    assert (status["interactions"], status["users"], status["items"]) == (5, 4, 1)
    assert status["event_types"] == {
        "dislike": {"count": 1, "weight": 0},
        "purchase": {"count": 1, "weight": 4},
        "purchse": {"count": 1, "weight": 1},
        "rating": {"count": 2, "weight": 3},
    }
    assert api.read("/activity") == {"days": [{"day": "2026-03-01", "events": 5}], "untimed": 0}
    assert api.read("/users", limit=2) == {"users": ["rating", "dislike"]}
