"""The list that a placement would give, for any user, date and unsaved edit. Nothing about it is recorded."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NotRequired, get_args

from pydantic import Field
from typing_extensions import TypedDict

from app.domain import times
from app.domain.values import Id, Strict, Time, UserId
from app.errors import NotFoundError
from app.lists import absence, warnings
from app.lists.absence import Answer, Rule
from app.lists.arrange import Arranged
from app.lists.draft import Draft
from app.lists.experiments import MOST_VARIANTS, Overlay, Variant, assign
from app.lists.options import Ids, ListOptions, PlacementOptions, Visitor
from app.lists.rank import rank_lists
from app.lists.recommender import Recommender, Request
from app.lists.reply import items_of
from app.lists.shapes import ListedItem
from app.replica.follower import Moment
from app.replica.histories import History

_NEEDS = {
    "together": "a product on the page that is bought with others, or a shopper who has chosen one",
    "again": "a user who has chosen something before this visit",
    "recent": "a shopper who has chosen something before",
}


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


class Preview(TypedDict):
    model_version: int | None
    strategy: str
    items: list[ListedItem]
    options: dict[str, Any]
    """Those that the list was made with, after any variant was laid over them."""
    warnings: list[str]
    user_known: bool | None
    experiment: str | None
    """That which is running on the placement."""
    variant: str | None
    """The one that this user gets, and the list shows."""
    why: Answer | None
    withheld: bool
    """This key may not preview this user, so the whole reply is a stranger's."""
    stale: NotRequired[bool]


class _Outcome(NamedTuple):
    draft: Draft
    arranged: Arranged
    is_stale: bool

    @property
    def rows(self) -> list[int]:
        rows: list[int] = self.arranged.places.rows.tolist()
        return rows


class Previewer:
    """For one request. `moment` has the user's history, and the items of a reply have yet to get their details."""

    def __init__(self, recommender: Recommender, moment: Moment, asked: PreviewRequest, is_withheld: bool) -> None:
        self._recommender, self._memory, self._asked = recommender, moment.memory, asked
        self._now = times.now() if asked.at is None else asked.at
        self._base, self._running = _own_options(moment, asked), moment.memory.experiments.get(asked.placement or "")
        history, self._given = moment.histories.get(asked.user_id or "", History()), None
        if self._running and asked.user_id and not asked.variant:
            self._given = assign(self._running, asked.user_id, history).variant
        self._options = overlay.over(self._base) if (overlay := asked.variant or self._given) else self._base
        self._is_withheld = is_withheld
        self._user_id = None if history.key is None else asked.user_id

    async def preview(self) -> Preview:
        strangers = await self._rank(self._options, user_id=None) if self._user_id else None
        outcome = await self._rank(self._options, self._user_id, explain=True)
        reply: Preview = {
            "items": items_of(outcome.arranged, outcome.draft),
            "strategy": outcome.arranged.strategy,
            "model_version": outcome.draft.question.user.loaded_model.version,
            "options": self._options.model_dump(mode="json", exclude_unset=True),
            "warnings": self._warnings(outcome, strangers),
            "why": await self._why(outcome),
            "user_known": self._user_id is not None if self._asked.user_id else None,
            "withheld": self._is_withheld,
            "experiment": self._running.name if self._running else None,
            "variant": self._given.name if self._given else None,
        }
        reply["warnings"] += await self._likenesses(outcome)
        return {**reply, "stale": True} if outcome.is_stale else reply

    async def _rank(self, options: PlacementOptions, user_id: str | None, explain: bool = False) -> _Outcome:
        asked = self._asked.model_copy(update={"user_id": user_id})
        return await _rank(self._recommender, options, asked, self._now, explain)

    async def _why(self, outcome: _Outcome) -> Answer | None:
        if not (item_id := self._asked.why):
            return None
        why = await absence.explain(outcome.draft, outcome.arranged, self._memory, item_id, self._now)
        # The user's variant may have other rules.
        if self._is_withheld and (self._running or why["code"] not in get_args(Rule)):
            why["text"] = absence.run_on("For a stranger", why["text"])
        return why

    def _warnings(self, outcome: _Outcome, strangers: _Outcome | None) -> list[str]:
        draft = outcome.draft
        said = [*draft.question.plan.warnings, *([] if len(draft.question.about) else warnings.idle(self._options))]
        named = dict.fromkeys(filter(None, [self._asked.item_id, *self._asked.history]))
        said += [f"No item has the id {one!r}." for one in named if one not in draft.catalogue][: warnings.MAX_WARNINGS]
        said += filter(None, [absence.stand_in(draft)])
        if not outcome.rows:
            said.append(_emptiness(draft, "The list is empty"))
        elif strangers and not strangers.rows:
            said.append(_emptiness(strangers.draft, "Unlike this one, a new shopper gets an empty list"))
        return said

    async def _likenesses(self, outcome: _Outcome) -> list[str]:
        said = []
        for other in self._asked.other_variants:
            name, options = f"“{other.name}”" if other.name else "another variant", other.over(self._base)
            if _are_alike(self._options, options):
                said.append(f"It does not differ from {name}.")
            elif outcome.rows == (await self._rank(options, self._user_id)).rows:
                said.append(f"It gives the same list as {name} here. Try another shopper or product.")
        return said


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
