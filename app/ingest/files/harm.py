"""Whether a file would harm most of the catalogue, as a broken export does and a night's changes do not."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NoReturn

from pydantic_core import to_json

from app.domain import times
from app.domain.items import Listing
from app.domain.products import FAMILY, family_of
from app.errors import InvalidError
from app.ingest.files.names import listed
from app.ingest.files.readers.scratch import Scratch, json_rows
from app.ingest.files.retirement import Retirement
from app.ingest.files.sync import Edit
from app.ingest.files.table import Table

SOUNDS_LIKE_STOCK = re.compile(
    r"(?i)stock(?!.?code)|inventory|qty|quantity|availab|status|^(is.?)?published$|\b(is_?)?(in)?active|enabled|disabled"
    r"|visib|hidden|deleted|discontinued|draft|archived|sold.?out"
)
# So few items can be changed on purpose, even if they are most of a catalogue.
_FEW = 20
_EXAMPLES = 3


class Harm:
    def __init__(self, scratch: Scratch, table: Table, replaces: bool) -> None:
        self._scratch, self._table, self._replaces = scratch, table, replaces
        # Items known only from events are in lists until there is a catalogue, and matter only then.
        [(has_catalogue,)] = scratch.run(
            "SELECT (SELECT count(*) FROM stored WHERE catalogued) * 2 >= count(DISTINCT id) FROM ids"
        )
        self._in_lists = f"stored WHERE is_listed AND NOT is_parent AND (catalogued OR NOT {has_catalogue})"
        [(self._listed, self._described)] = scratch.run(
            f"SELECT count(*), count(*) FILTER (is_described) FROM {self._in_lists}"
        )
        self._cleared: Counter[str] = Counter()
        self._joined: Counter[str] = Counter()
        self._brought_back = 0

    def refuse(self, edits: Iterable[Edit], retirement: Retirement) -> None:
        if not self._listed:
            return
        count, examples = self._tally(edits)
        table, most = self._table, f"more than half of the {self._listed:,} that are in lists"
        if self._is_most(count) and (self._replaces or count > _FEW):
            _refuse(f"would take out {count:,} items, such as {listed(examples)}, which is {most}")
        for name, count in self._cleared.most_common(1):
            if self._is_most(count) and (self._replaces or count > _FEW):
                _refuse(f"would clear {name[:80]!r} in {count:,} items, which is {most}")
        for name, count in self._joined.most_common(1):
            if self._is_most(count) and count > _FEW:
                _refuse(f"would make one product, {name!r}, of {count:,} items, which is {most}")
        has_only_ids = len(table.columns) == 1 and not table.selection.attributes()
        if self._replaces and has_only_ids and self._is_most(self._described):
            _refuse("has nothing but ids, unlike the catalogue that it is to replace")
        available = table.columns.get("available")
        if self._brought_back and available and not table.paths.has_values(available, "kept"):
            _refuse(f"is blank throughout for 'available', and would bring back {self._brought_back:,} items")
        if retirement.size and table.shape.may_be_cut:
            raise InvalidError(
                f"has no line end after its last row, so it may be cut off, and would retire {retirement.describe()}."
                " Nothing was stored. If the file is whole, end it with a line break, or add --force."
            )

    def _is_most(self, count: int) -> bool:
        return bool(2 * count > self._listed)

    def _tally(self, edits: Iterable[Edit]) -> tuple[int, list[str]]:
        """How many items would leave the lists, by themselves or with their parent, and the first of them."""
        path, now = self._scratch.folder / "leaving.jsonl", times.now()
        withheld = set(self._table.selection.withheld())
        with path.open("wb") as out:
            for stored, patch, _ in edits:
                # A new row may be the parent of stored variants.
                before = stored or Listing()
                after = patch.merged_into(before)
                self._brought_back += after.available and not before.available
                if not _is_listed(after, now):
                    out.write(to_json([patch.item_id]) + b"\n")
                elif stored:
                    self._cleared.update(_essentials(before) - _essentials(after) - withheld)
                    if (family := family_of(after.attributes)) and family != family_of(before.attributes):
                        self._joined[family] += 1
        leaving = f"(SELECT json[1] FROM {json_rows(path)} UNION FROM lacking)"
        [(count, examples)] = self._scratch.run(
            f"SELECT count(*), min(id, {_EXAMPLES}) FROM {self._in_lists} AND (id IN {leaving} OR family IN {leaving})"
        )
        return count, examples


def _is_listed(listing: Listing, now: int) -> bool:
    has_expired = listing.expires_at is not None and listing.expires_at <= now
    return listing.available and not listing.blocked and (listing.published_at or 0) <= now and not has_expired


def _essentials(listing: Listing) -> set[str]:
    """What shelves show or filter by, and no shop gives up overnight as it may a sale price."""
    names = {name for name in listing.attributes if name in (FAMILY, "price") or SOUNDS_LIKE_STOCK.search(name)}
    return names | {field for field in ("title", "categories") if getattr(listing, field)}


def _refuse(harm: str) -> NoReturn:
    raise InvalidError(f"{harm}. Nothing was stored. If the file is right, add --force.")
