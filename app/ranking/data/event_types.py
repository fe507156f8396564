"""What each type of event means to ranking."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from app.domain.events import DISLIKE, IMPRESSION
from app.domain.vocabulary import PURCHASE, RETURNS, Vocabulary
from app.ranking.data.events import Events, Kind, Mask

_KINDS_AT_ZERO = {IMPRESSION: Kind.IMPRESSION, DISLIKE: Kind.DISLIKE} | dict.fromkeys(RETURNS, Kind.RETURN)
# Sums of strengths in this range neither overflow nor vanish in float32.
_WEAKEST, _STRONGEST = 1e-12, 1e12


class EventTypes:
    """The log's types, in the order of their keys. The `idle` ones have no events left."""

    def __init__(self, names: Sequence[str], vocabulary: Vocabulary, idle: Sequence[int] = ()) -> None:
        meanings = [vocabulary.meaning(name) for name in names]
        self.names, self.vocabulary = names, vocabulary
        self.acts_as = [meaning.acts_as for meaning in meanings]
        self._is_in_use = np.isin(np.arange(len(names)), idle, invert=True)
        self._weights = np.array([min(meaning.weight, _STRONGEST) for meaning in meanings])
        self._kinds_at_zero = np.array([_KINDS_AT_ZERO.get(name, Kind.NEUTRAL) for name in self.acts_as], np.int8)
        purchase = min(vocabulary.meaning(PURCHASE).weight, _STRONGEST)
        self._strengths_at_zero = np.where(self._kinds_at_zero == Kind.RETURN, purchase, 0)

    def acting_like(self, names: Iterable[str]) -> Mask:
        """For each type, whether it acts as one of these does."""
        targets = set(map(self.vocabulary.acts_as, names))
        return np.array([name in targets for name in self.acts_as], np.bool_)

    @property
    def positive(self) -> Mask:
        return self._weights > 0

    def counted(self, names: Sequence[str]) -> Mask:
        """The types that a shelf counts: those named, or else purchases if the log has any, or else all positives."""
        named = self.acting_like(names or [PURCHASE])
        return named if names or (named & self._is_in_use).any() else self.positive

    def events(self, records: NDArray[np.void]) -> Events:
        """Weigh records of the log, which have the fields user, item, type, time and weight."""
        types = records["type"]
        strengths = self._weights[types] * np.minimum(records["weight"], _STRONGEST)
        positive, strengths = strengths > 0, np.minimum(np.maximum(strengths, _WEAKEST), _STRONGEST)
        return Events(
            records["user"].copy(),
            records["item"].copy(),
            records["time"].copy(),
            np.where(positive, strengths, self._strengths_at_zero[types]).astype(np.float32),
            np.where(positive, np.int8(Kind.POSITIVE), self._kinds_at_zero[types]),
        )
