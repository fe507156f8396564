"""What an experiment's analysis says, in plain words."""

from collections.abc import Iterable, Iterator
from math import ceil, expm1, isfinite
from typing import NamedTuple

from app.domain.money import MILLIONTHS
from app.domain.outcomes import total
from app.results.analysis import Analysis, Arm
from app.results.statistics import METRICS, Comparison, Metric

# A smaller lift takes more users than most shops have, and changes few decisions.
SMALLEST_LIFT = 0.05
# In any shop the cap takes a few per cent of revenue. The verdict speaks of it when it takes more than this.
_NOTABLE_CUT = 0.1
_CROWD = 1000
_WORDS = {"click": "the share of users who click", "conversion": "conversion", "revenue": "revenue per user"}


class Verdict(NamedTuple):
    text: str
    """The decision, and then a line for each other topic."""
    leaders: tuple[str, ...] = ()
    """The winner, or the variants that beat the control and cannot be told apart."""
    users_needed: int | None = None

    @property
    def winner(self) -> str | None:
        return self.leaders[0] if len(self.leaders) == 1 else None


class _Finding(NamedTuple):
    """How an arm compares with the control."""

    arm: Arm
    comparison: Comparison
    sign: int


def judge(analysis: Analysis, is_running: bool, currency: str | None = None) -> Verdict:
    if not analysis.users:
        return Verdict("Nobody has had a list under it. It counts requests that name its placement and a user.")
    if not analysis.sample_ratio_ok:
        return Verdict(
            "Do not trust these figures: users are not split between the variants as planned. Look for something"
            " that treats the variants differently, such as erasing the users of one."
        )
    return _Judge(analysis, is_running, currency).verdict()


class _Judge:
    def __init__(self, analysis: Analysis, is_running: bool, currency: str | None) -> None:
        self._analysis, self._is_running, self._currency = analysis, is_running, currency
        self._control, self._metric = analysis.control, analysis.metric
        self._found = self._findings(self._metric)
        self._is_complete = len(self._found) == len(analysis.others)

    def verdict(self) -> Verdict:
        verdict = self._decide()
        topics: list[Iterable[str]] = [[verdict.text], self._worth(), self._cap(), self._asides()]
        return verdict._replace(text="\n".join(filter(None, map(" ".join, topics))))

    def _decide(self) -> Verdict:
        better, unclear, worse = ([one for one in self._found if one.sign == sign] for sign in (1, 0, -1))
        if better:
            return self._name_the_best(better[0])
        if unclear:
            verdict = self._name_none(unclear)
            losers = f" The control clearly beats {_names(one.arm for one in worse)}." if worse else ""
            return verdict._replace(text=verdict.text + losers)
        if self._is_complete:
            name = self._control.name
            return Verdict(f"“{name}”, the control, wins: {self._describe(worse[0])}", (name,))
        tense = "Too early to tell: there are" if self._is_running else "It ended with"
        return Verdict(f"{tense} too few users, or too few who acted, to compare {_WORDS[self._metric]}.")

    def _name_the_best(self, best: _Finding) -> Verdict:
        analysis, name, words = self._analysis, best.arm.name, self._describe(best)
        others = (one for one in self._found if one is not best)
        close = [one for one in others if analysis.sign(analysis.compare(best.arm, self._metric, one.arm)) <= 0]
        if tied := [one.arm for one in close if one.sign > 0]:
            leaders = [best.arm, *tied]
            opening = f"A tie: {_names(leaders)} each beat the control, and cannot be told apart"
            return Verdict(f"{opening}. For example, {words}", tuple(arm.name for arm in leaders))
        if close:
            doubt = f"{_names(one.arm for one in close)} may be as good."
            return Verdict(f"“{name}” beats the control: {words} {doubt}", (name,))
        return Verdict(f"“{name}” wins: {words}", (name,))

    def _name_none(self, unclear: list[_Finding]) -> Verdict:
        error_rate, words, best = self._analysis.error_rate, self._describe(unclear[0]), unclear[0].comparison
        ends = (end for one in unclear for end in one.comparison.sequence(error_rate))
        if self._is_complete and max(map(abs, ends)) < SMALLEST_LIFT:
            return Verdict(f"No difference that matters: {words}", users_needed=0)
        lift = max(expm1(best.log_ratio), SMALLEST_LIFT, key=abs)
        needed = ceil(float(f"{self._analysis.users * (best.growth_needed(lift, error_rate) - 1):.2g}"))
        verb = "are" if self._is_running else "were"
        size = f"{lift:.0%}" if lift == SMALLEST_LIFT else "this size"
        need = f"About {needed:,} more users {verb} needed to show a difference of {size}."
        return Verdict(f"No clear winner{' yet' * self._is_running}: {words} {need}", users_needed=needed)

    def _describe(self, finding: _Finding) -> str:
        (arm, comparison, sign), metric, control = finding, _WORDS[self._metric], self._control
        if not isfinite(lift := comparison.lift):
            return f"{metric} is above 0 with “{arm.name}”, and 0 with “{control.name}”."
        low, high = comparison.sequence(self._analysis.error_rate)
        size = f"{abs(lift):.1%} {'higher' if lift > 0 else 'lower'} with “{arm.name}” than"
        size = size if round(lift, 3) else f"the same with “{arm.name}” as"
        words = f"{metric} is {size} with “{control.name}” (likely {low:+.1%} to {high:+.1%})."
        if self._metric != "revenue" or arm.hidden != control.hidden:
            return words
        gains = comparison.gain(self._analysis.error_rate)
        # With few buyers, the range reaches a loss of more than all that the control has earned, and tells nothing.
        if not sign and -gains[1] > comparison.level / (2 + lift):
            return words
        gain, least, most = (self._amount(_CROWD * one, "+") for one in gains)
        return f"{words} That is {gain} for every {_CROWD:,} users (likely {least} to {most})."

    def _worth(self) -> Iterator[str]:
        """What a hold-out says of the shelf itself: as the control shows it, unless another variant beats that."""
        analysis = self._analysis
        arms = [*(one.arm for one in self._found if one.sign > 0), self._control, *(one.arm for one in self._found)]
        shown, hold_out = (next((arm for arm in arms if arm.hidden == hidden), None) for hidden in (False, True))
        if not (shown and hold_out and (comparison := analysis.compare(shown, self._metric, hold_out))):
            return
        gain, *ends = comparison.gain(analysis.error_rate)
        subject, users = f"Compared with no shelf, showing it as “{shown.name}”", total(shown.moments)
        if not analysis.sign(comparison):
            low, high = (self._amount(_CROWD * end, "+") for end in sorted(ends))
            yield f"{subject} may gain or lose: likely {low} to {high} for every {_CROWD:,} users."
            return
        low, high = (self._amount(_CROWD * end) for end in sorted(map(abs, ends)))
        yield (
            f"{subject} {'gains' if gain > 0 else 'loses'} about {self._amount(_CROWD * abs(gain))} for every"
            f" {_CROWD:,} users (likely {low} to {high}),"
            f" or {self._amount(users * abs(gain))} over its {users:,} users."
        )

    def _cap(self) -> Iterator[str]:
        """Only if it takes much, or changes which variant is ahead."""
        analysis = self._analysis
        if not analysis.cap or self._metric != "revenue":
            return
        arms = [arm for arm in analysis.arms if total(arm.moments)]
        whole = {arm.name: total(arm.moments, "revenue") / total(arm.moments) for arm in arms}
        kept = {arm.name: total(analysis.capped[arm.name], "revenue") / total(arm.moments) for arm in arms}
        takes_much = any(kept[name] < (1 - _NOTABLE_CUT) * whole[name] for name in whole)
        if takes_much or max(whole, key=whole.__getitem__) != max(kept, key=kept.__getitem__):
            count = sum(analysis.capped_users.values())
            spent = count * analysis.cap + sum(
                total(arm.moments - analysis.capped[arm.name], "revenue") for arm in arms
            )
            who = f"{count:,} users who together spent" if count > 1 else "1 user who spent"
            means = _joined([f"{self._amount(mean)} with “{name}”" for name, mean in whole.items()])
            yield f"Each user counts for at most {self._amount(analysis.cap)}, which caps {who} {self._amount(spent)}."
            yield f"Uncapped, revenue per user is {means}."

    def _asides(self) -> Iterator[str]:
        """What is already clear on the metrics that do not decide."""
        for metric in METRICS[: METRICS.index(self._metric)]:
            for arm, comparison, sign in self._findings(metric):
                if sign:
                    size = f", by about {abs(comparison.lift):.0%}" if isfinite(comparison.lift) else ""
                    yield f"“{arm.name}” {'raises' if sign > 0 else 'lowers'} {_WORDS[metric]}{size}."

    def _findings(self, metric: Metric) -> list[_Finding]:
        """The best first."""
        compared = ((arm, self._analysis.compare(arm, metric)) for arm in self._analysis.others)
        found = [_Finding(arm, one, self._analysis.sign(one)) for arm, one in compared if one]
        return sorted(found, key=lambda one: -one.comparison.log_ratio)

    def _amount(self, amount: float, sign: str = "") -> str:
        """Money, or buyers in a shop that sends no values."""
        if self._metric != "revenue":
            return f"{amount:{sign}z,.0f} buyers"
        return f"{amount / MILLIONTHS:{sign}z,.2f} {self._currency or ''}".rstrip()


def _names(arms: Iterable[Arm]) -> str:
    return _joined([f"“{arm.name}”" for arm in arms])


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
