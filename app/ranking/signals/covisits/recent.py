"""Live co-visits: what other users have lately chosen around the items of a history."""

import numpy as np

from app.ranking.data.events import Floats, Rows
from app.ranking.data.history import RECENT_ITEMS
from app.ranking.kernels.jit import kernel
from app.ranking.kernels.tally import Keys, Slots, largest_places, new_tally, number_of
from app.ranking.signals.covisits.ring import (
    ERASED,
    ITEM,
    ITEMS_LAST,
    LENGTH,
    MINUTE,
    STAMP,
    USER,
    USERS_LAST,
    USERS_NEXT,
    Positions,
    Ring,
    Steps,
    follow,
    head_of,
)
from app.ranking.signals.popularity import MINUTES_A_DAY

# Chosen after an item of the history, after its very latest one, before or with one, and lately by the most
# similar users. `peers` counts the distinct users behind all four.
INPUTS = "after", "after_latest", "before", "peers_lately", "peers"
_AFTER, _AFTER_LATEST, _BEFORE, _LATELY, PEERS = range(len(INPUTS))

# These bound the work for one list, whatever the size of the log.
_VISITS = 30  # By other users, to each of the user's recent items.
_FOLLOWED = 64  # Of all those visits.
_NEAREST_PEERS = 24  # Of those users.
_REACH = 8  # Steps from a visit, or from a peer's latest step.
_DEPTH = 2 * _VISITS  # How far down an item's chain distinct visitors are looked for.
MOST_ITEMS = (2 * _FOLLOWED + _NEAREST_PEERS) * _REACH
# In later timestamps of the user's history: how fast an item's visits fade, and its share in a peer's similarity.
_VISIT_HALF_LIFE, _PEER_HALF_LIFE = 3, 14
# Brings a peer's similarity to about the size of a visit's weight.
_PEER_SCALE = 0.2
_OLDEST_DAYS = 30
CONSTANTS = {"visit_half_life": _VISIT_HALF_LIFE, "peer_half_life": _PEER_HALF_LIFE, "peer_scale": _PEER_SCALE}


@kernel
def _visits(
    steps: Steps, item_heads: Positions, end: int, user: int, recent: Rows, lags: Rows
) -> tuple[Positions, Rows, Rows, Floats, Keys, Floats]:
    """Distinct other users' latest visits to these items, each with its peer, lag and weight; then those peers."""
    (slots, peers), most = new_tally(), RECENT_ITEMS * _VISITS + 1
    positions, weights, similarity = np.zeros(most, np.int64), np.zeros(most, np.float32), np.zeros(most, np.float32)
    visitors, visit_lags, last_met = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.int32)
    count = 0
    for n, item in enumerate(recent):
        first, position = count, head_of(steps, item_heads, end, ITEM, item)
        for _ in range(_DEPTH):
            if not position or count - first == _VISITS:
                break
            visitor = steps[position % LENGTH, USER]
            if visitor != user and visitor != ERASED:
                peer = number_of(slots, peers, visitor)
                if last_met[peer] != n + 1:
                    positions[count], visitors[count], last_met[peer] = position, peer, n + 1
                    count += 1
            position = follow(steps, end, position, ITEMS_LAST)
        weight = np.exp2(-lags[n] / _VISIT_HALF_LIFE) / np.sqrt(count - first)
        for visit in range(first, count):
            visit_lags[visit], weights[visit] = lags[n], weight
            similarity[visitors[visit]] += np.exp2(-lags[n] / _PEER_HALF_LIFE)
    for visit in range(count):
        weights[visit] *= np.sqrt(similarity[visitors[visit]])
    return positions, visitors, visit_lags, weights[:count], peers, similarity[: peers[0] + 1]


@kernel
def add_recent(
    ring: Ring, user: int, recent: Rows, lags: Rows, minute: int, slots: Slots, items: Keys, totals: Floats
) -> None:
    """Add `INPUTS` to the first columns of `totals`, for the items that others chose around `recent`."""
    steps, user_heads, item_heads, ends = ring
    end = ends[0]
    positions, visitors, visit_lags, weights, peers, similarity = _visits(steps, item_heads, end, user, recent, lags)
    # Peers are numbered densely, so one bit for each, wrapped at 64, counts an item's distinct ones closely enough.
    supporters = np.zeros(MOST_ITEMS + 1, np.int64)

    def reach(position: int, peer: int) -> int:
        number, bit = number_of(slots, items, steps[position % LENGTH, ITEM]), np.int64(1) << (peer % 64)
        totals[number, PEERS] += not supporters[number] & bit
        supporters[number] |= bit
        return number

    for visit in largest_places(weights, _FOLLOWED):
        for link in (USERS_NEXT, USERS_LAST):
            position, distance = positions[visit], 0
            for _ in range(_REACH):
                stamp = steps[position % LENGTH, STAMP]
                position = follow(steps, end, position, link)
                if not position:
                    break
                distance += steps[position % LENGTH, STAMP] != stamp
                number, weight = (
                    reach(position, visitors[visit]),
                    weights[visit] / np.sqrt(np.float32(max(distance, 1))),
                )
                is_after = link == USERS_NEXT and distance > 0
                totals[number, _AFTER if is_after else _BEFORE] += weight
                if is_after and visit_lags[visit] == 0:
                    totals[number, _AFTER_LATEST] += weight / distance
    for peer in largest_places(similarity, _NEAREST_PEERS):
        position = head_of(steps, user_heads, end, USER, peers[peer])
        for _ in range(_REACH):
            if position:
                days = np.float32(min((minute - steps[position % LENGTH, MINUTE]) / MINUTES_A_DAY, _OLDEST_DAYS))
                totals[reach(position, peer), _LATELY] += similarity[peer] * _PEER_SCALE * np.exp2(-days)
                position = follow(steps, end, position, USERS_LAST)
