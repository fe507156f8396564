"""A preview for someone who may try a user's shelves, but not read that user's history."""

import numpy as np

from app.lists import absence
from app.lists.absence import Cause
from app.lists.draft import Draft
from app.lists.options import PlacementOptions
from app.lists.preview import Preview, Previewer
from app.lists.shapes import UnscoredItem
from app.ranking.data.events import NO_ROWS, Rows

# Set beside a stranger's, a longer list would show much of what the user has seen.
_MOST_PLACES = 50

_OWN = "This shelf can list what the shopper has chosen before, so only the admin key previews it for a user."
_LATEST = (
    "With no product's page, this shelf is about what the shopper chose last, so only the admin key previews it for a"
    " user. Name a product to see the shelf on its page."
)
_SIFTS = "This shelf goes by the type or time of the shopper's events, so only the admin key previews it for a user."
_LONG = f"Only the admin key previews more than {_MOST_PLACES} places for a user."

_SEEN = Cause("seen", "This shopper has seen it already, or does not want it.")
_MAY_COUNT = Cause("withheld", f"{_SEEN.text} Only the admin key tells whether that keeps it off this shelf.")


async def preview_without_history(previewer: Previewer) -> Preview:
    """The products that the user would be offered, in their order. A shelf that would tell more is not made at all."""
    if reason := _reads_history(previewer.options, previewer):
        strangers = await previewer.rank(previewer.options, user_id=None)
        why = await previewer.why(strangers.draft, NO_ROWS, lambda *_: Cause("withheld", reason))
        reply = previewer.reply(strangers, [], why, previewer.rule_warnings(strangers.draft))
        return {**reply, "strategy": previewer.options.strategy, "withheld": reason}

    reply = await previewer.preview(_veil, may_rank=lambda options: not _reads_history(options, previewer))
    items = [_unscored(item) for item in reply["items"][:_MOST_PLACES]]
    return {**reply, "items": items, "withheld": _LONG if len(reply["items"]) > _MOST_PLACES else None}


def _reads_history(options: PlacementOptions, previewer: Previewer) -> str | None:
    strategies = {options.strategy, options.fallback}
    # The blend lifts a product for having been chosen, so once those are let in they lead the list.
    lets_in_chosen = options.include_seen or (options.variants and previewer.catalogue.products.have_families)
    if options.hidden:
        return None
    if strategies & {"again", "recent"} or (lets_in_chosen and strategies & {"personalized", "together"}):
        return _OWN
    if options.seen_types or options.exclude_shown_within is not None:
        return _SIFTS
    if strategies & {"similar", "together"} and not previewer.has_page:
        return _LATEST
    return None


def _veil(draft: Draft, rows: Rows) -> Cause | None:
    """Some shelves leave out only what was bought, or disliked. Their true answers would tell what the user did."""
    if np.isin(rows, draft.pinned).any() or not absence.has_met(draft, rows):
        return None
    options = draft.options
    leaves_out_seen = {options.strategy, options.fallback} <= {"personalized", "popular", "newest", None}
    return _SEEN if leaves_out_seen and not options.include_seen else _MAY_COUNT


def _unscored(item: UnscoredItem) -> UnscoredItem:
    """A score is a sum over the history, and enough of them would give its terms away."""
    reason = item["reason"]
    kept: UnscoredItem = {"item_id": item["item_id"], "reason": {"kind": reason["kind"], "text": reason["text"]}}
    return {**kept, "family": item["family"]} if "family" in item else kept
