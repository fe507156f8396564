"""Learns to tell what a user chooses next from their history alone, with learned weights for recency."""

import numpy as np

from app.ranking.events import Events, Floats, Rows
from app.ranking.factors import DECAYS, Factors
from app.ranking.recipes.content import Content
from app.ranking.recipes.contrast import Contest, contrast
from app.ranking.recipes.fashion import Fashion
from app.ranking.recipes.feedback import Feedback
from app.ranking.recipes.graph import neighbourhoods, resumed_items, spectral_items
from app.ranking.recipes.memory import remember, undo_remember
from app.ranking.recipes.negatives import SharedNegatives
from app.ranking.recipes.plan import Plan
from app.ranking.recipes.recipe import Learned
from app.ranking.recipes.rows import Parameters, normalize, resized, undo_normalize
from app.ranking.recipes.timeline import Timeline, first_times

_START_LENGTH = 0.3
_WARM_LENGTH = 1.0
_WARM_SHIFT = 1.0
_GAIN_RATE = 0.2
_FEATURE_RATE = 1.5
_MAX_NEIGHBOURHOODS = 32


class Sequential:
    """q = unit(e + F W) and c = q + r + F W', scored by their cosine times `plan.sharpness`."""

    def __init__(
        self,
        feedback: Feedback,
        events: Events,
        content: Content,
        plan: Plan,
        start: Factors | None,
        rng: np.random.Generator,
    ) -> None:
        self._feedback, self._plan = feedback, plan
        self._times = first_times(feedback.liked, events)
        self._fashion = Fashion(feedback.liked, self._times, plan.fashion)
        self._content = content if plan.features and content.width else None
        if start is None:
            items = _START_LENGTH * spectral_items(feedback.liked, plan.factors, rng)
            shifts, log_gains = np.zeros_like(items), np.full((len(DECAYS), plan.factors), -0.7, np.float32)
        else:
            items = _WARM_LENGTH * resumed_items(feedback.liked, start, rng)
            shifts = resized((start.contexts - start.items) * start.known[:, None], len(items))
            shifts *= _WARM_SHIFT
            log_gains = np.log(start.gains)
        self._items = Parameters(items, plan.regularization)
        self._shifts = Parameters(shifts, plan.regularization)
        self._log_gains = Parameters(log_gains)
        self._item_weights = Parameters(np.zeros((content.width, plan.factors), np.float32))
        self._shift_weights = Parameters(np.zeros((content.width, plan.factors), np.float32))

    def shards(self, rng: np.random.Generator) -> list[Rows]:
        if self._plan.sampler in ("uniform", "popular"):
            return self._feedback.shards(rng)
        items = self._items.values.copy()
        normalize(items)
        count = min(self._feedback.liked.nnz // self._feedback.shard_size + 1, _MAX_NEIGHBOURHOODS)
        return self._feedback.shards(rng, neighbourhoods(self._feedback.liked, items, count, rng))

    def learn(self, shard: Rows, rate: float, rng: np.random.Generator) -> float:
        negatives = SharedNegatives(self._feedback, shard, self._plan.sampler, self._plan.negatives)
        batches = self._feedback.split(shard, self._plan.negatives)
        return sum(self._step(users, negatives, rate, rng) for users in batches)

    def learned(self) -> Learned:
        items, contexts, _ = self._compose(np.arange(len(self._items.values), dtype=np.int32), self._content)
        return Learned(np.empty((0, self._plan.factors), np.float32), items, contexts, np.exp(self._log_gains.values))

    def _compose(self, rows: Rows, content: Content | None) -> tuple[Floats, Floats, Floats]:
        """The q and c of some items, and the scales that made each q a unit."""
        items, contexts = self._items.values[rows], self._shifts.values[rows]
        if content is not None:
            items += content.project(self._item_weights.values)
            contexts += content.project(self._shift_weights.values)
        scales = normalize(items)
        contexts += items
        return items, contexts, scales

    def _step(self, users: Rows, sampler: SharedNegatives, rate: float, rng: np.random.Generator) -> float:
        plan, gains = self._plan, np.exp(self._log_gains.values)
        timeline = Timeline.of(self._feedback.liked, self._times, users, rng)
        negatives, counts = sampler.draw(users, rng)
        weights = timeline.confidences * self._feedback.item_weights[timeline.items]
        offsets = self._fashion.of_positives(timeline.times, timeline.items)
        negative_offsets = self._fashion.of_negatives(timeline.times[timeline.pieces[:-1]], negatives)

        # From here on, items are numbered within the batch.
        rows, local = np.unique(np.concatenate([negatives, timeline.items]), return_inverse=True)
        negatives, positives = np.split(local.astype(np.int32), [len(negatives)])
        timeline = timeline._replace(items=positives)
        content = None if self._content is None else self._content[rows]
        items, contexts, item_scales = self._compose(rows, content)

        questions, sums, span_scales = remember(timeline, contexts, gains, DECAYS)
        weights *= (span_scales[:, -1] > 0).repeat(np.diff(timeline.pieces))
        question_scales = normalize(questions)
        contest = Contest(weights, offsets, negatives, negative_offsets, counts)
        loss, for_questions, for_items = contrast(timeline, contest, plan.sharpness * questions, items)
        undo_normalize(for_questions, questions, plan.sharpness * question_scales)
        for_contexts, for_gains = undo_remember(timeline, for_questions, sums, span_scales, gains, DECAYS, len(rows))
        for_items += for_contexts
        undo_normalize(for_items, items, item_scales)

        if content is not None:
            self._item_weights.descend(content.pull_back(for_items), _FEATURE_RATE * rate)
            self._shift_weights.descend(content.pull_back(for_contexts), _FEATURE_RATE * rate * plan.direction)
        self._items.descend(for_items, rate, rows)
        self._shifts.descend(for_contexts, rate * plan.direction, rows)
        self._log_gains.descend(for_gains * gains, _GAIN_RATE * rate * plan.factors**0.5)
        return loss
