"""Item features as numbers, and the linear map that gives an item factors from its features alone."""

from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.ranking.data.events import Floats, ItemFeatures

MAX_CATEGORIES = 4096
MAX_COMPONENTS = 128
_SAMPLE = 20_000
_POWER_STEPS = 2
_NUMBERS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Encoder:
    """Gives an item's vector and its categories each about unit length, whatever their raw scale."""

    centre: Floats
    components: Floats  # The main directions of the catalogue's vectors, as columns.
    categories: NDArray[np.int64]  # Sorted digests of the commonest categories.

    @classmethod
    def of(cls, features: ItemFeatures) -> Self:
        counts = Counter(name for names in features.categories for name in names)
        digests = [_digest(name) for name, _ in counts.most_common(MAX_CATEGORIES)]
        categories = np.unique(np.array(digests, np.int64))
        present = np.flatnonzero(features.vectors.any(axis=1))
        if not len(present):
            return cls(np.empty(0, np.float32), np.empty((0, 0), np.float32), categories)
        sample = features.vectors[present[:: len(present) // _SAMPLE + 1]]
        for chunk in _chunks(sample):
            sample[chunk] = _directions(sample[chunk])
        centre = sample.mean(axis=0)
        sample -= centre
        variances, directions = _principal_components(sample)
        components = directions / np.sqrt(variances.sum() + 1e-6)
        return cls(centre, np.ascontiguousarray(components, np.float32), categories)

    def encode_vectors(self, features: ItemFeatures) -> Floats:
        """Zeros for an item with no vector, and for all if the catalogue's vectors have changed length."""
        encoded = np.zeros((len(features.rows), self.components.shape[1]), np.float32)
        if features.vectors.shape[1] == len(self.centre):
            places = np.arange(len(encoded)) if features.with_vector is None else features.with_vector
            for chunk in _chunks(features.vectors):
                vectors = features.vectors[chunk]
                centred = (_directions(vectors) - self.centre) * vectors.any(axis=1, keepdims=True)
                encoded[places[chunk]] = centred @ self.components
        return encoded

    def encode_categories(self, features: ItemFeatures) -> csr_array:
        """Categories that the encoder has not met are left out."""
        owners = np.arange(len(features.rows)).repeat([len(names) for names in features.categories])
        digests = np.array([_digest(name) for names in features.categories for name in names], np.int64)
        met = np.isin(digests, self.categories)
        owners, columns = owners[met], self.categories.searchsorted(digests[met])
        weights = (np.bincount(owners)[owners] ** -0.5).astype(np.float32)
        return csr_array((weights, (owners, columns)), shape=(len(features.rows), len(self.categories)))


@dataclass(frozen=True)
class Projection(Encoder):
    vector_weights: Floats
    category_weights: Floats

    def embed(self, features: ItemFeatures) -> Floats:
        by_vector = self.encode_vectors(features) @ self.vector_weights
        return np.asarray(by_vector + self.encode_categories(features) @ self.category_weights, np.float32)


def _principal_components(sample: Floats) -> tuple[Floats, Floats]:
    """The largest variances of centred rows, and their directions as columns, by randomised PCA.

    Long vectors are first narrowed to a subspace that holds those directions, so the cost is linear in their length.
    """
    width = min(2 * MAX_COMPONENTS, len(sample))
    if sample.shape[1] <= 2 * MAX_COMPONENTS:
        variances, directions = np.linalg.eigh(sample.T @ sample / len(sample))
        return variances[-MAX_COMPONENTS:], directions[:, -MAX_COMPONENTS:]
    basis = np.random.default_rng(0).standard_normal((sample.shape[1], width), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    variances, directions = _principal_components(sample @ basis)
    return variances, basis @ directions


def _chunks(vectors: Floats) -> list[slice]:
    size = _NUMBERS_AT_ONCE // max(vectors.shape[1], 1)
    return [slice(start, start + size) for start in range(0, len(vectors), size)]


def _directions(vectors: Floats) -> NDArray[np.float32]:
    wide = vectors.astype(np.float64)
    return np.asarray(wide / (np.linalg.norm(wide, axis=1, keepdims=True) + 1e-300), np.float32)


def _digest(category: str) -> int:
    return int.from_bytes(blake2b(category.encode(), digest_size=8).digest(), signed=True)
