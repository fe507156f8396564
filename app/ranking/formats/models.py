"""A model as stored bytes. Every stored name is spelt out here, and is also the name of a field in memory."""

from collections.abc import Callable, Mapping
from mmap import mmap
from typing import Any

from app.ranking.formats import format_1
from app.ranking.formats.checks import check_constants, check_version, current_constants, reading
from app.ranking.formats.tensors import group, read_details, view_tensors, write_tensors
from app.ranking.model.blend import Blend, Weights
from app.ranking.model.factors import DECAYS, Factors
from app.ranking.model.model import Model, SearchResult
from app.ranking.model.network import Network
from app.ranking.model.projection import Projection
from app.ranking.signals.profile import USER_INPUTS
from app.ranking.signals.registry import SIGNALS
from app.ranking.signals.signal import Arrays

FORMAT = 2
# Each takes the details and the arrays of its format, and gives those of the current one.
_READERS: dict[int, Callable[[dict[str, Any], Arrays], tuple[dict[str, Any], Arrays]]] = {
    1: format_1.upgrade_model,
    2: lambda details, arrays: (details, arrays),
}

_FACTORS = "users", "items", "known", "contexts", "gains"
_PROJECTION = "centre", "components", "categories", "vector_weights", "category_weights"
_NETWORK = "constant", "linear", "output", "offsets", "hidden", "low", "high"
_WEIGHTS = "gate", "value"
_SEARCH = "inputs", "settings", "metrics", "notes", "events_at_search", "events_since_search"


def write_model(model: Model) -> bytes:
    groups = {"factors": _stored(model.factors, _FACTORS) | _stored(model.factors.projection, _PROJECTION)}
    inputs: dict[str, dict[str, Any]] = {}
    for signal, weights in (model.blend or {}).items():
        for role, network in _stored(weights, _WEIGHTS).items():
            groups[f"{signal}.{role}"] = _stored(network, _NETWORK)
            inputs.setdefault(signal, {})[role] = network.inputs
    details = {
        "format": FORMAT,
        "constants": current_constants(),
        "inputs": inputs or None,
        "floors": {signal: weights.floor for signal, weights in (model.blend or {}).items()},
        "taste_scale": model.taste_scale,
        "search": model.search and _stored(model.search, _SEARCH),
    }
    return write_tensors(details, groups)


def read_model(stored: bytes | bytearray | mmap) -> Model:
    """Raises `IncompatibleError` for a model that this release cannot score with."""
    with reading():
        arrays = view_tensors(stored)
        details = read_details(arrays)
        check_version(details["format"], _READERS)
        details, arrays = _READERS[details["format"]](details, arrays)
        check_constants(details["constants"])
        blend = details["inputs"] and _read_blend(details["inputs"], details["floors"], arrays)
        search = details["search"] and SearchResult(**_fields(details["search"], _SEARCH))
        return Model(_read_factors(group(arrays, "factors")), blend, details["taste_scale"], search)


def _read_factors(arrays: Arrays) -> Factors:
    factors = Factors(**_fields(arrays, _FACTORS), projection=Projection(**_fields(arrays, _PROJECTION)))
    items, width = factors.items.shape
    shapes = factors.users.shape[1:], factors.known.shape, factors.contexts.shape, factors.gains.shape
    if shapes != ((width,), (items,), (items, width), (len(DECAYS), width)):
        raise ValueError("the factors' arrays do not fit together")
    return factors


def _read_blend(
    inputs: Mapping[str, Mapping[str, list[str]]], floors: Mapping[str, float | None], arrays: Arrays
) -> Blend:
    signals, blend = {signal.name: signal for signal in SIGNALS}, {}
    for name, named in inputs.items():
        networks = {
            role: Network(tuple(named[role]), **_fields(group(arrays, f"{name}.{role}"), _NETWORK)) for role in _WEIGHTS
        }
        gate, value, _ = blend[name] = Weights(**_fields(networks, _WEIGHTS), floor=floors[name])
        if len(gate.over(USER_INPUTS).constant) != len(value.over(signals[name].inputs).constant):
            raise ValueError(f"the two networks of `{name}` differ in their outputs")
    return blend


def _stored(holder: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in names}


def _fields(stored: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: stored[name] for name in names}
