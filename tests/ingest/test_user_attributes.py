import pytest

from app.lists.options import ListOptions
from app.offline.batch import Batch
from app.settings import Settings
from app.store.sql.head import read_head
from app.store.users import user_attributes
from app.training.schedule import why_not_due


def describe(api, user_id, method="PUT", **attributes):
    return api.call(method, f"/users/{user_id}", {"attributes": attributes})


def attributes_of(api, user_id):
    return api.read(f"/users/{user_id}")["attributes"]


def in_memory(api, user_id):
    """The history that a request for this user would be answered from."""
    return api.portal.call(api.app.state.service.follower.catch_up, {user_id}).histories.get(user_id)


def test_put_replaces_and_patch_merges(api):
    api.like("ana", "mug")
    assert api.read("/users/ana") == {"user_id": "ana", "attributes": {}}
    describe(api, "ana", country="DE", plan="free", home={"city": "Köln\0", "zip": "007"})
    merged = {"country": "DE", "age": 30, "home": {"city": "Köln\0"}}
    assert describe(api, "ana", "PATCH", plan=None, age=30, home={"zip": None})["attributes"] == merged
    assert api.call("PATCH", "/users/ana", {}) == api.read("/users/ana") == {"user_id": "ana", "attributes": merged}
    api.call("PUT", "/users/ana", {"user_id": "ana", "attributes": {"country": "FR"}})
    assert attributes_of(api, "ana") == {"country": "FR"}
    api.call("PATCH", "/users/ana", {"attributes": None})
    assert (attributes_of(api, "ana"), len(api.history("ana"))) == ({}, 1)


def test_bad_input_is_refused_and_stores_nothing(rather_on_sqlite):
    api, half = rather_on_sqlite.open(), "x" * 40_000
    describe(api, "ana", a=half)
    for body, words in [
        ({"country": "DE"}, "country: is not a known name"),
        ({"attributes": ["DE"]}, "must be a JSON object"),
        ({"user_id": "bo"}, "differs from the id in the path"),
        ({"attributes": {"b": half}}, "once merged into 'ana', must be at most 64 KiB"),
    ]:
        reply = api.patch("/users/ana", json=body)
        assert (reply.status_code, words in reply.json()["detail"]) == (422, True), reply.text
    assert attributes_of(api, "ana") == {"a": half}
    assert api.get("/users/bo").status_code == 404


def test_the_api_key_writes_attributes_and_cannot_read_them(rather_on_sqlite):
    api = rather_on_sqlite.open(api_key="daily", admin_key="admin")
    api.headers["authorization"] = "Bearer daily"
    assert describe(api, "ana", country="DE") == describe(api, "ana", "PATCH") == {"user_id": "ana"}
    assert api.get("/users/ana").status_code == 403
    api.headers["authorization"] = "Bearer admin"
    assert attributes_of(api, "ana") == {"country": "DE"}


def test_another_replica_sees_each_change_and_keeps_the_history_that_it_has(rather, api):
    replica = rather.open()
    api.like("ana", "mug")
    cached = in_memory(replica, "ana")
    assert cached.attributes == {}
    for attributes in ({"country": "DE"}, {"country": "FR"}, {}):
        describe(api, "ana", **attributes)
        in_memory(replica, "somebody else")
        assert in_memory(replica, "ana") is cached
        assert cached.attributes == attributes
    describe(api, "newcomer", country="DE")
    assert in_memory(replica, "newcomer").attributes == {"country": "DE"}


def test_only_a_real_change_is_written_and_makes_a_run_due(trained, database):
    describe(trained, "a0", country="DE", member=1)
    assert database.read(why_not_due, 0) is None
    before = database.read(read_head)
    describe(trained, "a0", member=1, country="DE")
    describe(trained, "a0", "PATCH", country="DE")
    assert database.read(read_head) == before
    assert describe(trained, "a0", "PATCH", member=True)["attributes"]["member"] is True


def test_erasure_removes_attributes_from_the_database_and_from_memory(api, database):
    describe(api, "ana", country="DE")
    assert in_memory(api, "ana").attributes == {"country": "DE"}
    api.call("DELETE", "/users/ana")
    assert api.get("/users/ana").status_code == 404
    assert database.read(lambda connection: list(user_attributes.of_all_users(connection))) == []
    api.like("ana", "mug")
    assert attributes_of(api, "ana") == in_memory(api, "ana").attributes == {}


@pytest.mark.parametrize(
    ("own", "visitors", "merged"),
    [
        ({"country": "DE"}, {"country": "FR", "device": "phone"}, {"country": "DE", "device": "phone"}),
        (None, {"device": "phone"}, {"device": "phone"}),
        ({"a": "x" * 40_000}, {"b": "x" * 40_000}, {"a": "x" * 40_000}),
    ],
    ids=["gaps are filled", "a new account", "too large together"],
)
def test_in_a_merge_the_accounts_own_attributes_win(api, database, own, visitors, merged):
    if own:
        describe(api, "ana", **own)
    describe(api, "visitor", **visitors)
    in_memory(api, "ana")
    api.call("POST", "/users/ana/merge", {"from_user_id": "visitor"})
    assert attributes_of(api, "ana") == in_memory(api, "ana").attributes == merged
    assert database.read(lambda connection: [one for _, one in user_attributes.of_all_users(connection)]) == [merged]


def test_the_trainer_and_batch_lists_read_everyones_attributes(api, database, monkeypatch):
    monkeypatch.setattr(user_attributes, "_PAGE", 2)
    api.like("plain", "mug")
    for n in range(1, 6):
        describe(api, f"user-{n}", n=n)
    everyone = database.read(lambda connection: list(user_attributes.of_all_users(connection)))
    assert everyone == [(n, {"n": n}) for n in range(1, 6)]
    [page] = Batch.now(database, Settings(), ListOptions()).pages(database, ["user-2", "plain", "stranger"])
    assert [history.attributes for history in page] == [{"n": 2}, {}, {}]
