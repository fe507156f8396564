"""A network's outputs for every item, kept current without scoring them all again."""

import threading

import numpy as np

from app.ranking.data.events import Floats, Rows
from app.ranking.kernels.block_bounds import LANES
from app.ranking.kernels.jit import kernel
from app.ranking.model.network import Network
from app.ranking.signals.popularity import ITEM_INPUTS, Popularity


class ItemScores:
    """An item is scored again when it is chosen, and when its idle time has grown by a sixteenth or so.

    Its inputs change only then, so a score never depends on when it was last asked for.
    """

    _refreshing = threading.Lock()  # On the class, so that a scorer can be sent to a cluster.

    def __init__(self, network: Network, popularity: Popularity) -> None:
        self._network = network.over(ITEM_INPUTS)
        self._popularity = popularity
        self._scores = np.zeros((len(network.constant), 0), np.float32)
        self._expiry = np.zeros(0, np.int32)
        self._minute = -1
        self._blocks = np.zeros(0, np.int32)
        self.ceilings = self._scores
        """For each output and each of the scan's blocks, a score that none of its items is above."""
        self._updates_left = 0

    def sort_blocks(self, count: int) -> Rows:
        """Put the first `count` items into blocks by their scores, highest first, and give their rows in that order."""
        order = np.argsort(-self.scores()[:, :count].sum(0), kind="stable").astype(np.int32)
        self._blocks[order] = np.arange(count) // LANES
        self._fit_ceilings()
        return order

    def touch(self, rows: Rows) -> None:
        """Call this with the items of the events that have just been counted."""
        self._keep_up_with_items()
        if len(rows) < len(self._expiry):
            self._update(rows)
        else:
            self._expiry[rows], self._minute = 0, -1

    def scores(self) -> Floats:
        with self._refreshing:
            self._keep_up_with_items()
            if self._minute != self._popularity.minute:
                self._minute = self._popularity.minute
                self._update(np.flatnonzero(self._expiry <= self._minute).astype(np.int32))
        return self._scores

    def _keep_up_with_items(self) -> None:
        if extra := len(self._popularity.counts) - len(self._expiry):
            self._scores = np.pad(self._scores, ((0, 0), (0, extra)))
            self._expiry = np.pad(self._expiry, (0, extra))
            self._blocks = np.append(
                self._blocks, np.arange(len(self._blocks), len(self._expiry), dtype=np.int32) // LANES
            )
            self._minute = -1
            self._fit_ceilings()

    def _update(self, rows: Rows) -> None:
        self._scores[:, rows] = self._network(self._popularity.inputs(rows))
        self._expiry[rows] = self._popularity.expiry[rows]
        self._updates_left -= len(rows)
        if self._updates_left > 0:
            _lift(self.ceilings, self._blocks, self._scores, rows)
        else:
            self._fit_ceilings()

    def _fit_ceilings(self) -> None:
        """In between they only rise. Once for as many updates as there are items, this at most doubles the cost."""
        self._updates_left = count = len(self._blocks)
        ceilings = np.full((len(self._scores), -(-count // LANES)), -np.inf, np.float32)
        _lift(ceilings, self._blocks, self._scores, np.arange(count, dtype=np.int32))
        self.ceilings = ceilings


@kernel
def _lift(ceilings: Floats, blocks: Rows, scores: Floats, rows: Rows) -> None:
    for n in range(len(scores)):
        for row in rows:
            ceilings[n, blocks[row]] = max(ceilings[n, blocks[row]], scores[n, row])
