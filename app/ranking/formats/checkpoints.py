"""The signals' live state as stored bytes. Each signal names its own arrays, and one that has none starts empty."""

import gzip
from collections.abc import Callable
from typing import Any

import numpy as np

from app.ranking.formats import format_1
from app.ranking.formats.checks import check_constants, check_version, current_constants, reading
from app.ranking.formats.tensors import group, read_details, view_tensors, write_tensors
from app.ranking.signals.popularity import ALL_TIME
from app.ranking.signals.signal import Arrays
from app.ranking.signals.state import LiveState

FORMAT = 3


def _upgrade_2(details: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """It counted each variant by itself, so its users say how often each was chosen."""
    return details, arrays | {"popularity.choices": arrays["popularity.counts"][:, ALL_TIME].astype(np.int64)}


# Each takes the arrays of its format, and gives the details and the arrays of the current one.
_READERS: dict[int, Callable[[Arrays], tuple[dict[str, Any], Arrays]]] = {
    1: lambda arrays: _upgrade_2(*format_1.upgrade_checkpoint(arrays)),
    2: lambda arrays: _upgrade_2(read_details(arrays), arrays),
    3: lambda arrays: (read_details(arrays), arrays),
}


def write_checkpoint(state: LiveState) -> bytes:
    groups = {"popularity": state.popularity.to_arrays()} | {one.name: one.to_arrays() for one in state.signals}
    tensors = write_tensors({"format": FORMAT, "constants": current_constants()}, groups)
    return gzip.compress(tensors, compresslevel=1, mtime=0)


def read_checkpoint(stored: bytes | bytearray) -> LiveState:
    """Raises `IncompatibleError` for a checkpoint that this release cannot carry on."""
    with reading():
        arrays = {name: array.copy() for name, array in view_tensors(gzip.decompress(stored)).items()}
        version = read_details(arrays)["format"] if "details" in arrays else 1
        check_version(version, _READERS)
        details, arrays = _READERS[version](arrays)
        check_constants(details["constants"])
        state = LiveState()
        state.popularity.restore(group(arrays, "popularity"))
        for signal in state.signals:
            if own := group(arrays, signal.name):
                signal.restore(own)
        return state
