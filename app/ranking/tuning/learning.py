"""One run: from a snapshot of the log to a model, or the reason why there is none."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from app.ranking.algorithms.fitting import fit
from app.ranking.algorithms.hyperparameters import Hyperparameters, candidates
from app.ranking.algorithms.options import Options, Progress
from app.ranking.data.events import Kind
from app.ranking.data.snapshot import Snapshot
from app.ranking.evaluation.evaluator import Evaluator
from app.ranking.evaluation.split import fresh_test_set, is_enough, split
from app.ranking.kernels.rows import resized
from app.ranking.model.blend import Blend
from app.ranking.model.factors import Factors
from app.ranking.model.model import Model, SearchResult
from app.ranking.signals.popularity import ALL_TIME
from app.ranking.signals.registry import SIGNALS
from app.ranking.signals.state import LiveState
from app.ranking.tuning import gate
from app.ranking.tuning.blend_search import BlendSearch
from app.ranking.tuning.search import choose_hyperparameters, model_of, stage

_K = 10
# Search again once events added and removed amount to this share of those that the last search had.
_MUCH_CHANGE = 0.25
# Each question scores every item, so a routine run asks fewer about a large catalogue.
_ITEMS_SCORED, _FEWEST_MEASURED = 30_000_000, 300
_TOO_SMALL = "There are too few events to test settings on, so safe defaults are used and there are no metrics yet."
_SKETCH = "This model is a quick sketch, with no metrics. The next run trains one in full."
_NO_CONTRAST = "Nothing tells items apart yet: training needs some users who chose several, and not all the same."
_WORSE = "On held-out events, these lists did worse than a plain trending list."


@dataclass(frozen=True)
class Outcome:
    state: Literal["published", "rejected", "skipped"]
    reason: str | None = None
    model: Model | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] | None = None
    losses: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Findings:
    """What to fit, and the evidence for it."""

    search: SearchResult
    blend: Blend | None = None
    start: Factors | None = None
    objection: str | None = None


def learn(snapshot: Snapshot, options: Options, previous: Model | None, progress: Progress) -> Outcome:
    if not _has_two_items(snapshot):
        return Outcome("skipped", "Training needs positive events on at least two items.")
    rng = np.random.default_rng(options.seed)
    with threadpool_limits(1):
        routine = previous and _carry_on(snapshot, options, previous)
        findings = routine or _search(snapshot, options, previous is not None, rng, stage(progress, 0, 0.7))
        search = findings.search
        settings = _settings(search, options, searched=not routine and search.metrics is not None)
        outcome = Outcome("rejected", findings.objection, None, settings, search.metrics, notes=search.notes)
        if findings.objection:
            return outcome

        fitting = stage(progress, 0 if routine else 0.7, 1)
        result = fit(snapshot, Hyperparameters.from_settings(search.settings), options, fitting, start=findings.start)
        fault = gate.fault(result.factors, snapshot)
        if fault == gate.COLLAPSED and not (search.metrics or options.learning_rate or options.regularization):
            return Outcome("skipped", _NO_CONTRAST)  # No setting is to blame.
        if fault:
            return replace(outcome, reason=fault)
        model = model_of(result.factors, result.hyperparameters, snapshot, options.blend)
        model = replace(model, blend=findings.blend or model.blend, search=search)
        return replace(outcome, state="published", model=model, losses=np.nan_to_num(result.losses).tolist())


def learn_changes(
    part: Snapshot, state: LiveState, options: Options, previous: Model, search: SearchResult, progress: Progress
) -> Outcome:
    """From the users with fresh events, and the state as of the previous model, which it carries on."""
    with threadpool_limits(1):
        state.carry_on(part)
        is_known = resized(previous.factors.known, part.item_count)
        popularity = (state.popularity.counts[: part.item_count, ALL_TIME] * is_known).astype(np.intp)
        # Sending the items to a cluster would take longer than this fit does.
        local, hyperparameters = replace(options, dask_address=None), Hyperparameters.from_settings(search.settings)
        result = fit(replace(part, popularity=popularity), hyperparameters, local, progress, start=previous.factors)
    if gate.has_diverged(result.factors):
        return Outcome("rejected", "Training diverged.")
    model, settings = replace(previous, factors=result.factors, search=search), _settings(search, options, False)
    return Outcome("published", None, model, settings, search.metrics, result.losses, search.notes)


def why_search_again(snapshot: Snapshot, options: Options, search: SearchResult) -> str | None:
    if search.inputs != _search_inputs(snapshot, options):
        return "A setting has changed, or items or users have a new kind of feature."
    if snapshot.spill.parts and search.settings["recipe"] == "bpr":
        return "The recipe `bpr` needs the whole log at once."
    added = search.events_since_search + snapshot.fresh + snapshot.spill.fresh
    if added + abs(search.events_at_search + added - snapshot.size) > _MUCH_CHANGE * search.events_at_search:
        return "A quarter of the events have changed since the last search for settings."
    return None


def remeasured(
    snapshot: Snapshot, options: Options, model: Model, search: SearchResult, state: LiveState | None = None
) -> SearchResult:
    """With the model's metrics on the fresh events, if there are enough of them."""
    fresh = snapshot.fresh + snapshot.spill.fresh
    search = replace(search, events_since_search=search.events_since_search + fresh)
    with threadpool_limits(1):
        if not fresh or not is_enough(test_set := fresh_test_set(snapshot, np.random.default_rng(options.seed), state)):
            return search
        test_set = test_set.first_times().thinned(max(_ITEMS_SCORED // snapshot.item_count, _FEWEST_MEASURED))
        metrics, is_worse = _examine(Evaluator(test_set, _K), model, "since-last-model")
    return replace(search, metrics=metrics, notes=[_WORSE] if is_worse else [])


def has_fallen_behind(search: SearchResult, before: SearchResult, options: Options) -> bool:
    """Whether `remeasured` has just found the blended lists worse than trending."""
    return options.blend and search.metrics is not before.metrics and _WORSE in search.notes


def _settings(search: SearchResult, options: Options, searched: bool) -> dict[str, Any]:
    return search.settings | {"blend": options.blend, "searched": searched}


def _search(
    snapshot: Snapshot, options: Options, has_fallback: bool, rng: np.random.Generator, progress: Progress
) -> _Findings:
    def result(hyperparameters: Hyperparameters, metrics: dict[str, Any] | None, notes: list[str]) -> SearchResult:
        return SearchResult(
            _search_inputs(snapshot, options), hyperparameters.as_settings(), metrics, notes, snapshot.size
        )

    if options.epochs == 0:
        return _Findings(result(candidates(snapshot, options)[0], None, [_SKETCH]))
    if not (parts := split(snapshot, rng)):
        return _Findings(result(candidates(snapshot, options)[0], None, [_TOO_SMALL]))
    best = choose_hyperparameters(parts, options, stage(progress, 0, 0.6))
    if fault := gate.fault(best.factors, parts.fit):
        return _Findings(result(best.hyperparameters, None, []), objection=fault)

    model = model_of(best.factors, best.hyperparameters, parts.fit, options.blend)
    blends = BlendSearch(parts, model, rng, stage(progress, 0.6, 0.85)) if options.blend else None
    progress(0.85)
    metrics, is_worse = _examine(
        Evaluator(parts.report, _K), replace(model, blend=blends.tuned() if blends else None), parts.protocol
    )
    found = result(best.hyperparameters, metrics, [_WORSE] if is_worse else [])
    if is_worse and options.blend and has_fallback:
        return _Findings(found, objection=_WORSE)
    return _Findings(found, blends.final(stage(progress, 0.9, 1)) if blends else None)


def _carry_on(snapshot: Snapshot, options: Options, previous: Model) -> _Findings | None:
    """Keep what the last search found, unless the data or the events since then speak against it."""
    if not previous.search or why_search_again(snapshot, options, previous.search):
        return None
    if has_fallen_behind(search := remeasured(snapshot, options, previous, previous.search), previous.search, options):
        return None
    # With nothing new, a fit from scratch, so that the same data gives the same model.
    return _Findings(search, previous.blend, previous.factors if snapshot.fresh + snapshot.spill.fresh else None)


def _examine(evaluator: Evaluator, model: Model, protocol: str) -> tuple[dict[str, Any], bool]:
    """The model's metrics, and whether it loses to trending beyond noise."""
    results = evaluator.of_model(model)
    metrics = evaluator.report(protocol, {"model": results}) | {"kinds": evaluator.by_kind(model, results)}
    return metrics, evaluator.lead(results, evaluator.baselines["trending"])["high"] < 0


def _search_inputs(snapshot: Snapshot, options: Options) -> dict[str, Any]:
    """All that a search took as given, apart from the events."""
    features = snapshot.features
    return asdict(replace(options, threads=0, dask_address=None)) | {
        "vector_length": features.vectors.shape[1],
        "has_categories": any(features.categories),
        "has_tokens": len(features.tokens.rows) > 0,
        "has_user_tokens": len(snapshot.user_tokens.rows) > 0,
        "signals": {signal.name: list(signal.inputs) for signal in SIGNALS},
        **({"has_families": True} if snapshot.products.have_families else {}),
    }


def _has_two_items(snapshot: Snapshot) -> bool:
    liked = (part.items[part.kinds == Kind.POSITIVE] for part in snapshot.parts())
    return any(len(items) and items.min() < items.max() for items in liked)
