"""Which column holds which field."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from app.errors import InvalidError
from app.ingest.files.names import listed, plain
from app.ingest.files.vendors import COMMANDS, Export, recognise


class MissingColumnError(InvalidError):
    def __init__(self, message: str, names: Sequence[str]) -> None:
        super().__init__(message)
        self.names = names


@dataclass(frozen=True)
class Field:
    name: str
    aliases: str = ""
    flag: str | None = None
    required: bool = False
    exact: bool = False
    """Only a header that is spelt just so is this field."""

    def named_in(self, names: Sequence[str]) -> list[int]:
        """The columns with the field's own name or, failing that, with one that others use for it."""
        if self.exact:
            return [n for n, name in enumerate(names) if name == self.name]
        names = list(map(plain, names))
        own = [n for n, name in enumerate(names) if name == plain(self.name)]
        return own or [n for n, name in enumerate(names) if name in self.aliases.split()]


_USER = "user uid customerid customer clientid personid visitorid memberid membernumber reviewerid"
_ITEM = "item itemno productid product sku stockcode asin isbn movieid contentid articleid bookid trackid"

EVENT_FIELDS = (
    Field("user_id", _USER, "--user-column", required=True),
    Field("item_id", f"{_ITEM} iid", "--item-column", required=True),
    Field(
        "timestamp",
        "time date datetime ts createdat eventtime eventdate eventtimestamp invoicedate orderdate tdat",
        "--time-column",
    ),
    Field("type", "eventtype feedbacktype interactiontype event eventname action", "--type-column"),
    Field("weight", flag="--weight-column"),
    Field("event_id", flag="--event-id-column"),
    Field("attributes"),
    Field("value", flag="--value-column"),
    Field("recommendation_id", flag="--recommendation-id-column"),
    Field("order_id", flag="--order-id-column"),
    Field("currency"),
    Field("impression"),
)
ITEM_FIELDS = (
    Field("item_id", f"{_ITEM} id", "--item-column", required=True),
    Field("title", "name itemname productname movietitle booktitle", "--title-column"),
    Field("categories", "category genres genre", "--category-column"),
    # A column named `Family` is more often a wide category than a product.
    Field("family", flag="--family-column", exact=True),
    Field("available"),
    Field("blocked", exact=True),
    Field("published_at", "creationtimestamp"),
    Field("expires_at"),
    Field("attributes"),
    Field("vector"),
)
USER_FIELDS = (Field("user_id", f"{_USER} id", "--user-column", required=True), Field("attributes"))


class Place(NamedTuple):
    n: int
    """The column's index."""
    steps: Sequence[str] = ()
    """A path within its cells."""


@dataclass(frozen=True)
class Wanted:
    """The fields of one kind of file, the columns that the user chose for some of them, and its known exports."""

    fields: Sequence[Field]
    chosen: Mapping[str, str | None]
    exports: Sequence[Export] = ()

    def is_export(self, names: Sequence[str]) -> bool:
        return any(export.fits(names) for export in self.exports)

    def least_width(self, names: Sequence[str]) -> int:
        """How many cells a row must have: up to the last named column, unless an export is known to end rows sooner."""
        widens_at = "|".join(export.widens_at for export in self.exports if export.fits(names)) or "$^"
        fixed = list(takewhile(lambda name: not re.search(widens_at, name or " "), names))
        return max((n for n, name in enumerate(fixed, 1) if name), default=len(names))

    def is_header(self, names: Sequence[str]) -> bool:
        return self._has_required(names) or self.is_export(names)

    def locate(self, names: Sequence[str], supplied: Collection[str] = ()) -> dict[str, Place]:
        """The place of each field that has one, and is not `supplied` in some other way."""
        self._refuse_other_kind(names)
        located: dict[str, Place] = {}
        for field in sorted(self.fields, key=lambda field: not self.chosen.get(field.name)):
            if field.name in supplied:
                continue
            choice = self.chosen.get(field.name)
            found = [place for place in self._candidates(field, names) if choice or place not in located.values()]
            if len(found) > 1:
                cure = f"Choose one with {field.flag}" if field.flag else "Rename all but one"
                raise InvalidError(f"{listed([names[n] for n, _ in found])} could each be {field.name}. {cure}.")
            if found:
                located[field.name] = found[0]
            elif choice or field.required:
                raise self._missing(f"{choice!r} ({field.flag})" if choice else f"for {field.name}", names)
        return located

    def _has_required(self, names: Sequence[str]) -> bool:
        required = (self._candidates(field, names) for field in self.fields if field.required)
        return all(any(names[place.n] for place in places) for places in required)

    def _of_other_kind(self, names: Sequence[str]) -> Export | None:
        """The export that these columns show, if another command reads it and the user has not chosen the ids."""
        if not self.exports or any(self.chosen.get(field.name) for field in self.fields if field.required):
            return None
        kind = self.exports[0].kind
        export = recognise(names, kind)
        # Whatever else it has, a file that names users and items can be a log.
        is_own = not export or export.kind == kind or (kind == "events" and self._has_required(names))
        return None if is_own else export

    def _refuse_other_kind(self, names: Sequence[str]) -> None:
        if (export := self._of_other_kind(names)) and export.is_distinctive:
            flags = " and ".join(field.flag for field in self.fields if field.required and field.flag)
            raise InvalidError(
                f"looks like {export.name}, which `{COMMANDS[export.kind]}` reads. Nothing was stored."
                f" To take {self.exports[0].kind} from it all the same, pass {flags}."
            )

    def _candidates(self, field: Field, names: Sequence[str]) -> list[Place]:
        choice = self.chosen.get(field.name)
        if choice is None:
            return list(map(Place, field.named_in(names)))
        if not choice:
            return []
        if choice.isdecimal():
            return [Place(n) for n in range(len(names)) if n + 1 == int(choice)]
        root, *steps = choice.split(".")
        return list(map(Place, _named(choice, names))) or [Place(n, steps) for n in _named(root, names) if root]

    def chosen_name(self, field_name: str, names: Sequence[str]) -> str | None:
        """The name of the column that the user chose for this field, if it is one whole column."""
        places = self._candidates(Field(field_name), names) if self.chosen.get(field_name) else []
        return names[places[0].n] if len(places) == 1 and not places[0].steps else None

    def _missing(self, what: str, names: Sequence[str]) -> InvalidError:
        flags = ", ".join(field.flag for field in self.fields if field.flag)
        delimiter = " If that is several columns, pass --delimiter." if len(names) == 1 else ""
        other = self._of_other_kind(names)
        command = f" If it is {other.name}, use `{COMMANDS[other.kind]}`." if other else ""
        return MissingColumnError(
            f"found no column {what} among {listed(names)}.{delimiter} Say which is which, by name, by a path such as"
            f" properties.sku or by position from 1, with {flags}; add --no-header if the first line is data."
            + command,
            names,
        )


def _named(name: str, names: Sequence[str]) -> list[int]:
    return [names.index(name)] if name in names else Field(name).named_in(names)
