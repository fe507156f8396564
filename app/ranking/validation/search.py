"""Chooses a plan and a blend on the tuning events."""

import numpy as np

from app.ranking.blend.fitting import Choice, fit_blend
from app.ranking.blend.weights import DEFAULT, Blend
from app.ranking.events import Kind, Snapshot
from app.ranking.factors import Factors
from app.ranking.model import Model
from app.ranking.options import Options, Progress
from app.ranking.recipes import Fit, candidates, fit
from app.ranking.scan import ItemIndex
from app.ranking.validation import gate, metrics
from app.ranking.validation.choices import collect_choices
from app.ranking.validation.split import FEWEST_QUESTIONS, Split
from app.ranking.validation.trial import Trial

_JUDGED_AT = 20


def stage(progress: Progress, start: float, end: float) -> Progress:
    return lambda done: progress(start + done * (end - start))


def model_of(factors: Factors, snapshot: Snapshot, blend: Blend | None) -> Model:
    return Model(factors, blend, 1 / gate.taste_spread(factors, snapshot))


def choose_plan(split: Split, options: Options, progress: Progress) -> Fit:
    """Fit every candidate. A later one must win by more than chance often does, for the first is the safest."""
    judge, plans = Judge(split.tune), candidates(split.fit, options)
    best, best_marks = None, None
    for n, plan in enumerate(plans):
        result = fit(split.fit, plan, options, stage(progress, n / len(plans), (n + 1) / len(plans)), judge)
        if gate.fault(result, split.fit):
            best = best or result
            continue
        marks = judge.marks(result.factors)
        if best_marks is None or judge.is_better(marks, best_marks):
            best, best_marks = result, marks
    assert best is not None
    return best


class Judge:
    """NDCG of the bare factors: cheap enough to ask during a fit."""

    def __init__(self, trial: Trial) -> None:
        self._allowed = trial.catalogue
        self._questions = trial.first_times().questions
        self._seen = [question.history.of_kind(Kind.POSITIVE).items for question in self._questions]

    def __call__(self, factors: Factors) -> float:
        return float(self.marks(factors).mean()) if gate.is_finite(factors) else -np.inf

    def marks(self, factors: Factors) -> metrics.Values:
        index, no_bias = ItemIndex(factors.items), np.zeros(len(self._allowed), np.float32)
        lists = []
        for question, seen in zip(self._questions, self._seen, strict=True):
            terms = factors.terms(question.user, question.history)
            lists.append(index.top(terms.own + terms.vectors.sum(0), no_bias, _JUDGED_AT, seen, self._allowed)[0])
        chosen = [question.chosen for question in self._questions]
        return metrics.accuracy(metrics.padded(lists, _JUDGED_AT), chosen)["ndcg"]

    def is_better(self, marks: metrics.Values, others: metrics.Values) -> bool:
        """Ahead by about one standard error."""
        lead = metrics.estimate(marks - others, np.array([question.user for question in self._questions]))
        return lead["mean"] + lead["low"] > 0


class BlendSearch:
    """Learns a blend for factors that were fitted on `split.fit`, unless the default is as good."""

    def __init__(self, split: Split, model: Model, rng: np.random.Generator) -> None:
        self._split, self._model, self._rng = split, model, rng
        self._choices = collect_choices(split.tune, model, rng)
        self._learns = self._learning_pays()

    def tuned(self) -> Blend:
        """A blend that has not seen the reporting events."""
        return self._fit(self._choices) if self._learns else DEFAULT

    def final(self) -> Blend:
        """A blend that has, as the final factors have."""
        if not self._learns:
            return DEFAULT
        return self._fit(self._choices + collect_choices(self._split.report, self._model, self._rng))

    def _fit(self, choices: list[Choice]) -> Blend:
        return fit_blend(choices, self._split.protocol == "replay", self._rng)

    def _learning_pays(self) -> bool:
        """Whether a blend from either half of the choices beats the default on the other, beyond noise."""
        firsts = [choice.first_times() for choice in self._choices if (choice.chosen & ~choice.seen).any()]
        if len(firsts) < FEWEST_QUESTIONS // 2:
            return False
        early, late = firsts[: len(firsts) // 2], firsts[len(firsts) // 2 :]
        learned = np.concatenate([_ndcg(early, self._fit(late)), _ndcg(late, self._fit(early))])
        lead = metrics.estimate(learned - _ndcg(firsts, DEFAULT), np.array([choice.user for choice in firsts]))
        return lead["low"] > 0


def _ndcg(choices: list[Choice], blend: Blend) -> metrics.Values:
    lists = [np.argsort(-choice.scores(blend))[:_JUDGED_AT].astype(np.int32) for choice in choices]
    chosen = [np.flatnonzero(choice.chosen).astype(np.int32) for choice in choices]
    return metrics.accuracy(metrics.padded(lists, _JUDGED_AT), chosen)["ndcg"]
