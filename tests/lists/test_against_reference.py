"""Any sequence of operations leaves two replicas agreeing with a naive model of the interface."""

from contextlib import ExitStack
from typing import NamedTuple

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from app.store.events import log
from app.store.items import catalogue
from tests.harness import Deployment, two_clusters

USERS = ["a0", "b0", "visitor"]
users = st.sampled_from(USERS)
items = st.sampled_from(["a-0", "a-1", "b-0", "b-1", "new"])
categories = st.lists(st.sampled_from("xy"), unique=True)


class Event(NamedTuple):
    user_id: str
    item_id: str
    type: str = "interaction"
    event_id: str | None = None


events = st.builds(
    Event, users, items, st.sampled_from(["view", "dislike", "impression", "refund"]), st.sampled_from([None, "1"])
)


class Machine(RuleBasedStateMachine):
    def __init__(self, database_url, folder):
        super().__init__()
        self.processes = ExitStack()
        self.rather = self.processes.enter_context(Deployment(database_url, folder))
        self.writer = self.rather.open()
        self.replica = self.processes.enter_context(Deployment(database_url, folder))
        self.restart(cache_mb=1)
        self.log, self.catalogue, self.versions, self.pinned = [], {}, [], None

    def teardown(self):
        self.processes.close()

    def keep(self, event):
        is_new = event.event_id is None or event not in self.log
        self.log += [event] * is_new
        self.catalogue.setdefault(event.item_id, {})
        return is_new

    @initialize()
    def begin_with_enough_to_train_on(self):
        self.post([Event(**event) for event in two_clusters(users=40, items=8, each=4)])

    @rule(batch=st.lists(events, min_size=1, max_size=5))
    def post(self, batch):
        accepted = sum(map(self.keep, batch))
        reply = self.writer.send([event._asdict() for event in batch])
        assert reply == {"accepted": accepted, "duplicates": len(batch) - accepted}

    @rule(user=users, item=items)
    def take_back(self, user, item):
        self.writer.call("DELETE", f"/users/{user}/interactions/{item}")
        self.log = [event for event in self.log if event[:2] != (user, item)]

    @rule(user=users)
    def erase(self, user):
        self.writer.call("DELETE", f"/users/{user}")
        self.log = [event for event in self.log if event.user_id != user]

    @rule(source=users, account=users)
    def merge(self, source, account):
        self.writer.call("POST", f"/users/{account}/merge", {"from_user_id": source})
        moved = [event for event in self.log if event.user_id == source]
        self.log = [event for event in self.log if event.user_id != source]
        for event in moved:
            self.keep(event._replace(user_id=account))

    @rule(item=items, patch=st.fixed_dictionaries({}, optional={"available": st.booleans(), "categories": categories}))
    def edit(self, item, patch):
        self.writer.call("PATCH", f"/items/{item}", patch)
        self.catalogue.setdefault(item, {}).update(patch)

    @rule(item=items)
    def purge(self, item):
        assert self.writer.delete(f"/items/{item}?purge=true").status_code == (204 if item in self.catalogue else 404)
        self.catalogue.get(item, {})["available"] = False
        self.log = [event for event in self.log if event.item_id != item]

    @rule()
    def retrain(self):
        run = self.rather.train(model="bpr", factors=16, epochs=20)
        assert run.state != "failed", run.reason
        self.versions += [run.model_version] * (run.state == "published")

    @rule(pin=st.booleans())
    def pin_the_model_before_last_or_unpin(self, pin):
        self.pinned = self.versions[-2] if pin and len(self.versions) > 1 else None
        self.writer.call(*(("POST", f"/models/{self.pinned}/activate") if self.pinned else ("DELETE", "/models/pin")))

    @rule(cache_mb=st.sampled_from([0.003, 1]))
    def restart(self, cache_mb):
        self.replica.close()
        self.reader = self.replica.open(history_cache_mb=cache_mb)

    @invariant()
    def agrees(self):
        listed = {item for item, fields in self.catalogue.items() if fields.get("available", True)}
        in_x = {item for item in listed if "x" in self.catalogue[item].get("categories", [])}
        for user in USERS:
            own = [event for event in self.log if event.user_id == user]
            barred = {event.item_id for event in own if event.type not in ("impression", "refund")}
            reply = self.reader.list_for(user, k=100)
            assert sorted(item["item_id"] for item in reply["items"]) == sorted(listed - barred)
            assert reply["model_version"] == (self.pinned or max(self.versions, default=None))
            assert set(self.writer.ids_for(user, k=100, category="x")) == in_x - barred
            stored = [(event["item_id"], event["type"]) for event in self.reader.history(user, limit=1000)]
            assert sorted(stored) == sorted(event[1:3] for event in own)
        assert self.reader.read("/status")["interactions"] == len(self.log)


def test_replicas_agree_with_a_naive_reference(request, database_url, tmp_path_factory, monkeypatch):
    # Tiny pages, so that catching up takes several.
    monkeypatch.setattr(log, "PAGE", 50)
    monkeypatch.setattr(catalogue, "PAGE", 3)

    def new_machine():
        folder = tmp_path_factory.mktemp("machine")
        if database_url.startswith("sqlite"):
            return Machine(f"sqlite:///{folder}/rather.db", folder)
        return Machine(request.getfixturevalue("postgres").create_database(), folder)

    limits = settings(
        max_examples=5,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(new_machine, settings=limits)
