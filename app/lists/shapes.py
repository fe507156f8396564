"""What lists and margins look like to a caller."""

from typing import Any, NotRequired

from typing_extensions import TypedDict


class Reason(TypedDict):
    item_id: str
    contribution: float


class Cause(TypedDict):
    """What most lifts an item above a typical eligible one. New kinds may appear."""

    kind: str
    text: str
    item_ids: NotRequired[list[str]]


class ListedItem(TypedDict):
    item_id: str
    family: NotRequired[str]
    score: float
    reason: NotRequired[Cause]
    title: NotRequired[str | None]
    categories: NotRequired[list[str]]
    attributes: NotRequired[dict[str, Any]]
    parts: NotRequired[dict[str, float]]
    because: NotRequired[list[Reason]]
    lowered_by: NotRequired[list[str]]
    source: NotRequired[str]


class Listed(TypedDict):
    model_version: int | None
    strategy: str
    items: list[ListedItem]
    stale: NotRequired[bool]


class ItemList(Listed):
    """Best first. Scores compare only within one reply."""

    recommendation_id: str
    """Send it with the event of a click on this list."""
    experiment: NotRequired[str]
    variant: NotRequired[str]
    warnings: NotRequired[list[str]]


class Recommendations(ItemList):
    user_id: str | None
    unknown_items: NotRequired[list[str]]


class SimilarItems(ItemList):
    item_id: str


class Page(TypedDict):
    lists: list[Recommendations]


class ScoredItem(TypedDict):
    item_id: str
    score: float
    seen: bool
    eligible: NotRequired[bool]
    pinned_at: NotRequired[int]


class Margin(TypedDict):
    """The difference of two scores, the parts that sum to it, and its sigmoid."""

    user_id: str
    model_version: int | None
    margin: float
    probability: float
    positive: ScoredItem
    negative: ScoredItem
    parts: dict[str, float]
    stale: NotRequired[bool]


class Margins(TypedDict):
    """Smallest margin first. The AUC is in-sample, and null when no triple can be drawn."""

    margins: list[Margin]
    auc: float | None
    stale: NotRequired[bool]
