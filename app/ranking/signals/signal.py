"""What every signal is: some live state, named inputs, and a part of the score."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Events, Floats, ItemFeatures, Mask, Rows
from app.ranking.data.snapshot import Snapshot
from app.ranking.model.blend import Weights
from app.ranking.model.model import Model
from app.ranking.model.network import Network
from app.ranking.signals.popularity import Popularity
from app.ranking.signals.profile import USER_INPUTS, Profile, Profiles

Arrays = dict[str, NDArray[Any]]
Sparse = tuple[Rows, Floats]
OPEN_GATE = Network.linear_in((), [[]])


class Prior(NamedTuple):
    """How much taste and log popularity weighed while the factors were trained."""

    taste: float = 1.0
    popularity: float = 1.0


class Features(NamedTuple):
    """Which of some items a signal has a part for, and a row of its inputs for each of those."""

    present: Mask
    inputs: Floats

    @classmethod
    def among(cls, found: Rows, inputs: Floats, rows: Rows) -> "Features":
        present, places = lookup(found, rows)
        return cls(present, inputs[places])


class Reason(NamedTuple):
    kind: str
    text: str


class SparseTerm(NamedTuple):
    """Some items' parts for each of several users, one user's after another's."""

    sizes: Sequence[int]
    rows: Rows
    scores: Floats


class Mixed(NamedTuple):
    """A few scores for every item, which each user weighs in their own way."""

    weights: Floats  # A row for each user, none below 0.
    scores: Floats  # A row for each weight.
    ceilings: Floats  # A row for each weight: no item in each of the scan's blocks has a higher score.


@dataclass(slots=True)
class ScoreTerms:
    """Several users' scores for every item, in the three forms that the top-k scan adds up."""

    vectors: Floats | None = None  # A row for each user, which multiplies the items' trained factors.
    mixed: Mixed | None = None
    shared: list[Floats] = field(default_factory=list)  # Item scores that are the same for every user.
    sparse: list[SparseTerm] = field(default_factory=list)


class Signal:
    name: ClassVar[str]  # Of its part in replies, and of its arrays in storage.
    inputs: ClassVar[tuple[str, ...]]
    constants: ClassVar[Mapping[str, Any]] = {}  # What its inputs' meaning depends on. Stored, and checked on loading.
    # Hidden units of each network in `Weights`. None keeps the default, unlearned.
    gate_units: ClassVar[int | None] = None
    value_units: ClassVar[int | None] = 16
    # Inputs that may only raise the part (1) or only lower it (-1), whatever the data says.
    monotone: ClassVar[Mapping[str, int]] = {}
    needs_blend: ClassVar[bool] = True  # It is silent under a model without weights for it, and before the first.
    counts_events: ClassVar[bool] = True  # Whether `count` needs the whole log, and not only the catalogue.
    scores_seen_items: ClassVar[bool] = False
    # What a list says when this is the signal that most lifts an item. By default, its name.
    reason: ClassVar[Reason | None] = None

    def __init__(self, popularity: Popularity) -> None:
        self.popularity = popularity

    # Live state. A signal that has none leaves these as they are.

    def count(self, snapshot: Snapshot) -> None:
        """Take from the whole log what is too costly to keep up live. Each run does so, after `observe`."""

    def observe(self, events: Events, minutes: Rows) -> None:
        """Take the log's next events, with the minute of each on the log's clock."""

    def place(self, features: ItemFeatures) -> None:
        """Take the catalogue's latest edits."""

    def forget(self, users: Rows) -> None:
        """Drop all from which these users' choices could be read."""

    def to_arrays(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Take what `to_arrays` gave."""

    # Weights.

    @classmethod
    def default_weights(cls, prior: Prior) -> Weights:
        """What serves until there is enough data to learn from, and where learning starts."""
        return Weights(OPEN_GATE, Network.linear_in(cls.inputs, np.zeros(len(cls.inputs))))

    def use(self, model: Model | None, weights: Weights) -> None:
        self.weights = weights._replace(gate=weights.gate.over(USER_INPUTS), value=weights.value.over(self.inputs))
        self._is_gate_fixed = weights.gate.is_constant()

    def gains(self, user_inputs: Floats) -> Floats:
        """A row for each output of the gate, with a column for each user."""
        gains: Floats = np.exp(self.weights.gate(user_inputs))
        return gains

    def _weigh(self, user_inputs: Floats, sizes: Sequence[int], inputs: Floats) -> Floats:
        """Each user has as many rows of `inputs` as `sizes` says."""
        gains = self.gains(user_inputs[:1]) if self._is_gate_fixed else self.gains(user_inputs).repeat(sizes, axis=1)
        part: Floats = np.add.reduce(gains * self.weights.value(inputs))
        return part if self.weights.floor is None else np.maximum(part, self.weights.floor)

    # Scoring.

    def encode(self, profile: Profile) -> Any:
        """All work that grows with the history. It reads no live state, and is kept in `profile.encoded`."""

    def applies_to(self, profile: Profile) -> bool:
        """Where it does not, the methods below are not called, and the part is left out of replies."""
        return True

    @abstractmethod
    def features(self, profile: Profile, rows: Rows) -> Features:
        """The inputs for these items, from which the blend learns."""

    @abstractmethod
    def add_to(self, terms: ScoreTerms, profiles: Profiles) -> None:
        """Add its part for every item and each user, in the form that is quickest to scan."""

    def part(self, profile: Profile, rows: Rows) -> Floats:
        part, (present, inputs) = np.zeros(len(rows), np.float32), self.features(profile, rows)
        part[present] = self._weigh(profile.inputs(self.popularity), [len(inputs)], inputs)
        return part

    # Explaining.

    def reason_for(self, row: int) -> Reason:
        return self.reason or Reason(self.name, f"Lifted by {self.name}")

    def sources(self, profile: Profile, rows: Rows) -> Floats | None:
        """A row for each of these items: how much the user's latest liked items, newest first, are behind its part."""
        return None


class SparseSignal(Signal):
    """A signal with a part for only a few items, which it finds itself."""

    @abstractmethod
    def candidates(self, profile: Profile) -> tuple[Rows, Floats]:
        """Distinct items, and a row of inputs for each."""

    def features(self, profile: Profile, rows: Rows) -> Features:
        return Features.among(*self.candidates(profile), rows)

    def add_to(self, terms: ScoreTerms, profiles: Profiles) -> None:
        sizes, rows, inputs = self.all_candidates(profiles)
        terms.sparse.append(SparseTerm(sizes, rows, self._weigh(profiles.inputs, sizes, inputs)))

    def all_candidates(self, profiles: Profiles) -> tuple[list[int], Rows, Floats]:
        return joined([self.candidates(profile) for profile in profiles.each])


def joined(found: Sequence[Sparse]) -> tuple[list[int], Rows, Floats]:
    """How many items each user has, and then all users' items and values."""
    rows, values = zip(*found, strict=True)
    return list(map(len, rows)), np.concatenate(rows), np.concatenate(values)


def lookup(keys: NDArray[Any], wanted: NDArray[Any]) -> tuple[Mask, NDArray[np.intp]]:
    """Which of `wanted` are among the distinct `keys`, and where those are."""
    if not len(keys):
        return np.zeros(len(wanted), np.bool_), np.empty(0, np.intp)
    order = keys.argsort()
    places = order[keys[order[:-1]].searchsorted(wanted)]
    present = keys[places] == wanted
    return present, places[present]
