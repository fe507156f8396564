"""The list that a placement would give, for any user, date and unsaved edit. Nothing about it is recorded."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.domain import times
from app.domain.events import fingerprint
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
from app.lists.shapes import ListedItem, UnscoredItem
from app.replica.follower import Moment
from app.replica.histories import History

_NEEDS = {
    "together": "a product on the page that is bought with others, or a shopper who has chosen one",
    "again": "a shopper who has chosen something before",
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
    items: Sequence[ListedItem | UnscoredItem | None]
    """For a shopper, only the admin key gets scores. A place that is withheld is null."""
    options: dict[str, Any]
    """Those that the list was made with, after any variant was laid over them."""
    warnings: list[str]
    user_known: bool | None
    experiment: str | None
    """That which is running on the placement."""
    variant: str | None
    """The one that this user gets, and the list shows."""
    why: Answer | None
    withheld: str | None
    """Why `items` lacks some or all of a user's list, which it never does for the admin key."""
    looks_left: NotRequired[int]
    """Of the merchandiser's allowance for this user, if the list was charged to it."""
    stale: NotRequired[bool]


class Outcome(NamedTuple):
    draft: Draft
    arranged: Arranged
    is_stale: bool

    @property
    def rows(self) -> list[int]:
        rows: list[int] = self.arranged.places.rows.tolist()
        return rows


class Previewer:
    """For one request. `moment` has the user's history, and the items of a reply have yet to get their details."""

    def __init__(self, recommender: Recommender, moment: Moment, asked: PreviewRequest) -> None:
        self._recommender, self._memory, self.asked = recommender, moment.memory, asked
        self._now = times.now() if asked.at is None else asked.at
        self._base, self._running = _own_options(moment, asked), moment.memory.experiments.get(asked.placement or "")
        history, self._given = moment.histories.get(asked.user_id or "", History()), None
        if self._running and asked.user_id and not asked.variant:
            self._given = assign(self._running, asked.user_id, history).variant
        self.options = overlay.over(self._base) if (overlay := asked.variant or self._given) else self._base
        self.known_user = None if history.key is None else asked.user_id
        self.catalogue = moment.memory.catalogue
        self.has_page = asked.item_id is not None or bool(len(self.catalogue.mentions(asked.history)))

    def question(self) -> str:
        """A digest of all that a merchandiser can vary from one preview for this user to the next."""
        asked = self.asked.model_dump_json(exclude={"user_id", "placement", "options"})
        options = self._base.model_dump_json(), self.options.model_dump_json(exclude_unset=True)
        is_blocked, *_ = self.catalogue.bars(self._now)
        return str(fingerprint(asked, *options, np.flatnonzero(is_blocked).tolist()))

    async def preview(self) -> Preview:
        strangers = await self.rank(self.options, user_id=None) if self.known_user else None
        return await self.describe(await self.rank(self.options, self.known_user, explain=True), strangers)

    async def rank(self, options: PlacementOptions, user_id: str | None, explain: bool = False) -> Outcome:
        asked = self.asked.model_copy(update={"user_id": user_id})
        return await _rank(self._recommender, options, asked, self._now, explain)

    async def describe(
        self, outcome: Outcome, strangers: Outcome | None, may_rank: Callable[[PlacementOptions], bool] = lambda _: True
    ) -> Preview:
        """Straight after ranking. `may_rank` chooses the other variants whose lists are compared with this one."""
        items, said = items_of(outcome.arranged, outcome.draft), self.rule_warnings(outcome.draft)
        said += filter(None, [absence.stand_in(outcome.draft)])
        why = await self.why(outcome)
        if not outcome.rows:
            said.append(_emptiness(outcome.draft, "The list is empty"))
        elif strangers and not strangers.rows:
            said.append(_emptiness(strangers.draft, "Unlike this one, a new shopper gets an empty list"))
        for name, options in self._others():
            is_comparable = may_rank(options) and not _are_alike(self.options, options)
            if is_comparable and outcome.rows == (await self.rank(options, self.known_user)).rows:
                said.append(f"It gives the same list as {name} here. Try another shopper or product.")
        return self.reply(outcome, items, why, said)

    async def why(self, outcome: Outcome) -> Answer | None:
        if not (item_id := self.asked.why):
            return None
        return await absence.explain(outcome.draft, outcome.arranged, self._memory, item_id, self._now)

    def rule_warnings(self, draft: Draft) -> list[str]:
        """Those that hold whatever the list turns out to be."""
        said = [*draft.question.plan.warnings, *([] if len(draft.question.about) else warnings.idle(self.options))]
        if (item_id := self.asked.item_id) and item_id not in draft.catalogue:
            said.append(f"No item has the id {item_id!r}.")
        twins = (name for name, options in self._others() if _are_alike(self.options, options))
        return said + [f"It does not differ from {name}." for name in twins]

    def reply(self, outcome: Outcome, items: list[ListedItem], why: Answer | None, said: list[str]) -> Preview:
        reply: Preview = {
            "items": items,
            "strategy": outcome.arranged.strategy,
            "model_version": outcome.draft.question.user.loaded_model.version,
            "options": self.options.model_dump(mode="json", exclude_unset=True),
            "warnings": said,
            "user_known": self.known_user is not None if self.asked.user_id else None,
            "experiment": self._running.name if self._running else None,
            "variant": self._given.name if self._given else None,
            "why": why,
            "withheld": None,
        }
        return {**reply, "stale": True} if outcome.is_stale else reply

    def _others(self) -> list[tuple[str, PlacementOptions]]:
        others = self.asked.other_variants
        return [(f"“{other.name}”" if other.name else "another variant", other.over(self._base)) for other in others]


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
) -> Outcome:
    # A draft counts ages back from the clock, so the way from there to `now` is taken off them.
    ahead = (now - times.now()) / times.SECOND
    ages = {name: getattr(options, name) for name in ("max_age", "exclude_shown_within")}
    shifted = {name: age - ahead for name, age in ages.items() if age is not None}
    own = ListOptions.model_construct(item_id=asked.item_id, explain=explain, **shifted).over(options)
    draft, is_stale = await recommender.draft(Request(asked.user_id, [own], Visitor(history=asked.history), at=now))
    return Outcome(draft, rank_lists([draft])[0], is_stale)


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
