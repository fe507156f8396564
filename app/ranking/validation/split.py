"""Sets events aside: the newest when the log has usable times, otherwise some of each of many users'."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.ranking.events import Events, Kind, Mask, Rows, Snapshot
from app.ranking.trend import Trend, in_time_order
from app.ranking.validation.trial import Question, Trial
from app.times import SECOND, UNTIMED

Protocol = Literal["replay", "hold-out"]

# The fewest and the most questions in one trial.
FEWEST_QUESTIONS, _MOST_QUESTIONS = 100, 3000
_HELD_SHARE, _MOST_HELD = 0.2, 400_000
# A log that arrived in less time than this was loaded by a script, and its order means nothing.
_SHORTEST_SPAN = 3600 * SECOND
# A longer history is a bot's, and would cost more than all the others together.
_LONGEST_HISTORY = 20_000


@dataclass(frozen=True)
class Split:
    """Factors learn from `fit`, every choice is made on `tune`, and `report` is only measured."""

    protocol: Protocol
    fit: Snapshot
    tune: Trial
    report: Trial


def split(snapshot: Snapshot, rng: np.random.Generator) -> Split | None:
    """None when the log is too small to learn anything from holding events out."""
    for way in (_split_by_time, _split_by_user):
        found = way(snapshot, rng)
        if found and is_enough(found.tune) and is_enough(found.report):
            return found
    return None


def is_enough(trial: Trial) -> bool:
    return len(trial.first_times().questions) >= FEWEST_QUESTIONS


def fresh_trial(snapshot: Snapshot, rng: np.random.Generator) -> Trial:
    """Questions about the events that arrived after the previous model was trained."""
    old_count = len(snapshot.events) - snapshot.fresh
    old, fresh = replace(snapshot, events=snapshot.events[:old_count]), snapshot.events[old_count:]
    if not _spans_time(snapshot.events.times):
        return held_out_trial(old, fresh, rng)
    start = max(int(old.events.times.max(initial=UNTIMED)), int(_newest(fresh.times, _MOST_HELD))) + 1
    return _replay_trial(snapshot, start, start, 2**62, rng)


def held_out_trial(known: Snapshot, held: Events, rng: np.random.Generator | None = None) -> Trial:
    """Ask each user once for all their held-out positives; with `rng`, only a bounded sample of them."""
    held = held.of_kind(Kind.POSITIVE)
    users = np.unique(held.users)
    users = users if rng is None else rng.permutation(users)[:_MOST_QUESTIONS]
    pasts = dict(histories(known.events, users, known.user_count))
    questions = [
        _question(user, pasts[user], answers.items, 2**62, 0)
        for user, answers in histories(held, users, known.user_count)
        if user in pasts
    ]
    return _trial(known, held[:0], questions)


def _split_by_time(snapshot: Snapshot, rng: np.random.Generator) -> Split | None:
    events = snapshot.events
    times = events.times[events.kinds == Kind.POSITIVE]
    held = min(int(len(times) * _HELD_SHARE), _MOST_HELD, int(np.count_nonzero(times != UNTIMED)))
    if not held or not _spans_time(times):
        return None
    start, middle = _newest(times, held), _newest(times, held // 2 + 1)
    tune, report = (_replay_trial(snapshot, start, *window, rng) for window in ((start, middle), (middle, 2**62)))
    return Split("replay", _without(snapshot, events.times >= start), tune, report)


def _split_by_user(snapshot: Snapshot, rng: np.random.Generator) -> Split:
    events = snapshot.events
    if (events.times != UNTIMED).any():
        events = replace(events, times=np.full_like(events.times, UNTIMED))
    positive = events.kinds == Kind.POSITIVE
    degrees = np.bincount(events.users[positive], minlength=snapshot.user_count)
    users = rng.permutation(np.flatnonzero(degrees >= 2))[: 2 * _MOST_QUESTIONS]
    theirs = np.flatnonzero(_among(users, snapshot.user_count)[events.users] & positive)

    # Whole pairs are held out, or a repeat left in training would give the answer away.
    keys = events.users[theirs].astype(np.int64) * snapshot.item_count + events.items[theirs]
    pairs, pair_of_event = np.unique(keys, return_inverse=True)
    owners = pairs // snapshot.item_count
    places = np.lexsort((rng.random(len(pairs)), owners)).argsort() - owners.searchsorted(owners)
    sizes = np.bincount(owners)[owners]
    held_pairs = (places < np.maximum(sizes * _HELD_SHARE // 1, 1)) & (sizes > 1)
    held = _among(theirs[held_pairs[pair_of_event]], len(events))

    fit = _without(replace(snapshot, events=events), held)
    trial = held_out_trial(fit, events[held])
    questions = [trial.questions[n] for n in rng.permutation(len(trial.questions))]
    return Split("hold-out", fit, trial.only(questions[::2]), trial.only(questions[1::2]))


def _replay_trial(snapshot: Snapshot, trained_to: int, start: int, end: int, rng: np.random.Generator) -> Trial:
    events = snapshot.events
    live = in_time_order(events[(events.times >= start) & (events.times < end)])
    positives = live.of_kind(Kind.POSITIVE)
    moments = np.unique(np.stack([positives.times, positives.users], axis=1), axis=0)
    moments = moments[np.sort(rng.permutation(len(moments))[:_MOST_QUESTIONS])]
    pasts = dict(histories(events, np.unique(moments[:, 1]), snapshot.user_count))
    questions = []
    for time, user in moments.tolist():
        if history := pasts.get(user):
            before, after = history.times.searchsorted([time, time + 1])
            answers = history[before:after].of_kind(Kind.POSITIVE).items
            played = int(live.times.searchsorted(time))
            questions.append(_question(user, history[:before], answers, trained_to, played))
    return _trial(_without(snapshot, events.times >= start), live, questions)


def _question(user: int, history: Events, answers: Rows, trained_to: int, played: int) -> Question:
    positive = history.kinds == Kind.POSITIVE
    answers = np.unique(answers)
    again = np.isin(answers, history.items[positive])
    is_new = not (history.times[positive] < trained_to).any()
    return Question(user, history, answers[~again], answers[again], is_new, played)


def _trial(known: Snapshot, live: Events, questions: list[Question]) -> Trial:
    trend = Trend.of(known)
    catalogue = trend.counts[: known.item_count].any(1) | _among(known.features.rows, known.item_count)
    return Trial(trend, catalogue, live, questions)


def histories(events: Events, users: NDArray[np.integer], user_count: int) -> Iterator[tuple[int, Events]]:
    """Each of these users' events in time order, as views of one array."""
    theirs = events[_among(users, user_count)[events.users]]
    theirs = theirs[np.lexsort((theirs.times, theirs.users))]
    starts, ends = theirs.users.searchsorted(users), theirs.users.searchsorted(users, "right")
    for user, start, end in zip(users.tolist(), starts, ends, strict=True):
        if end - start <= _LONGEST_HISTORY:
            yield user, theirs[start:end]


def _without(snapshot: Snapshot, held: Mask) -> Snapshot:
    """Turn events neutral, which costs a quarter of the memory that a copy without them would."""
    events = snapshot.events
    kinds = np.where(held, np.int8(Kind.NEUTRAL), events.kinds)
    return replace(snapshot, events=replace(events, kinds=kinds, strengths=events.strengths * ~held))


def _spans_time(times: NDArray[np.int64]) -> bool:
    timed = times != UNTIMED
    return bool(timed.any() and times.max() - times.min(where=timed, initial=2**62) >= _SHORTEST_SPAN)


def _newest(times: NDArray[np.int64], place: int) -> int:
    """The time that is this many places from the newest, or `UNTIMED` if there are not so many."""
    return int(np.partition(times, -place)[-place]) if place <= len(times) else UNTIMED


def _among(rows: NDArray[np.integer], count: int) -> Mask:
    mask = np.zeros(count, np.bool_)
    mask[rows] = True
    return mask
