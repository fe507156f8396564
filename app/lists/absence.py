"""Why a product is not in a list: the first thing that keeps it out, in the order in which a list is made."""

import asyncio
from collections.abc import Iterator
from copy import copy
from typing import Literal, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from app.domain import times
from app.lists.arrange import PINNED, Arranged
from app.lists.draft import Draft
from app.lists.options import MAX_PAGE_ITEMS, ListOptions, Pin
from app.lists.rank import rank_lists
from app.lists.strategies.strategy import Strategy
from app.ranking.data.events import Mask, Rows
from app.ranking.kernels.rows import mask_of, resized
from app.replica.inheritance import InheritingIndex
from app.replica.memory import Memory

Rule = Literal[
    "unknown",
    "hidden",
    "blocked",
    "out_of_stock",
    "unpublished",
    "expired",
    "uncatalogued",
    "filtered",
    "asked_about",
    "excluded",
]
"""The causes that hold for every user."""
Code = Literal[
    Rule,
    "listed",
    "other_variant",
    "muted",
    "disliked",
    "pinned_later",
    "pinned_below",
    "pin_skipped",
    "seen",
    "shown_lately",
    "not_in_strategy",
    "distinct",
    "displaced",
    "skipped",
    "outranked",
]


class Answer(TypedDict):
    item_id: str
    code: Code
    text: str
    place: int | None
    """Where it is, or where it ranks before `diversity` and `explore`. It counts from 1, before any `offset`."""


class _Cause(NamedTuple):
    code: Code
    text: str
    place: int | None = None


async def explain(draft: Draft, arranged: Arranged, memory: Memory, item_id: str, now: int) -> Answer:
    """Call it straight after ranking, since the draft reads live state."""
    code, text, place = await _cause(draft, arranged, memory, item_id, now)
    if (place or code in ("outranked", "not_in_strategy")) and (note := stand_in(draft)):
        text += f" {note}"
    return {"item_id": item_id, "code": code, "text": text, "place": place}


def stand_in(draft: Draft) -> str | None:
    """Says so if the list is not its strategy's at all, or not what a product's page would show."""
    options = draft.options
    if options.hidden:
        return None
    question = draft.question
    lacks_page = options.strategy in ("similar", "together") and question.item_id is None and not len(question.about)
    cause = "No product's page is given" if lacks_page else f"“{options.strategy}” has nothing to list here"
    if options.strategy == "similar" and draft.shelf.strategy == "popular":
        return f"{cause}, so this shelf shows what is popular."
    if draft.fallback and not draft.shelf.eligible().any():
        return f"{cause}, so other products fill this shelf."
    if lacks_page and len(question.anchors):
        return f"{cause}, so this shelf goes by what the shopper chose last."
    return None


def run_on(opening: str, sentence: str) -> str:
    return f"{opening}, {sentence[0].lower()}{sentence[1:]}"


async def _cause(draft: Draft, arranged: Arranged, memory: Memory, item_id: str, now: int) -> _Cause:
    catalogue, products, options = draft.catalogue, draft.question.user.products, draft.options
    if not len(rows := products.variants(catalogue.mentions([item_id]))):
        return _Cause("unknown", "No product has this id.")
    if options.hidden:
        return _Cause("hidden", "This shelf is switched off, and shows nothing.")
    if place := _place(arranged.places.rows, rows, options.offset):
        return _with_skipped_pin(draft, rows, _Cause("listed", f"It is here, at place {place}.", place), now)

    # A product is out only once all of its variants are, so each bar narrows those that are left.
    for cause, is_barred in _catalogue_bars(draft, memory, now):
        if not len(rows := rows[~is_barred[rows]]):
            return cause
    if (allowed := draft.question.plan.allowed) is not None:
        if not allowed[rows].any():
            index = InheritingIndex(catalogue.index, products)
            return await asyncio.to_thread(_filtered, options, index, len(catalogue), rows)
        rows = rows[allowed[rows]]
    for cause, is_barred in _list_bars(draft):
        if not len(rows := rows[~is_barred[rows]]):
            return cause

    peers = rows if options.variants else products.variants(~rows)
    if place := _place(arranged.places.rows, peers, options.offset):
        cause = _Cause("other_variant", f"Another variant of it is at place {place}. A product is listed once.", place)
    else:
        cause = _with_dated_pins(draft, peers, _by_strategy(draft, peers), now)
    return _with_skipped_pin(draft, peers, cause, now)


def _catalogue_bars(draft: Draft, memory: Memory, now: int) -> Iterator[tuple[_Cause, Mask]]:
    catalogue, wanted = draft.catalogue, draft.options.catalogued
    is_blocked, is_unavailable, is_early, is_late = catalogue.bars(now)
    yield _Cause("blocked", "It has been taken off all shelves."), is_blocked
    yield _Cause("out_of_stock", "It is out of stock, or no longer sold."), is_unavailable
    yield _Cause("unpublished", "Its date of publication is still to come."), is_early
    yield _Cause("expired", "Its date of expiry has passed."), is_late
    if memory.coverage.catalogued_only if wanted is None else wanted:
        yield _Cause("uncatalogued", "It is not in the catalogue: only events name it."), ~catalogue.is_catalogued


def _filtered(options: ListOptions, index: InheritingIndex, item_count: int, rows: Rows) -> _Cause:
    """The rules that all these variants fail or, if there is none, those that any of them fails."""
    passing = {f"the rule “{one.text}”": index.meeting(one, item_count)[rows] for one in options.filter}
    if names := options.category:
        passing[f"the rule “only {', '.join(names)}”"] = index.in_any_category(names, item_count)[rows]
    if names := options.exclude_category:
        passing[f"the rule “never {', '.join(names)}”"] = ~index.in_any_category(names, item_count)[rows]
    failed = [rule for rule, passes in passing.items() if not passes.any()]
    failed = failed or [rule for rule, passes in passing.items() if not passes.all()]
    return _Cause("filtered", f"It is left out by {' and '.join(failed)}.")


def _list_bars(draft: Draft) -> Iterator[tuple[_Cause, Mask]]:
    """What keeps out even a pinned product."""
    question, options, count = draft.question, draft.options, len(draft.catalogue)
    about = question.user.products.variants(question.about)
    if options.max_age is not None:
        is_new = draft.catalogue.published_since(times.now() - round(options.max_age * times.SECOND))
        yield _Cause("filtered", "It is left out by the rule on age: it was published too long ago."), ~is_new
    if question.item_id:
        yield _Cause("asked_about", "It is the product that the page is about."), _holding(draft, draft.about)
    for name in options.same if len(about) else ():
        text = f"It is left out by the rule “same {name} as the page's product”."
        yield _Cause("filtered", text), ~question.plan.groups[name].sharing(about, count)
    for name in options.different if len(about) else ():
        text = f"It is left out by the rule “another {name} than the page's product”."
        yield _Cause("filtered", text), question.plan.groups[name].sharing(about, count)
    yield _Cause("excluded", "This shelf excludes it by name."), _holding(draft, draft.unwanted)
    if question.muted is not None:
        yield _Cause("muted", "This shopper has muted items of its kind."), ~resized(~question.muted, count)
    yield _Cause("disliked", "This shopper has disliked it."), _holding(draft, question.disliked())


def _by_strategy(draft: Draft, rows: Rows) -> _Cause:
    """What keeps it from the strategy comes first, even if the fallback has a place for it somewhere."""
    if not (ranking := _by_rank(draft, rows)):
        return _by_history(draft, rows, draft.strategy, draft.fallback) or _not_in_strategy(draft)
    eligible = draft.shelf.eligible()
    if _place(draft.pinned, rows) or eligible[rows].any() or not eligible.any():
        return ranking
    unlisted = _Cause(ranking.code, f"“{draft.options.strategy}” does not list it.")
    code, text, _ = _by_history(draft, rows, draft.strategy) or unlisted
    return _Cause(code, f"{text} So it could only fill a place that is left. {ranking.text}", ranking.place)


def _by_rank(draft: Draft, rows: Rows) -> _Cause | None:
    """None if no depth of the list would have it."""
    options = draft.options
    stage = " before the list is varied" if options.diversity or options.explore else ""
    deep = _in_depth(draft, options.distinct_by)
    if place := _place(deep.places.rows, rows):
        if place <= options.offset:
            return _Cause("skipped", f"It is at place {place}, and this shelf skips the first {options.offset}.", place)
        if deep.places.sources[place - 1] == PINNED:
            return _Cause("pinned_below", f"It is pinned below the last place, {draft.end}.", place)
        if place <= draft.end:
            return _Cause("displaced", f"It ranks at place {place}, but gave way to variety or exploration.", place)
        text = f"It is outranked: its place is {place:,}{stage}, and the shelf ends at {draft.end}."
        return _Cause("outranked", text, place)
    if options.distinct_by and (place := _place(_in_depth(draft, None).places.rows, rows)):
        rule = f"at most {options.distinct_max} of each {options.distinct_by}"
        text = f"The shelf shows {rule}, and others of its kind come first."
        return _Cause("distinct", f"{text} Without that rule, its place would be {place:,}{stage}.")
    if any(shelf.eligible()[rows].any() for shelf in deep.shelves):
        return _Cause("outranked", f"It is outranked: its place is below {MAX_PAGE_ITEMS:,}.")
    return None


def _by_history(draft: Draft, rows: Rows, *strategies: Strategy | None) -> _Cause | None:
    question = draft.question
    barred = (one.scoring(draft.scorer, draft.catalogue).barred for one in strategies if one)
    if not any(_holding(draft, entries)[rows].any() for entries in barred):
        return None
    if _holding(draft, question.barred(include_seen=True))[rows].any():
        return _Cause("shown_lately", "It was shown to this shopper lately.")
    if _holding(draft, question.entries(question.user.visit))[rows].any():
        return _Cause("seen", "It has just been viewed, or is in the cart.")
    return _Cause("seen", "This shopper has seen or bought it already.")


def _not_in_strategy(draft: Draft) -> _Cause:
    question, strategy = draft.question, draft.options.strategy
    if strategy == "again" and len(question.user.visit):
        wanted = "was chosen before this visit, and it was not"
    elif strategy != "together":
        wanted = "was chosen before, and it was not"
    elif question.item_id is not None:
        wanted = "is often bought with the product, and it is not"
    elif len(question.anchors):
        wanted = "is often bought with this shopper's latest products, and it is not"
    else:
        wanted = "is bought with the page's product, and none is given"
    return _Cause("not_in_strategy", f"This shelf shows only what {wanted}.")


def _with_skipped_pin(draft: Draft, rows: Rows, cause: _Cause, now: int) -> _Cause:
    if not (_holding(draft, draft.about)[rows].any() and any(pin.is_on(now) for pin in _pins_on(draft, rows))):
        return cause
    text = "It has just been viewed, or is in the cart, so its pin is skipped."
    if cause.code == "seen":
        return _Cause("pin_skipped", text)
    return _Cause("pin_skipped", run_on(f"{text} Without that pin", cause.text), cause.place)


def _with_dated_pins(draft: Draft, rows: Rows, cause: _Cause, now: int) -> _Cause:
    """A pin that is not in force is what the person who asks has most likely overlooked."""
    own = _pins_on(draft, rows)
    if later := [(pin.starts_at, pin.position) for pin in own if pin.starts_at is not None and pin.starts_at > now]:
        starts_at, position = min(later)
        opening = f"It is pinned to place {position} only from {times.in_words(starts_at)}. Without that pin"
        return _Cause("pinned_later", run_on(opening, cause.text), cause.place)
    if ends := [pin.ends_at for pin in own if pin.ends_at is not None and pin.ends_at <= now]:
        return cause._replace(text=f"Its pin ended on {times.in_words(max(ends))}. {cause.text}")
    return cause


def _pins_on(draft: Draft, rows: Rows) -> list[Pin]:
    catalogue, products = draft.catalogue, draft.question.user.products
    return [pin for pin in draft.options.pin if _place(products.variants(catalogue.mentions([pin.item_id])), rows)]


def _in_depth(draft: Draft, distinct_by: str | None) -> Arranged:
    """The same list as deep as any request may go, and in the order of rank."""
    deep, changes = copy(draft), {"offset": 0, "diversity": 0, "explore": 0, "distinct_by": distinct_by}
    deep.options, deep.end = draft.options.model_copy(update=changes), MAX_PAGE_ITEMS
    return rank_lists([deep])[0]


def _holding(draft: Draft, entries: Rows) -> Mask:
    """The items that these entries of a list stand for."""
    rows = entries if draft.options.variants else draft.question.user.products.variants(~entries)
    return mask_of(rows, len(draft.catalogue))


def _place(listed: Rows, rows: Rows, offset: int = 0) -> int | None:
    found = np.flatnonzero(np.isin(listed, rows))
    return offset + 1 + int(found[0]) if len(found) else None
