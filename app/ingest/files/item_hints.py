"""Warnings of a catalogue's columns that seem to mean more than they were taken for."""

import re

from app.ingest.files.conditions import is_mentioned
from app.ingest.files.headers import ITEM_FIELDS
from app.ingest.files.names import listed, plain
from app.ingest.files.options import Options
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.table import Table

SOUNDS_LIKE_STOCK = re.compile(
    r"(?i)stock(?!.?code)|inventory|qty|quantity|availab|status|^(is.?)?published$|\b(is_?)?(in)?active|enabled|disabled"
    r"|visib|hidden|deleted|discontinued|draft|archived|sold.?out|blocked"
    r"|^lager|bestand|verf(ü|ue)gbar|vorrätig|^aktiv|disponib|quantit[éà]|^actif|^état$|cantidad|^activo|^attivo|voorraad|estoque"
)
# In the form that `plain` gives. They are not taken for the field, since a file may well have several.
_SOUNDS_LIKE = {
    "title": re.compile(
        "tit(el|re|ulo|olo)|nom|nombre|nome|naam|nazwa|(artikel|produkt)?bezeichnung|(artikel|produkt)name"
    ),
    "categories": re.compile("[ck]ategor(ie|ia)[ns]?|warengruppe"),
    "family": re.compile("family|itemgroupid|parent(sku|asin|product(id)?)"),
}


def point_out(scratch: Scratch, table: Table, options: Options) -> None:
    unread = table.selection.unaccounted_for()
    _point_out_stock(table, options, unread)
    _point_out_fields(table, options, unread)
    _point_out_joined_categories(scratch, table, options)


def _point_out_stock(table: Table, options: Options, unread: list[str]) -> None:
    conditions = f"{options.where or ''} {options.available_where or ''}"
    if names := [name for name in unread if SOUNDS_LIKE_STOCK.search(name) and not is_mentioned(name, conditions)]:
        table.warn(
            f"{listed(names)} may hold stock or status, but has no say in which items are listed."
            ' To give it one, pass a condition such as --available-where "stock > 0".'
        )


def _point_out_fields(table: Table, options: Options, unread: list[str]) -> None:
    for field in ITEM_FIELDS:
        is_open = field.name not in table.columns and options.columns.get(field.name) is None
        pattern = _SOUNDS_LIKE.get(field.name)
        if is_open and pattern and (names := [name for name in unread if pattern.fullmatch(plain(name))]):
            table.warn(f"{listed(names)} is not taken as the {field.name}. If it is, name it with {field.flag}.")


def _point_out_joined_categories(scratch: Scratch, table: Table, options: Options) -> None:
    categories = table.columns.get("categories")
    if categories and not options.category_separator and "categories" not in table.selection.mapped:
        lists = f"regexp_matches({categories.text}, '^[^[|][^|]*[,;][^|]*$')"
        for example, line in scratch.run(f"SELECT {categories.text}, line FROM kept WHERE {lists} LIMIT 1"):
            table.warn(
                f"{example[:80]!r} ({table.shape.unit} {line}) is taken as one category."
                " If it is several, name what parts them with --category-separator."
            )
