"""The list that a placement would give, for any user, date and unsaved edit. Nothing about it is recorded."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field

from app.domain import times
from app.domain.values import Id, Strict, Time, UserId
from app.errors import NotFoundError
from app.lists import absence, warnings
from app.lists.absence import Answer
from app.lists.arrange import Arranged
from app.lists.draft import Draft
from app.lists.experiments import MOST_VARIANTS, Overlay, Variant, assign
from app.lists.options import Ids, ListOptions, PlacementOptions, Visitor
from app.lists.rank import rank_lists
from app.lists.recommender import Recommender, Request
from app.lists.reply import items_of
from app.lists.shapes import Listed
from app.lists.withholding import is_withheld, without_history
from app.replica.follower import Moment
from app.replica.histories import History

_NEEDS = {
    "together": "a product on the page that is bought with others, or a shopper who has chosen one",
    "again": "a shopper who has chosen something before",
    "recent": "a shopper who has chosen something before",
}
_NOTHING_TO_BE_LIKE = (
    "“similar” needs a known product on the page or in the shopper's past, so it shows what is popular."
)


class UnsavedVariant(Overlay):
    name: Id | None = None


class PreviewRequest(Strict):
    placement: Id | None = None
    options: PlacementOptions | None = None
    """Take the place of the placement's saved options."""
    variant: UnsavedVariant | None = None
    """Laid over the options, in place of the user's variant of a running experiment."""
    other_variants: list[UnsavedVariant] = Field([], max_length=MOST_VARIANTS - 1, fail_fast=True)
    """`warnings` names those that do not differ from `variant`."""
    user_id: UserId | None = None
    item_id: Id | None = None
    """The item that the page is about."""
    history: Ids = Field([], description="A cart, or an anonymous visit.")
    at: Time | None = None
    """Pins, boosts, ages and items' dates are as at this time. Stock, events and the model are today's."""
    why: Id | None = None
    """A product whose place in the list, or absence from it, is to be explained."""


class Preview(Listed):
    options: dict[str, Any]
    """Those that the list was made with, after any variant was laid over them."""
    warnings: list[str]
    user_known: bool | None
    experiment: str | None
    """That which is running on the placement."""
    variant: str | None
    """The one that this user gets, and the list shows."""
    why: Answer | None
    withheld: list[int]
    """The places, from 1, that `items` lacks as they hold the user's own history. Only the admin key gets those."""


class _Outcome(NamedTuple):
    draft: Draft
    arranged: Arranged
    is_stale: bool

    @property
    def rows(self) -> list[int]:
        rows: list[int] = self.arranged.places.rows.tolist()
        return rows

    @property
    def shows_history(self) -> bool:
        return bool(is_withheld(self.arranged, self.draft).any())


async def preview(recommender: Recommender, moment: Moment, asked: PreviewRequest, may_see_history: bool) -> Preview:
    """`moment` has the user's history. The items have yet to get their details."""
    memory, history = moment.memory, moment.histories.get(asked.user_id or "", History())
    base, running = _own_options(moment, asked), memory.experiments.get(asked.placement or "")
    given = assign(running, asked.user_id, history).variant if running and asked.user_id and not asked.variant else None
    options = overlay.over(base) if (overlay := asked.variant or given) else base
    now = times.now() if asked.at is None else asked.at
    is_limited = bool(asked.user_id) and not may_see_history

    outcome = await _rank(recommender, options, asked, now, explain=True)
    draft, items = outcome.draft, items_of(outcome.arranged, outcome.draft)
    said = [*draft.question.plan.warnings, *([] if len(draft.question.about) else warnings.idle(options))]
    said += [f"No item has the id {one!r}." for one in [asked.item_id] if one and one not in draft.catalogue]
    said += [_NOTHING_TO_BE_LIKE] if absence.lacks_a_product(draft) else []
    why = await absence.explain(draft, outcome.arranged, memory, asked.why, now, is_limited) if asked.why else None

    if not items:
        said.append(_emptiness(outcome.draft, "The list is empty"))
    elif asked.user_id:
        newcomer = await _rank(recommender, options, asked.model_copy(update={"user_id": None}), now)
        said += (
            [] if newcomer.rows else [_emptiness(newcomer.draft, "Unlike this one, a new shopper gets an empty list")]
        )
    for other in asked.other_variants:
        name = f"“{other.name}”" if other.name else "another variant"
        if _are_alike(options, other.over(base)):
            said.append(f"It does not differ from {name}.")
            continue
        rival = await _rank(recommender, other.over(base), asked, now)
        # A match with a list of pins would name the items that are withheld.
        if outcome.rows == rival.rows and not (is_limited and (outcome.shows_history or rival.shows_history)):
            said.append(f"It gives the same list as {name} here. Try another shopper or product.")
    items, withheld = without_history(items, outcome.arranged, draft) if is_limited else (items, [])
    reply: Preview = {
        "items": items,
        "strategy": outcome.arranged.strategy,
        "model_version": draft.question.user.loaded_model.version,
        "options": options.model_dump(mode="json", exclude_unset=True),
        "warnings": said,
        "user_known": history.key is not None if asked.user_id else None,
        "experiment": running.name if running else None,
        "variant": given.name if given else None,
        "why": why,
        "withheld": withheld,
    }
    return {**reply, "stale": True} if outcome.is_stale else reply


async def variant_warnings(recommender: Recommender, base: PlacementOptions, variants: Sequence[Variant]) -> list[str]:
    """The placement's own list may need a product too, so only a variant's new lack is told."""
    newcomer, now, said = PreviewRequest(), times.now(), list[str]()
    has_items = bool((await _rank(recommender, base, newcomer, now)).rows)
    for number, variant in enumerate(variants):
        name, options = variant.name, variant.over(base)
        outcome = await _rank(recommender, options, newcomer, now)
        said += outcome.draft.question.plan.warnings
        if not (outcome.rows or variant.own_options.hidden) and (has_items or _allows_nothing(outcome.draft)):
            said.append(_emptiness(outcome.draft, f"“{name}” gives a new shopper an empty list"))
        twins = (other.name for other in variants[:number] if _are_alike(options, other.over(base)))
        said += [f"“{name}” does not differ from “{twin}”." for twin in twins]
    return list(dict.fromkeys(said))


def _own_options(moment: Moment, asked: PreviewRequest) -> PlacementOptions:
    if asked.options is not None or asked.placement is None:
        return asked.options or PlacementOptions()
    if (stored := moment.memory.placements.get(asked.placement)) is None:
        raise NotFoundError(f"placement: none is named {asked.placement!r}. Give `options` to preview a new one.")
    return PlacementOptions.parse(stored)


async def _rank(
    recommender: Recommender, options: PlacementOptions, asked: PreviewRequest, now: int, explain: bool = False
) -> _Outcome:
    # A draft counts ages back from the clock, so the way from there to `now` is taken off them.
    ahead = (now - times.now()) / times.SECOND
    ages = {name: getattr(options, name) for name in ("max_age", "exclude_shown_within")}
    shifted = {name: age - ahead for name, age in ages.items() if age is not None}
    own = ListOptions.model_construct(item_id=asked.item_id, explain=explain, **shifted).over(options)
    draft, is_stale = await recommender.draft(Request(asked.user_id, [own], Visitor(history=asked.history), at=now))
    return _Outcome(draft, rank_lists([draft])[0], is_stale)


def _are_alike(one: PlacementOptions, other: PlacementOptions) -> bool:
    """Stating a default changes nothing, except for `include_seen`, whose default depends on the strategy."""
    if one.hidden or other.hidden:
        return one.hidden == other.hidden
    return (
        one.model_dump() == other.model_dump() and "include_seen" not in one.model_fields_set ^ other.model_fields_set
    )


def _allows_nothing(draft: Draft) -> bool:
    allowed = draft.question.plan.allowed
    return allowed is not None and not allowed.any()


def _emptiness(draft: Draft, opening: str) -> str:
    options = draft.options
    if options.hidden:
        return f"{opening}: the shelf is switched off."
    if _allows_nothing(draft):
        return f"{opening}: no available product meets all of its rules."
    if (need := _NEEDS.get(options.strategy)) and not options.fallback:
        return f"{opening}: “{options.strategy}” needs {need}. A fallback would fill it."
    return f"{opening}: its rules leave no product for this shopper and page."
