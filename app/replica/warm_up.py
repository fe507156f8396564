"""Compiling ahead of the first request."""

import numpy as np

from app.domain.items import Listing
from app.domain.vocabulary import Vocabulary
from app.ranking.algorithms.negatives import draw_triples
from app.ranking.data.baskets import Baskets, Lines
from app.ranking.data.event_types import EventTypes
from app.ranking.data.events import Events, ItemFeatures, Kind
from app.ranking.data.products import NO_FAMILIES
from app.ranking.formats.checkpoints import read_checkpoint, write_checkpoint
from app.ranking.formats.models import read_model, write_model
from app.ranking.model.blend import Weights
from app.ranking.model.factors import DECAYS, Factors
from app.ranking.model.model import Model
from app.ranking.model.network import Network
from app.ranking.model.projection import Encoder, Projection
from app.ranking.reranking.distinctness import Groups, Quota
from app.ranking.reranking.variant_choice import liked_sizes, variants_of
from app.ranking.scoring.embeddings import Embeddings
from app.ranking.scoring.explanation import explain, history_terms
from app.ranking.scoring.scorer import Scorer
from app.ranking.scoring.similar import similarities
from app.ranking.signals.content.signal import Content
from app.ranking.signals.registry import SIGNALS
from app.ranking.signals.signal import OPEN_GATE
from app.ranking.signals.state import LiveState
from app.store.events.log import RECORD


def warm_up() -> None:
    """Compile every kernel that a request can reach, by serving from a made-up model."""
    ones = np.ones((len(DECAYS), 2), np.float32)
    projection = Projection(**vars(Encoder.of(ItemFeatures.none())), vector_weights=ones[:0], category_weights=ones[:0])
    factors = Factors(ones, ones, np.ones(len(ones), np.bool_), ones, ones, projection)
    blend = {one.name: Weights(OPEN_GATE, Network.linear_in(one.inputs, np.ones(len(one.inputs)))) for one in SIGNALS}
    model = read_model(bytearray(write_model(Model(factors, blend))))
    scorer = Scorer(model, read_checkpoint(write_checkpoint(LiveState())))
    scorer.place(ItemFeatures.of(enumerate([Listing("a title")] * 3), 0))
    kinds = [Kind.POSITIVE, Kind.POSITIVE, Kind.RETURN, Kind.IMPRESSION]
    history = Events.of(items=[0, 1, 1, 2], times=0, kinds=kinds)
    scorer.observe(EventTypes([], Vocabulary()).events(np.empty(0, RECORD)) + history)
    scorer.observe(Events.of(1, [2], 0))
    profile = scorer.profile(0, history, is_anonymous=True)
    rows, _ = scorer.rank(profile, 1, profile.summary.seen)
    explain(scorer, profile, history_terms(scorer, profile), rows, scorer.parts(profile, rows), {})
    embeddings = Embeddings()
    embeddings.place(enumerate([b"\1\2"] * 3))
    similarities(scorer, 0, embeddings.meanings(NO_FAMILIES, scorer.item_count))
    scorer.state[Content].sources(profile, rows)
    baskets = Baskets(Lines.of(history).merged(Lines.of(Events.of(1, [0, 1], 0))))
    baskets.buyers(0)
    baskets.complements(0)
    Quota(Groups.of(history.items, history.times), 1, history.items)
    products, starts, members = NO_FAMILIES.members(count := scorer.item_count)
    items = np.ones(count, np.bool_), np.ones(count, np.float32), scorer.state.popularity.choices, products
    variants_of(NO_FAMILIES.of(rows), starts, members, *items, liked_sizes(history, products), True)
    draw_triples(factors, ones[0], history, scorer.popularity(), scorer.item_count, 1, "hard", np.random.default_rng())
