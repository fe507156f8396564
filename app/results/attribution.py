"""From one user's events to what they add to reports and experiments, in whatever order the events came."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from app.domain import recommendation_ids, times
from app.domain.outcomes import MILLIONTHS, Outcome
from app.domain.recommendation_ids import NO_MODEL, NO_PLACEMENT, Origin, ServedList
from app.domain.vocabulary import PURCHASE, RETURNS, Vocabulary
from app.store.books.credits import Deed
from app.store.books.participants import Participant
from app.store.books.results import UNCREDITED, Line

# What a user did in this time before their first list predicts what they do after it, whatever their variant.
EARLIER_PERIOD = 14 * times.DAY
_NO_LIST = Origin(NO_MODEL, 0, NO_PLACEMENT, UNCREDITED)


class Step(NamedTuple):
    """What an event means for the results."""

    time: int
    item_key: int
    clicked: ServedList | None
    has_unknown_id: bool
    is_conversion: bool
    revenue: int


class Interpreter:
    def __init__(self, type_names: Sequence[str], vocabulary: Vocabulary, signing_key: int) -> None:
        meanings = list(enumerate(map(vocabulary.meaning, type_names)))
        self.purchases = {key for key, meaning in meanings if meaning.acts_as == PURCHASE}
        self._returns = {key for key, meaning in meanings if meaning.acts_as in RETURNS}
        self.positives = {key for key, meaning in meanings if meaning.weight > 0} - self._returns
        self._signing_key = signing_key

    def steps(self, deeds: Iterable[Deed]) -> list[Step]:
        """By time. Many shops stamp whole seconds, so a click comes before all else at its time."""
        in_order = map(self._step, sorted(deeds, key=lambda deed: deed.position))
        return sorted(in_order, key=lambda step: (step.time, step.clicked is None))

    def _step(self, deed: Deed) -> Step:
        is_positive = deed.type_key in self.positives and deed.weight > 0
        is_conversion = deed.type_key in self.purchases or (is_positive and deed.value is not None)
        sign = -1 if deed.type_key in self._returns else is_conversion
        served = recommendation_ids.read(deed.recommendation_id, self._signing_key) if deed.recommendation_id else None
        return Step(
            deed.time,
            deed.item_key,
            served if served and served.is_tracked and is_positive else None,
            bool(deed.recommendation_id and not served),
            is_conversion,
            sign * round((deed.value or 0) * MILLIONTHS),
        )


def credit(steps: Iterable[Step], window: int) -> Counter[Line]:
    """A click counts on the day of its list, so that a click rate is a true share. Money counts on its own day."""
    lines, latest_clicks = Counter[Line](), dict[int, tuple[int, Origin]]()
    for time, item_key, clicked, has_unknown_id, is_conversion, revenue in steps:
        day = time // times.DAY
        if has_unknown_id:
            lines[Line(_NO_LIST._replace(day=day), "unknown_ids")] += 1
        if clicked:
            lines[Line(clicked.origin, "clicks", clicked.serial)] += 1
            latest_clicks[item_key] = time, clicked.origin
        if is_conversion or revenue:
            clicked_at, origin = latest_clicks.get(item_key, (time, _NO_LIST))
            origin = (origin if time - clicked_at <= window else _NO_LIST)._replace(day=day)
            if is_conversion and origin.strategy != UNCREDITED:
                lines[Line(origin, "conversions")] += 1
            if revenue:
                lines[Line(origin, "revenue")] += revenue
    return lines


def outcome(steps: Sequence[Step], participant: Participant, stopped_at: int, earlier_events: int) -> Outcome:
    """Conversions and revenue count whether or not they are credited, since credit is no measure of lift."""
    joined_at = participant.joined_at
    earlier = [step for step in steps if joined_at - EARLIER_PERIOD <= step.time < joined_at]
    during = [step for step in steps if joined_at <= step.time <= stopped_at]
    clicked_in = {step.clicked.experiment for step in steps if step.clicked and step.time <= stopped_at}
    revenue = sum(step.revenue for step in during)
    # `bit_length` is a whole-number logarithm: a share of users rises with counts, but not in proportion.
    return Outcome(
        click=int(participant.experiment in clicked_in),
        conversion=int(any(step.is_conversion for step in during)),
        paid=int(revenue != 0),
        revenue=revenue,
        earlier_activity=earlier_events.bit_length(),
        earlier_conversions=sum(step.is_conversion for step in earlier).bit_length(),
        earlier_revenue=sum(step.revenue for step in earlier),
    )


def carried_on(participant: Participant, new_steps: Sequence[Step], stopped_at: int) -> Outcome:
    """Their outcome with these steps too, none of which is from before they joined."""
    old, new = participant.outcome, outcome(new_steps, participant, stopped_at, 0)
    revenue = old.revenue + new.revenue
    return old._replace(
        click=old.click | new.click, conversion=old.conversion | new.conversion, paid=int(revenue != 0), revenue=revenue
    )
