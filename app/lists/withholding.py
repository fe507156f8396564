"""A preview for someone who may try a user's shelves, but not read that user's history."""

from typing import cast, get_args

import numpy as np

from app.domain import times
from app.lists import allowance
from app.lists.absence import Answer, Rule
from app.lists.allowance import Bill
from app.lists.options import PlacementOptions
from app.lists.preview import Outcome, Preview, Previewer
from app.lists.shapes import UnscoredItem
from app.ranking.data.events import Mask
from app.store.async_database import AsyncDatabase

# Set beside a stranger's, a longer list would show much of what the user has seen.
_MOST_PLACES = 50
# A blank says that the user has met one of the shelf's products. Were it cheap, halving would soon find which.
_LOOKS_FOR_A_BLANK = 10

_OWN = "This shelf can list what the shopper has chosen before, so it needs the admin key or a test account."
_LATEST = (
    "With no page given, this shelf is about what the shopper chose last, which needs the admin key."
    " Preview it on the page of a product."
)
_SIFTS = "This shelf goes by the type or time of the shopper's events, so it needs the admin key or a test account."
_LONG = f"More than {_MOST_PLACES} places for a user need the admin key or a test account."
_LIFTED = "A product that this shopper has seen is named only if a stranger gets it too."
_SEEN = "This shopper has seen it already, or does not want it."
_RANKED_OUT = "It is not among the places shown, because of its rank."

_RULES, _HERE, _UNWANTED = set(get_args(Rule)), {"listed", "other_variant"}, {"seen", "disliked", "muted"}


async def preview_without_history(previewer: Previewer, database: AsyncDatabase, most_looks: int) -> Preview:
    """The products that the user would be offered, in their order. None is named for being in their history."""
    options = previewer.options
    if reason := _reads_history(options, previewer):
        return await _withheld(previewer, reason)
    strangers = await previewer.rank(options, user_id=None)
    own = await previewer.rank(options, previewer.known_user, explain=True)
    reply = await previewer.describe(own, strangers, may_rank=lambda other: _is_shown_whole(other, previewer))
    why, (items, note) = reply["why"], _shown(reply, own, strangers)

    bill = _bill(previewer, own, items, is_far=bool(options.offset) or _is_far(why))
    receipt = await database.write(allowance.charge, bill, most_looks, times.now())
    if reason := receipt.refusal or (receipt.far_refusal if options.offset else None):
        return await _withheld(previewer, reason)
    if receipt.far_refusal:
        why = (await _withheld(previewer, f"{_RANKED_OUT} {receipt.far_refusal}"))["why"]
    elif why and why["code"] in _UNWANTED:
        why = {**why, "code": "seen", "text": _SEEN}
    return {**reply, "items": items, "why": why, "withheld": note, "looks_left": receipt.looks_left}


async def _withheld(previewer: Previewer, reason: str) -> Preview:
    """It is made from a stranger's list alone, so it is the same whatever the user has done."""
    strangers = await previewer.rank(previewer.options, user_id=None)
    said, why = previewer.rule_warnings(strangers.draft), await previewer.why(strangers)
    reply = previewer.reply(strangers, [], why and _without_the_user(why, reason), said)
    return {**reply, "strategy": previewer.options.strategy, "withheld": reason}


def _reads_history(options: PlacementOptions, previewer: Previewer) -> str | None:
    strategies = {options.strategy, options.fallback}
    # The blend lifts a product for having been chosen, so once those are let in they lead the list, and say why.
    lets_in_chosen = options.include_seen or (options.variants and previewer.catalogue.products.have_families)
    if options.hidden:
        return None
    if strategies & {"again", "recent"} or (lets_in_chosen and "personalized" in strategies):
        return _OWN
    if options.seen_types or options.exclude_shown_within is not None:
        return _SIFTS
    if strategies & {"similar", "together"} and not previewer.has_page:
        return _LATEST
    return None


def _is_shown_whole(options: PlacementOptions, previewer: Previewer) -> bool:
    """To learn that two lists are the same is to learn of all their places."""
    return not options.offset and options.k <= _MOST_PLACES and not _reads_history(options, previewer)


def _is_far(why: Answer | None) -> bool:
    """Whether it goes by the rank of products that the list does not show."""
    if why is None or why["code"] in _RULES | _UNWANTED | {"not_in_strategy"}:
        return False
    return why["code"] not in _HERE or (why["place"] or 0) > _MOST_PLACES


def _bill(previewer: Previewer, own: Outcome, items: list[UnscoredItem | None], is_far: bool) -> Bill:
    """The question pays for the product that it asks about, and for each variant that it compares."""
    question = previewer.question()
    cost = 1 + len(previewer.asked.other_variants) + _LOOKS_FOR_A_BLANK * (None in items)
    looks = {item["item_id"] for item in items if item} | {f"{question}.{n}" for n in range(cost)}
    return Bill(cast(int, own.draft.question.user.key), frozenset(looks), frozenset([question] * is_far))


def _shown(reply: Preview, own: Outcome, strangers: Outcome) -> tuple[list[UnscoredItem | None], str | None]:
    """The places, and why any are blank or cut off."""
    is_lifted = _is_lifted(own, strangers)[:_MOST_PLACES]
    places = zip(filter(None, reply["items"]), is_lifted, strict=False)
    notes = [_LIFTED] * bool(is_lifted.any()) + [_LONG] * (len(own.rows) > _MOST_PLACES)
    return [None if is_blank else _unscored(item) for item, is_blank in places], " ".join(notes) or None


def _is_lifted(own: Outcome, strangers: Outcome) -> Mask:
    """For each place. `similar` and `together` leave out only what was bought, and favour what was viewed."""
    user = own.draft.question.user
    listed, for_anyone = (user.products.of(outcome.arranged.places.rows) for outcome in (own, strangers))
    is_lifted: Mask = np.isin(listed, user.seen) & ~np.isin(listed, for_anyone)
    return is_lifted


def _without_the_user(strangers: Answer, reason: str) -> Answer:
    if strangers["code"] in _RULES:
        return strangers
    if strangers["code"] == "pinned_later":
        return {**strangers, "text": f"For a stranger, {strangers['text'][0].lower()}{strangers['text'][1:]}"}
    return {**strangers, "code": "withheld", "text": reason, "place": None}


def _unscored(item: UnscoredItem) -> UnscoredItem:
    """A score is a sum over the history, and enough of them would give its terms away."""
    reason = item["reason"]
    kept: UnscoredItem = {"item_id": item["item_id"], "reason": {"kind": reason["kind"], "text": reason["text"]}}
    return {**kept, "family": item["family"]} if "family" in item else kept
