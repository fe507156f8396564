import asyncio

import numpy as np

from app.lists.options import ListOptions
from app.lists.recommender import Request
from app.replica.histories import Histories, History
from app.store import feed
from app.store.events import log
from app.store.events.log import RECORD
from app.store.feed import LONG_HISTORY
from tests.harness import ids


def records(first_position, *users):
    made = np.zeros(len(users), RECORD)
    made["position"], made["user"] = np.arange(len(users)) + first_position, users
    return made


def test_the_least_recently_used_history_makes_room():
    histories = Histories(budget_bytes=2.5 * History().nbytes)
    for key, user_id in enumerate("abc"):
        histories.add(History(user_id, key))
        histories.get("a")
    assert [user_id in histories for user_id in "abc"] == [True, False, True]


def test_replayed_events_join_a_history_once():
    histories = Histories(budget_bytes=1e6)
    histories.add(History("ana", 7))
    histories.follow(records(1, 7, 8, 7))
    histories.follow(records(2, 8, 7, 7))
    assert histories.get("ana").records["position"].tolist() == [1, 3, 4]


def test_a_long_history_is_complete_and_stays_current(trained):
    trained.like("bot", "a-0")
    trained.like("bot", *["a-1"] * LONG_HISTORY)
    assert len(trained.ids_for("bot", k=100)) == 58
    trained.like("bot", "a-2")
    assert len(trained.ids_for("bot", k=100)) == 57


def test_many_lists_at_once_for_a_long_history_are_all_answered(api):
    api.like("other", "jug")
    api.like("bot", *["mug"] * (LONG_HISTORY + 1))
    recommender = api.app.state.service.recommender

    async def ask_at_once():
        return await asyncio.gather(*(recommender.serve(Request("bot", [ListOptions()])) for _ in range(150)))

    assert [ids(reply) for [reply] in api.portal.call(ask_at_once)] == [["jug"]] * 150


def test_a_page_holds_a_bounded_number_of_events_however_many_users_are_asked_for(api, database, monkeypatch):
    api.send([{"user_id": user, "item_id": item} for user in range(10) for item in range(4)])
    cursor = database.read(feed.read_page, feed.Cursor(), 0, [], {}).cursor
    monkeypatch.setattr(log, "PAGE", 10)
    found = database.read(feed.read_page, cursor, 0, list("0123456789"), {}).found_users
    assert sorted(len(user.records) if user.records is not None else 0 for user in found) == [0] * 8 + [4, 4]
