"""An item's substitutes: by description, by factors and by co-visits, each as far as its evidence goes."""

import numpy as np

from app.ranking.data.events import Events, Floats, Rows
from app.ranking.data.history import HistorySummary
from app.ranking.scoring.embeddings import Meanings
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.content import search
from app.ranking.signals.content.index import TokenIndex
from app.ranking.signals.content.signal import Content
from app.ranking.signals.covisits.signal import Covisits

# Weights beside the description's 1. Factors find complements as much as substitutes, so they get less even for an
# item with many users. For an item with none they are a guess from its features, which real co-visits overrule.
# Supplied vectors count through the factors that they shape, and a higher weight for those made lists worse.
_FACTORS, _COVISITS = 0.5, 1.0
_DOUBT = 0.5  # The most that factors can take from a likeness of descriptions.
_HALF_USERS = 10  # An item's trained factors get half their weight from so many users.
# Evidence of this much counts as half a perfect match: about what five users' co-visits give.
_HALF_COVISITS = 5.0
# The word for a kind of thing is common, and a pattern's name or a model's number is rare. So rarity counts for less.
_RARITY = 0.5
_DESCRIBED_ALIKE, _CLOSEST = 400, 10
_OWN = 0.5  # An item's own weight in its expanded query. The closest matches share up to 1.
_MEANING = 0.5  # The sentence encoder's share of a likeness of descriptions. Words have the rest.


def similarities(scorer: Scorer, row: int, meanings: Meanings | None = None) -> Floats | None:
    """Every item's similarity to this one, up to about 1, or None when nothing is known of it."""
    itself, vectors, users = np.array([row], np.int32), scorer.taste.vectors, scorer.popularity()
    is_trained = scorer.model and scorer.model.factors.known[row : row + 1].any()
    scores, total = np.zeros(scorer.item_count, np.float32), 0.0
    rows, likeness = _described_alike(scorer.state[Content].index, itself)
    if meanings and meanings.has(itself)[0]:
        rows, likeness = _with_meaning(meanings, itself, rows, likeness)
    if (vector := vectors[itself][0]).any():
        cosines = vectors.cosines(vector, scorer.item_count)
        if is_trained:
            weight, trust = _FACTORS * _trust(users[itself])[0], _trust(np.minimum(users[rows], users[row]))
        else:
            weight, trust = _FACTORS, np.zeros(len(rows), np.float32)
        scores += weight * cosines
        # A shared word is an accident if factors that can be trusted see nothing in common.
        likeness *= 1 - _DOUBT * trust * (1 - cosines[rows].clip(0, 1))
        total += weight
    scores[rows] += likeness
    total += bool(len(rows))
    if not is_trained:  # Trained factors already hold the co-visits.
        rows, evidence = scorer.state[Covisits].around(None, HistorySummary.of(Events.of(items=itself)))
        scores[rows] += _COVISITS * (1 - 0.5 ** (evidence.sum(1) / _HALF_COVISITS))
        total += _COVISITS * bool(len(rows))
    if not total:
        return None

    # Among items that are not similar at all, the popular come first.
    scores /= np.float32(total)
    unrelated = np.flatnonzero(scores == 0)
    scores[unrelated] = -1e-6 / (1 + users[unrelated])
    return scores


def _trust(users: Floats) -> Floats:
    return (users + 1) / (users + _HALF_USERS)


def _described_alike(index: TokenIndex, itself: Rows) -> tuple[Rows, Floats]:
    """By query expansion: an item also gains by being like the closest matches, which have other words for the kind."""
    rows, table = search.nearest(index, itself, np.ones(1, np.float32), itself, 4 * _CLOSEST, _RARITY)
    closest = np.argsort(-table[:, 0], kind="stable")[:_CLOSEST]
    shares = np.append(np.float32(_OWN), table[closest, 0] / _CLOSEST)
    rows, table = search.nearest(index, np.append(itself, rows[closest]), shares, itself, _DESCRIBED_ALIKE, _RARITY)
    return rows, table @ shares


def _with_meaning(meanings: Meanings, itself: Rows, rows: Rows, by_words: Floats) -> tuple[Rows, Floats]:
    """Mix in the encoder's cosines, with query expansion by the matches that words and meaning agree on."""
    is_embedded, own = meanings.has(rows), meanings.directions(itself)[0]
    directions, worded = meanings.directions(rows[is_embedded]), by_words[is_embedded]
    agreed = (1 - _MEANING) * worded + _MEANING * (directions @ own)
    closest = np.argsort(-agreed, kind="stable")[:_CLOSEST]
    by_meaning = meanings.cosines(np.float32(_OWN) * own + agreed[closest] @ directions[closest] / _CLOSEST)
    # An item that still waits for the encoder is taken to be as close as embedded ones with as many words in common.
    ratio = by_meaning[rows[is_embedded][closest]].sum() / worded[closest].sum() if worded[closest].any() else 1
    by_meaning[rows[~is_embedded]] = np.minimum(ratio * by_words[~is_embedded], 1)
    likeness: Floats = np.float32(_MEANING) * by_meaning.clip(0)
    likeness[rows] += (1 - _MEANING) * by_words
    rows = np.flatnonzero(likeness).astype(np.int32)
    return rows, likeness[rows]
