"""Verdicts in a real shop: huge orders, old refunds, ties, hold-outs, and a placement that is edited."""

from collections import Counter

import numpy as np
import pytest

from app.domain import times
from app.domain.money import MILLIONTHS
from app.domain.outcomes import Outcome, moments_of, tier_of, tiers_of
from app.results.analysis import Analysis, Arm
from app.results.verdicts import judge
from tests.results.trials import NEW, OLD, buy, enrol, set_up, start


def arm(name, revenues, users=5000, share=0.5, hidden=False):
    """Those who have no revenue did nothing. A buyer's odd cents stand for what they spent before."""
    amounts = [round(amount * MILLIONTHS) for amount in revenues]
    counts = Counter((False, Outcome(int(not hidden), 1, 1, one, 0, 0, one % 10**5, tier_of(one))) for one in amounts)
    counts[False, Outcome()] = users - len(amounts)
    return Arm(name, share, hidden, moments_of(counts), tiers_of(counts))


def verdict(*arms):
    return judge(Analysis(arms), is_running=False, currency="EUR")


def revenues(found):
    return [variant["metrics"]["revenue"] for variant in found["variants"]]


@pytest.fixture
def trial(rather, api):
    """Of 200 users each, 20 spend 20 with `old`, and 100 with `new`."""
    start(set_up(api))
    old, new = enrol(rather, 200)
    buy(api, old[:20] + new[:99], 20)
    buy(api, new[99:100], 20, order_id="recent")
    return api, old, new


@pytest.mark.parametrize("buyers", [15, 40, 1500])
def test_capped_sums_are_those_of_users_who_spent_at_most_the_cap(buyers):
    random = np.random.default_rng(buyers)
    spent = [[*random.lognormal(3, 1.2, buyers).round(2).tolist(), 1e12] for _ in range(2)]
    analysis = Analysis([arm(str(n), own) for n, own in enumerate(spent)])

    assert 2 <= sum(analysis.capped_users.values()) <= max(2, 0.01 * 2 * (buyers + 1) + 1)
    for n, own in enumerate(spent):
        amounts = [round(amount * MILLIONTHS) for amount in own]
        users = Counter((False, Outcome(1, 1, 1, min(one, analysis.cap), 0, 0, one % 10**5)) for one in amounts)
        assert (analysis.capped[str(n)] == moments_of({**users, (False, Outcome()): 5000 - len(own)})).all()
        assert analysis.capped_users[str(n)] == sum(one > analysis.cap for one in amounts)


def test_one_huge_order_does_not_choose_the_winner_and_is_named(trial):
    api, old, _ = trial
    before = api.read("/experiments/test")
    lines = [{"item_id": "jug", "value": 900}, {"item_id": "pan", "value": 199_000}]
    api.call("PUT", "/orders/1042", {"user_id": old[0], "currency": "EUR", "lines": lines})

    found = api.read("/experiments/test")

    assert (before["revenue_cap"], before["capped_orders"], found["revenue_cap"]) == (None, [], 20)
    assert (found["winner"], revenues(found)[1]) == ("new", revenues(before)[1])
    assert revenues(found)[0] == revenues(before)[0] | {"uncapped_mean": 200_300 / 200, "capped_users": 1}
    [order] = found["capped_orders"]
    assert order | {"timestamp": None} == {
        "variant": "old",
        "order_id": "1042",
        "timestamp": None,
        "value": 199_900,
        "item_id": "pan",
        "user_revenue": 199_920,
    }
    assert "That is +8,000.00 EUR for every 1,000 users" in found["verdict"]
    assert "at most 20.00 EUR, which caps 1 user who spent 199,920.00 EUR" in found["verdict"]
    assert "Uncapped, revenue per user is 1,001.50 EUR with “old” and 10.00 EUR with “new”" in found["verdict"]
    assert api.read("/experiments")["experiments"][0]["verdict"] == found["verdict"]

    api.call("DELETE", f"/users/{old[0]}")
    erased = api.read("/experiments/test")
    assert (erased["revenue_cap"], erased["capped_orders"], revenues(erased)[0]["mean"]) == (None, [], 380 / 199)


@pytest.mark.parametrize("long_history", [500, 0])
def test_refunds_of_earlier_orders_change_nothing(trial, monkeypatch, long_history):
    monkeypatch.setattr("app.results.recount._LONG_HISTORY", long_history)
    api, _, new = trial
    last_week, last_year = (times.to_datetime(times.now() - days * times.DAY).isoformat() for days in (7, 365))
    buy(api, new[:1], 5000, timestamp=last_week)
    buy(api, new[1:2], 20, timestamp=last_year, order_id="old")
    buy(api, new[-1:], 5000, timestamp=last_year)
    before = api.read("/experiments/test")

    api.like(new[0], "pot", type="refund", value=5000)
    api.like(new[1], "pot", type="refund", order_id="old")
    api.like(new[99], "pot", type="refund", value=20, order_id="older than the log")
    api.like(new[3], "jug", type="refund", value=5000)
    api.like(new[-1], "pot", type="refund")

    assert before["winner"] == "new"
    assert api.read("/experiments/test")["variants"] == before["variants"]
    api.like(new[4], "pot", type="refund", value=5)
    api.like(new[5], "pot", type="refund", value=25)
    assert revenues(api.read("/experiments/test"))[1]["mean"] == (2000 - 5 - 20) / 200


def test_a_difference_that_was_clear_and_no_longer_is_says_so(rather_on_sqlite, monkeypatch):
    api = set_up(rather_on_sqlite.open())
    start(api)
    old, new = enrol(rather_on_sqlite, 200)
    buy(api, old[:20] + new[:100], 20)
    assert api.read("/experiments/test")["winner"] == "new"
    monkeypatch.setattr(times, "HOUR", times.HOUR - 100 * times.SECOND)  # The next look is of a later hour.
    buy(api, old[20:100], 20)

    found = api.read("/experiments/test")

    assert found["verdict"].startswith("No clear winner yet: revenue per user is the same with “new” as with “old”")
    assert "between “new” and the control was clear on" in found["verdict"]


def test_variants_that_beat_the_control_equally_are_a_tie():
    def among_three(*buyers):
        return verdict(*(arm(name, [20] * n, share=1 / 3) for name, n in zip("abc", buyers, strict=True)))

    tie, close, clear, mixed = (
        among_three(500, *others) for others in [(800, 800), (660, 600), (900, 500), (300, 510)]
    )

    assert (tie.winner, tie.leaders) == (None, ("b", "c"))
    assert tie.text.startswith("A tie: “b” and “c” each beat the control")
    assert (close.winner, "“c” may be as good" in close.text, "wins" in close.text) == ("b", True, False)
    assert clear.text.startswith("“b” wins")
    assert (mixed.winner, "The control clearly beats “b”" in mixed.text) == (None, True)


def test_an_open_verdict_names_no_loss_beyond_all_that_was_earned():
    few, many = (verdict(arm("a", [12.5] * n, users=8 * n), arm("b", [12.5] * (n + 4), users=8 * n)) for n in (8, 200))

    assert "50.0% higher" in few.text
    assert ("for every 1,000 users" in few.text, "a difference of this size" in few.text) == (False, True)
    assert ("for every 1,000 users" in many.text, "a difference of 5%" in many.text) == (True, True)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("buyers", "words"),
    [
        (800, "as “shelf” gains about 1,200.00 EUR for every 1,000 users"),
        (800, "or 6,000.00 EUR over its 5,000 users"),
        (300, "as “shelf” loses about 800.00 EUR"),
        (510, "as “shelf” may gain or lose: likely -"),
    ],
)
def test_a_hold_out_tells_what_the_shelf_is_worth(order, buyers, words):
    arms = [arm("shelf", [20] * buyers), arm("none", [20] * 500, hidden=True)][::order]

    assert words in verdict(*arms).text
    assert "click" not in verdict(*arms).text
    assert Analysis(arms).compare(arms[1], "click") is None


@pytest.mark.parametrize(
    ("buyers", "words"), [(1200, "as “new” gains about 2,800.00 EUR"), (810, "as “old” gains about 1,200.00 EUR")]
)
def test_a_hold_out_values_the_shelf_as_its_winner_shows_it(buyers, words):
    bought = {"old": 800, "none": 500, "new": buyers}
    arms = [arm(name, [20] * count, share=1 / 3, hidden=name == "none") for name, count in bought.items()]

    assert words in verdict(*arms).text


def test_the_interval_in_money_holds_the_true_gain_however_large():
    random = np.random.default_rng(0)
    for rate in 0.01, 0.11, 0.6:
        ends = []
        for counts in random.binomial(500, [0.1, rate], (40, 2)).tolist():
            users = ({(False, Outcome(0, 1, 1, 20)): n, (False, Outcome()): 500 - n} for n in counts)
            analysis = Analysis([Arm(str(n), 0.5, False, moments_of(own), {}) for n, own in enumerate(users)])
            ends.append(analysis.compare(analysis.others[0], "revenue").gain(analysis.error_rate)[1:])
        assert all(low < 20 * (rate - 0.1) < high for low, high in ends)


def test_a_finished_experiment_keeps_what_it_compared(api):
    start(set_up(api), NEW, OLD)
    api.call("PUT", "/placements/home", {"options": {"k": 3}})
    stale = api.get("/placements/home").headers["ETag"]
    api.call("PUT", "/placements/home", {"description": "Row 1", "options": {"k": 3}})
    refused = api.post("/experiments/test/stop", json={"adopt": "old"}, headers={"If-Match": stale})
    assert (refused.status_code, api.read("/experiments/test")["state"]) == (412, "running")

    promised = api.call("POST", "/previews", {"placement": "home", "variant": {"options": OLD["options"]}})["options"]
    api.call("POST", "/experiments/test/stop", {"adopt": "old"})
    assert api.read("/placements/home")["options"] == promised == {"k": 3, "strategy": "newest"}
    api.call("DELETE", "/placements/home")

    found = api.read("/experiments/test")
    assert [one["options"] for one in found["placement_options"]] == [{"k": 2, "exclude": ["pan"]}, {"k": 3}]
    assert found["placement_options"][0]["since"] == found["started_at"]


def test_the_control_of_a_hidden_placement_is_a_hold_out(rather_on_sqlite):
    api = rather_on_sqlite.open()
    api.call("PUT", "/placements/home", {"options": {"hidden": True}})
    start(api, {"name": "off", "share": 0.5}, {"name": "on", "share": 0.5, "options": {"hidden": False}})
    off, on = enrol(rather_on_sqlite, 200)
    buy(api, off[:20] + on[:100], None)

    assert "as “on” gains about 400 buyers for every 1,000 users" in api.read("/experiments/test")["verdict"]
