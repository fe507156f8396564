"""The published result of a run."""

import json
from dataclasses import dataclass, field, replace
from mmap import mmap
from typing import Any, Self

import numpy as np
from safetensors.numpy import save

from app.ranking.blend.weights import Blend
from app.ranking.events import Rows
from app.ranking.factors import Factors
from app.ranking.tensors import view_tensors


@dataclass(frozen=True)
class Model:
    factors: Factors
    blend: Blend | None  # None leaves the bare dot product.
    memory: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_bytes(cls, stored: bytes | bytearray | mmap) -> Self:
        arrays = view_tensors(stored)

        def group(prefix: str) -> dict[str, Any]:
            return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

        blend = Blend(**group("blend.")) if group("blend.") else None
        return cls(Factors.from_arrays(group("factors.")), blend, json.loads(arrays["memory"].tobytes()))

    def to_bytes(self) -> bytes:
        arrays = {f"factors.{name}": array for name, array in self.factors.to_arrays().items()}
        if self.blend:
            arrays |= {f"blend.{name}": array for name, array in vars(self.blend).items()}
        arrays["memory"] = np.frombuffer(json.dumps(self.memory).encode(), np.uint8)
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    def without_users(self, rows: Rows) -> Self:
        return replace(self, factors=self.factors.without_users(rows))
