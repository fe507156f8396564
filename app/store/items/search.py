"""Pages of the items whose id or title holds every word that someone typed."""

from typing import Any, Literal

from sqlalchemy import BigInteger, ColumnElement, Connection, Text, case, func, literal, select, tuple_

from app.domain.folding import fold
from app.store.items import catalogue, families
from app.store.items.catalogue import StoredItem
from app.store.sql import pages
from app.store.sql.tables import items

Order = Literal["oldest", "match"]


def read_page(
    connection: Connection,
    text: str,
    family: str | None,
    blocked: bool | None,
    order: Order,
    after: tuple[int, ...] | None,
    limit: int,
) -> tuple[list[StoredItem], tuple[int, ...] | None]:
    """One page and, if another follows, the sort key to pass as its `after`."""
    key = sort_key(text, order)
    holds_words = (items.c.search_text.contains(word, autoescape=True) for word in set(fold(text).split()))
    query = select(items.c.id, items.c.catalogued, *key).where(*holds_words).order_by(*key)
    if family is not None:
        query = query.where(items.c.family == family, families.IS_VARIANT)
    if blocked is not None:
        query = query.where(items.c.blocked == blocked)
    if after:
        query = query.where(tuple_(*key) > tuple_(*(literal(part, BigInteger) for part in after)))
    rows, has_more = pages.read(connection, query, limit, catalogue.LARGE_COLUMNS)
    # A view of a product's page gives its family's name a row, which has no title of its own.
    found = {item.id: item for item in families.describe(connection, [row.id for row in rows if not row.catalogued])}
    found |= {item.id: item for item in catalogue.read(connection, [row.id for row in rows if row.id not in found])}
    return [found[row.id] for row in rows], tuple(rows[-1][2:]) if has_more else None


def sort_key(text: str, order: Order) -> tuple[ColumnElement[Any], ...]:
    """By `match`: the exact id, the exact title, titles that start with the words, titles that hold them whole.

    Among equals the shorter title wins, so "Up (2009)" comes before "Up in the Air (2009)".
    """
    if order == "oldest":
        return (items.c.key,)
    phrase = " ".join(fold(text).split())
    # `search_text` is the id, a space and the title, folded.
    title = func.substr(items.c.search_text, func.length(items.c.id) + 2, type_=Text)
    closeness = case(
        (items.c.id == text.strip(), 0),
        (title == phrase, 1),
        (title.startswith(f"{phrase} ", autoescape=True), 2),
        ((" " + title + " ").contains(f" {phrase} ", autoescape=True), 3),
        else_=4,
    )
    return closeness, func.length(title), items.c.key
