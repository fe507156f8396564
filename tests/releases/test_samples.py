"""What a release stored opens whole. Only HTTP and the command are used, so these tests suit every later format."""

from collections import Counter, defaultdict
from math import exp, log
from statistics import mean, median

import pytest

from tests.harness import Deployment
from tests.releases import samples, shop

# Free to change: wording, and the time of an experiment's latest look, which is the clock's until its hour ends.
UNPROMISED = {"training", "note", "verdict", "time"}
SMALL_CHANGE, NO_CHANGE = 0.05, 0.001  # In log odds.


@pytest.fixture(params=samples.RELEASES)
def release(request):
    return request.param


@pytest.fixture(params=["sqlite", "postgres", "export to sqlite", "export to postgres"])
def stored(request, release, tmp_path):
    """A deployment on a sample, and what the release answered on the same."""
    source, *_ = words = request.param.split()
    with Deployment(request.getfixturevalue(f"{words[-1]}_url"), tmp_path) as deployment:
        samples.put_back(release, source, deployment)
        yield deployment, corrected(release, samples.recorded_answers(release, source))


def corrected(release, answers):
    """The release's answers, with the right value in place of each one that it got wrong."""
    if release == "0.1.0":  # It counted from the newest model, even while an older one was pinned.
        models = fact(answers, "/models")["models"]
        [pinned] = [model for model in models if model["pinned"]]
        between = models[0]["data"]["interactions"] - pinned["data"]["interactions"]
        fact(answers, "/status")["events_since_training"] += between
    if release == "0.2.0":
        lost = buyers_who_kept_nothing(answers)
        for version, lists in answers["lists"].items():
            for one in lists:
                allow_for_products(version, **one)
                for item, parts in parts_by_item(one["reply"]).items():
                    if parts.get("sales", 0) > 0:  # It counted a purchase that was refunded.
                        parts["sales"] = log(exp(parts["sales"]) - lost[item])
    return answers


def buyers_who_kept_nothing(answers):
    """For each item, of those who bought it during the experiments, which are all the sales of the last 30 days."""
    kept = Counter()
    for one in answers["facts"]:
        for event in one["reply"]["interactions"] if "/interactions" in one["request"]["path"] else []:
            if str(event["event_id"]).startswith(("ended-", "running-")):
                kept[one["request"]["path"], event["item_id"]] += -1 if event["type"] == "refund" else 1
    return Counter(item for (_, item), count in kept.items() if not count)


def allow_for_products(version, request, reply):
    """Release 0.2.0 took each size for an item. Only what that has changed is left out of the comparison."""
    if "strategy=newest" in request["path"]:
        request["path"] += "&variants=true"
    for parts in parts_by_item(reply).values():
        if reply.get("user_id") == "user-12":  # Their TEE-M now has the factors of the size that was chosen most.
            parts.pop("taste", None)
        if version == "1":  # The sizes came after it, and now count as 3 descriptions, which makes every word commoner.
            parts.pop("content", None)


def fact(answers, path):
    return next(one["reply"] for one in answers["facts"] if one["request"]["path"] == path)


def test_a_sample_opens_whole_serves_from_every_model_and_retrains(stored, request):
    rather, answers = stored
    api = rather.open()
    for one in answers["facts"]:
        assert cut_to(one["reply"], samples.ask(api, one["request"])) == cut_to(one["reply"], one["reply"])

    [pinned] = [model["version"] for model in api.read("/models")["models"] if model["pinned"]]
    for version in answers["lists"]:
        serve_from(api, version)
        assert_ranks_as_recorded(
            [(one["reply"], samples.ask(api, one["request"])) for one in answers["lists"][version]]
        )

    order = next(event for event in api.history("user-10", limit=1000) if event["event_id"])
    assert api.send([order]) == {"accepted": 0, "duplicates": 1}

    serve_from(api, pinned)
    # Learning the blend takes most of the time, and each of a release's sources gives it the same log.
    result = rather.run("train", **samples.PINNED_SETTINGS, blend=request.node.callspec.params["stored"] == "sqlite")
    assert result.returncode == 0, result.stderr
    assert api.list_for("user-10")["model_version"] == pinned
    api.call("DELETE", "/models/pin")
    reply = api.list_for("user-10")
    newest = max(map(int, answers["lists"])) + 1
    assert (reply["model_version"], reply["strategy"], len(reply["items"])) == (newest, "personalized", 10)
    for version in sorted(answers["lists"])[-4:]:  # Five are kept, with the new one.
        serve_from(api, version)


@pytest.mark.parametrize("release", samples.RELEASES[1:])
def test_a_shop_carries_on_from_a_sample_and_counts_nothing_twice(release, stored):
    rather, answers = stored
    api, report = rather.open(), fact(answers, "/reports")
    clothes = api.list_for("stranger", category="Clothes")["items"]
    assert sorted(item["family"] for item in clothes) == ["cap", "hoodie", "tee"]

    for command, name in ("import-items", samples.SHOPIFY_PRODUCTS), ("import", samples.SHOPIFY_ORDERS):
        assert rather.run(command, samples.FOLDER / release / name).returncode == 0
    assert api.call("POST", "/v1/batch", shop.segment_messages())["accepted"] == 0
    assert api.read("/status")["interactions"] == fact(answers, "/status")["interactions"]
    assert api.read("/reports")["total_revenue"] == report["total_revenue"]

    for visitor, user in shop.LOGINS.items():
        late = {"anonymousId": visitor, "event": "Product Viewed", "properties": {"product_id": "sku-33"}}
        api.call("POST", "/v1/track", late)
        assert (api.history(user)[0]["item_id"], api.history(visitor)) == ("sku-33", [])

    [click, *_] = [one for user in range(20, 30) for one in api.history(f"user-{user}") if "recommendation_id" in one]
    api.like("newcomer", "sku-1", type="purchase", value=10, recommendation_id=click["recommendation_id"])
    assert api.read("/reports")["all_lists"]["revenue"] == pytest.approx(report["all_lists"]["revenue"] + 10)

    for user in range(20, 100):
        api.served(f"user-{user}", placement="home")
    was, now = fact(answers, "/experiments/running")["variants"], api.read("/experiments/running")["variants"]
    assert [(one["users"], one["crossed"]) for one in now] == [(one["users"], one["crossed"]) for one in was]


def test_a_sample_holds_each_recipe_and_each_learned_part(release):
    answers = samples.recorded_answers(release, "sqlite")
    models = fact(answers, "/models")["models"]
    kinds = set()
    for model in models:
        replies = [one["reply"] for one in answers["lists"][str(model["version"])]]
        parts = [item.get("parts", {}) for reply in replies for item in reply.get("items", [])]
        kinds |= {(model["settings"]["recipe"], name) for part in parts for name in part if part[name]}
    assert kinds >= {(recipe, part) for recipe in ("bpr", "sequential") for part in ("taste", "covisits", "repeat")}
    assert {model["settings"]["blend"] for model in models} == {True, False}


def assert_ranks_as_recorded(replies):
    """Takes pairs of a recorded reply and today's.

    A weight that was misread would change its part for every item. Counting each user once changes the inputs of some
    items, and most co-visits, whose weights tests/ranking/formats checks on equal inputs.
    """
    changes, kept = defaultdict(list), []
    for recorded, reply in replies:
        for name in "model_version", "strategy", "variant":
            assert reply.get(name) == recorded.get(name)
        assert len(reply.get("items", [])) == len(recorded.get("items", []))
        was, now = (parts_by_item(one) for one in (recorded, reply))
        kept += [item in now for item in was]
        for item in was.keys() & now.keys():
            for name, part in was[item].items():
                changes[name].append(abs(now[item][name] - part))
    assert mean(kept) > 0.8
    assert max(changes["taste"]) < SMALL_CHANGE
    changes.pop("similarity", None)  # It has no stored weights, and today's formula is not the releases'.
    assert median(changes.pop("covisits", [0])) < 2 * SMALL_CHANGE
    assert [name for name, values in changes.items() if median(values) > NO_CHANGE] == []


def parts_by_item(reply):
    """A margin counts as one item."""
    return {item.get("item_id"): item.get("parts", {}) for item in reply.get("items", [reply])}


def serve_from(api, version):
    api.call("POST", f"/models/{version}/activate")
    reply = api.list_for("user-10")
    assert (reply["model_version"], reply["strategy"], len(reply["items"])) == (int(version), "personalized", 10)


def cut_to(recorded, reply):
    """The reply without the fields that have joined since the recording."""
    if isinstance(recorded, dict) and isinstance(reply, dict):
        names = (recorded.keys() & reply.keys()) - UNPROMISED
        return {name: cut_to(recorded[name], reply[name]) for name in names}
    if isinstance(recorded, list) and isinstance(reply, list) and len(recorded) == len(reply):
        return [cut_to(*pair) for pair in zip(recorded, reply, strict=True)]
    return reply
