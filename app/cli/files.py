"""Commands that bring files in and out."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option, Typer

from app.cli.terminal import migrated_database, progress_bar, stderr
from app.domain.addresses import is_address, lacks_scheme, parse_address
from app.domain.events import Entry
from app.domain.vocabulary import Vocabulary
from app.errors import InvalidError
from app.ingest.files.options import Options, Reporter
from app.settings import Settings
from app.store.sql.leases import IMPORT, Lease

if TYPE_CHECKING:
    from app.ingest.files.events import EventImport
    from app.ingest.files.items import ItemImport
    from app.ingest.files.patches import PatchImport

commands = Typer()

_FORMATS = "CSV, TSV, JSON Lines, JSON, Parquet, xlsx or an XML feed, plain or in an archive."

Column = Annotated[
    str | None, Option(metavar="COLUMN", help="A name, a path such as items.sku, a position from 1, or '' for none.")
]
TimeFormat = Annotated[str | None, Option(help="How times are written, such as '%d/%m/%Y %H:%M'.")]
Timezone = Annotated[str, Option(help="The zone of times that have no offset, such as Europe/Berlin.")]
Delimiter = Annotated[str | None, Option(help="What stands between cells, such as '::' or '\\t'.")]
Encoding = Annotated[str, Option(help="The encoding of a text file, such as cp1252.")]
Sheet = Annotated[str | None, Option(help="The sheet to read, in a workbook that has several.")]
Quotes = Annotated[bool | None, Option("--quotes/--no-quotes", help="Whether quotes enclose cells, or are plain text.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, for numbers such as 1,200.")]
NoHeader = Annotated[bool, Option("--no-header", help="The first line is data.")]
Where = Annotated[str | None, Option(help="Keep the rows that meet an SQL condition: 'rating >= 4'.")]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="List bad rows and go on without them.")]
KeepColumn = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Store this column of a shop's export too. It can be repeated.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show how the file is understood, and store nothing.")]


@commands.command("import")
def import_events(
    files: Annotated[list[Path], Argument(metavar="FILE...", help=_FORMATS)],
    user_column: Column = None,
    item_column: Column = None,
    time_column: Column = None,
    type_column: Column = None,
    weight_column: Column = None,
    event_id_column: Column = None,
    value_column: Column = None,
    recommendation_id_column: Column = None,
    order_id_column: Column = None,
    type_: Annotated[str | None, Option("--type", metavar="NAME", help="The type of every event.")] = None,
    time_format: TimeFormat = None,
    timezone: Timezone = "UTC",
    delimiter: Delimiter = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    no_header: NoHeader = False,
    quotes: Quotes = None,
    decimal: Decimal = None,
    where: Where = None,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
) -> None:
    """Add the events in files. Importing the same rows again counts nothing twice."""
    from app.ingest.files.events import EventImport
    from app.ingest.files.readers.scratch import open_scratch

    columns = {
        "user_id": user_column,
        "item_id": item_column,
        "timestamp": time_column,
        "type": type_column,
        "weight": weight_column,
        "event_id": event_id_column,
        "value": value_column,
        "recommendation_id": recommendation_id_column,
        "order_id": order_id_column,
    }
    if type_ is not None and (type_column or not type_):
        raise BadParameter("takes a name, and cannot go with --type-column.", param_hint="--type")
    options = Options(columns, not no_header, delimiter, encoding, sheet, time_format, timezone, where, skip_bad_rows)
    settings = Settings.from_environment()
    options = replace(options, quotes=quotes, decimal=decimal, type=type_)
    options = replace(options, vocabulary=settings.vocabulary, traits=settings.segment_traits)
    options = replace(options, catalogued_among=None if dry_run else _catalogued_among)
    with open_scratch() as scratch:
        _finish(EventImport(scratch, files, options, _reporter(dry_run)), "events", dry_run)


@commands.command()
def import_items(
    source: Annotated[str, Argument(metavar="FILE|URL", help=f"{_FORMATS} An address implies --replace.")],
    vectors: Annotated[Path | None, Option(metavar="FILE.npy", help="A vector for each row.")] = None,
    item_column: Column = None,
    title_column: Column = None,
    category_column: Column = None,
    family_column: Column = None,
    keep_column: KeepColumn = None,
    category_separator: Annotated[str | None, Option(help="What stands between categories, if not '|'.")] = None,
    available_where: Annotated[str | None, Option(help="An SQL condition for being available: 'stock > 0'.")] = None,
    whole: Annotated[bool, Option("--replace", help="The file is the whole catalogue: retire what it lacks.")] = False,
    force: Annotated[bool, Option("--force", help="Store a file that takes most items out of lists.")] = False,
    time_format: TimeFormat = None,
    timezone: Timezone = "UTC",
    delimiter: Delimiter = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    no_header: NoHeader = False,
    quotes: Quotes = None,
    decimal: Decimal = None,
    where: Where = None,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
) -> None:
    """Merge the items in a file into the catalogue, or sync it from an address. Other columns become attributes."""
    columns = {"item_id": item_column, "title": title_column, "categories": category_column, "family": family_column}
    options = Options(columns, not no_header, delimiter, encoding, sheet, time_format, timezone, where, skip_bad_rows)
    options = replace(options, quotes=quotes, decimal=decimal, category_separator=category_separator)
    options = replace(options, available_where=available_where, replace=whole, force=force)
    options = replace(options, kept_columns=keep_column or ())
    with _checked_items(source, vectors, options, _reporter(dry_run)) as checked:
        if dry_run and (whole or is_address(source)):
            with migrated_database(Settings.from_environment()) as database:
                print(f"  to be retired: {checked.compare(database).describe()}")
        _finish(checked, "items", dry_run)


@commands.command()
def import_users(
    file: Annotated[Path, Argument(metavar="FILE", help=_FORMATS)],
    user_column: Column = None,
    keep_column: KeepColumn = None,
    delimiter: Delimiter = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    no_header: NoHeader = False,
    quotes: Quotes = None,
    decimal: Decimal = None,
    where: Where = None,
    skip_bad_rows: SkipBadRows = False,
    dry_run: DryRun = False,
) -> None:
    """Merge the attributes in a file into users'. Every column but the user's id is an attribute."""
    from app.ingest.files.readers.scratch import open_scratch
    from app.ingest.files.users import UserImport

    columns = {"user_id": user_column}
    options = Options(columns, not no_header, delimiter, encoding, sheet, where=where, skip_bad_rows=skip_bad_rows)
    options = replace(options, quotes=quotes, decimal=decimal, kept_columns=keep_column or ())
    with open_scratch() as scratch:
        _finish(UserImport(scratch, file, options, _reporter(dry_run)), "users", dry_run)


@commands.command()
def export(folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Write out everything that is stored, as of one moment. The service can keep running."""
    from app.offline import archive

    with migrated_database(Settings.from_environment()) as database:
        print(f"Exported {_contents(archive.export(database, folder, _reporter()).rows)}.")


@commands.command()
def restore(folder: Annotated[Path, Argument(metavar="DIR", help="What `rather export` wrote.")]) -> None:
    """Fill an empty database, of either kind, from an export."""
    from app.offline import archive

    with migrated_database(Settings.from_environment()) as database:
        print(f"Restored {_contents(archive.restore(database, folder, _reporter()).rows)}.")


def read_events(file: Path) -> list[Entry]:
    """A file's events as `rather import` with no flags understands them."""
    from app.ingest.files.events import EventImport
    from app.ingest.files.readers.scratch import open_scratch

    options = Options(vocabulary=_vocabulary())
    with open_scratch() as scratch:
        return [entry for page in EventImport(scratch, [file], options, _reporter()).entries() for entry in page]


@contextmanager
def _checked_items(source: str, vectors: Path | None, options: Options, reporter: Reporter) -> Iterator["ItemImport"]:
    from app.ingest.files.items import ItemImport
    from app.ingest.files.readers.scratch import open_scratch

    if not is_address(source):
        if lacks_scheme(source) and not Path(source).exists():
            raise InvalidError("There is no such file. An address begins with https://.")
        with open_scratch() as scratch:
            yield ItemImport(scratch, Path(source), vectors, options, reporter)
        return
    from app.ingest.pull.source import pulled

    try:
        address = parse_address(source)
    except ValueError as error:
        raise BadParameter(str(error), param_hint="URL") from None
    with pulled(address, options, reporter, time.sleep, vectors) as checked:
        yield checked


def _catalogued_among(item_ids: Collection[str]) -> set[str]:
    from app.store.items import catalogue

    with migrated_database(Settings.from_environment()) as database:
        return database.read(catalogue.catalogued_among, item_ids)


def _vocabulary() -> Vocabulary:
    return Settings.from_environment().vocabulary


def _contents(rows: dict[str, int]) -> str:
    return ", ".join(f"{rows[table]:,} {table}" for table in ("events", "users", "items", "models", "runs"))


def _reporter(dry_run: bool = False) -> Reporter:
    return Reporter(print if dry_run else stderr.print, lambda text: stderr.print(f"Warning: {text}"), progress_bar)


def _finish(checked: "EventImport | PatchImport[Any]", what: str, dry_run: bool) -> None:
    skipped = f" Bad rows skipped: {checked.skipped:,}." if checked.skipped else ""
    if dry_run:
        print(checked.summary(), *checked.examples, sep="\n  ")
        print(f"This was a dry run, so nothing was stored.{skipped}")
        return
    stderr.print(checked.summary())
    settings = Settings.from_environment()
    with migrated_database(settings) as database, Lease(database, IMPORT, settings.lease_seconds).kept():
        new = checked.store(database)
    counts = f"{new:,} new, {max(checked.size - new - checked.erased, 0):,} known already"
    counts += f", {checked.erased:,} dropped since their users were erased" if checked.erased else ""
    print(f"Imported {checked.size:,} {what}: {counts}.{checked.outcome}{skipped}")
