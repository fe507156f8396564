"""Every item's vector: as trained, or placed by its features since."""

from functools import cached_property

import numpy as np

from app.ranking.data.events import Floats, ItemFeatures, Rows
from app.ranking.model.factors import Factors


class ItemVectors:
    def __init__(self, factors: Factors | None) -> None:
        self._factors = factors
        self.trained: Floats = factors.items if factors else np.zeros((0, 1), np.float32)
        self.blank = np.zeros(self.trained.shape[1], np.float32)
        # How far each placed item stands from its trained vector, in arrays with room to grow.
        self._slots: dict[int, int] = {}
        self._rows = np.zeros(0, np.int32)
        self._shifts = self.trained[:0].copy()
        self._placed_directions: Floats | None = None

    def place(self, features: ItemFeatures) -> None:
        """Move the items that training had no events for to where their features put them."""
        if not self._factors:
            return
        rows, known = features.rows, self._factors.known
        shifts = self._factors.embed(features) - self._as_trained(rows)
        for row, shift in zip(rows.tolist(), shifts, strict=True):
            if (row >= len(known) or not known[row]) and (shift.any() or row in self._slots):
                slot = self._slots.setdefault(row, len(self._slots))
                if slot == len(self._rows):
                    self._rows = np.pad(self._rows, (0, slot + 1))
                    self._shifts = np.pad(self._shifts, ((0, slot + 1), (0, 0)))
                self._rows[slot], self._shifts[slot], self._placed_directions = row, shift, None

    def __getitem__(self, rows: Rows) -> Floats:
        vectors = self._as_trained(rows)
        if self._slots:
            slots = np.array([self._slots.get(row, -1) for row in rows.tolist()], np.intp)
            vectors[slots >= 0] += self._shifts[slots[slots >= 0]]
        return vectors

    def corrections(self, vectors: Floats) -> list[tuple[Rows, Floats]]:
        """For each vector, what the placed items add to `trained @ vector`. Empty if none is placed."""
        count = len(self._slots)
        return [(self._rows[:count], self._shifts[:count] @ vector) for vector in vectors] if count else []

    def cosines(self, vector: Floats, item_count: int) -> Floats:
        cosines = np.zeros(item_count, np.float32)
        direction = vector / np.linalg.norm(vector)
        cosines[: len(self.trained)] = self.trained @ direction / self._lengths
        rows = self._rows[: len(self._slots)]
        if self._placed_directions is None:
            placed = self._as_trained(rows) + self._shifts[: len(rows)]
            self._placed_directions = placed / _lengths(placed)[:, None]
        cosines[rows] = self._placed_directions @ direction
        return cosines

    @cached_property
    def _lengths(self) -> Floats:
        return _lengths(self.trained)

    def _as_trained(self, rows: Rows) -> Floats:
        vectors = np.zeros((len(rows), self.trained.shape[1]), np.float32)
        inside = rows < len(self.trained)
        vectors[inside] = self.trained[rows[inside]]
        return vectors


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + np.float32(1e-12)
    return lengths
