"""Export and restore: a folder of gzipped JSON Lines and safetensors files, with a manifest of their checksums."""

import gzip
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pydantic import BaseModel, PositiveInt, ValidationError

from app.domain import times
from app.errors import ConflictError, DamagedError, InvalidError
from app.ingest.files.options import Reporter
from app.offline.export_layouts import LAYOUTS, NEWEST_FORMAT, Layout
from app.ranking.formats.checkpoints import read_checkpoint, write_checkpoint
from app.ranking.formats.models import read_model, write_model
from app.store import archive, rewrites
from app.store.archive import Row
from app.store.events import counts
from app.store.sql.database import Connection, Database, Transaction
from app.store.sql.head import Head, read_head
from app.store.training import blobs

MANIFEST = "manifest.json"
_LAYOUT = LAYOUTS[NEWEST_FORMAT]
_FIRST_SETTLED_FORMAT = 4
_TREND = "trend.safetensors.gz"
_PAGE_ROWS, _PAGE_BYTES = 500, 2**21


class _Versioned(BaseModel):
    format: PositiveInt


class Manifest(_Versioned):
    exported_at: str
    head: dict[str, int | bool | str | None]
    columns: dict[str, list[str]]
    rows: dict[str, int]
    sha256: dict[str, str]


def export(database: Database, folder: Path, reporter: Reporter) -> Manifest:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise ConflictError(f"{folder} is not empty. Export into a new folder.")
    with database.snapshot() as connection, reporter.progress("Exporting") as advance:
        head, now = read_head(connection), times.to_datetime(times.now()).isoformat()
        total = 1 + sum(counts.by_type(connection).values()) + counts.of_users(connection) + head.item_keys
        models = _export_blobs(connection, head, folder, reporter)
        written = dict.fromkeys(_LAYOUT.tables, 0)
        for table in written:
            with gzip.open(folder / _file_of(table), "wb", compresslevel=1) as file:
                for rows in [models] if table == "models" else _pages(connection, table):
                    file.write(_LAYOUT.encode(table, rows))
                    written[table] += len(rows)
                    advance(sum(written.values()) / total)
        advance(1)
    for path in folder.iterdir():
        _flush(path)
    checksums = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
    manifest = Manifest(
        format=NEWEST_FORMAT,
        exported_at=now,
        head={name: getattr(head, name) for name in _LAYOUT.head},
        columns={table: list(columns) for table, columns in _LAYOUT.tables.items()},
        rows=written,
        sha256=checksums,
    )
    # The manifest is written last, so that an export that was cut short has none.
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    _flush(folder / MANIFEST)
    return manifest


def restore(database: Database, folder: Path, reporter: Reporter) -> Manifest:
    """One transaction, so that a restore that is cut short leaves the database empty."""
    manifest = _verify(folder)
    layout = LAYOUTS[manifest.format]

    def fill(transaction: Transaction, advance: Callable[[float], None]) -> None:
        def add_blob(name: str) -> str:
            return archive.add_blob(transaction, name, (folder / name).read_bytes())

        archive.make_way(transaction)
        done = 0
        for table, columns in layout.tables.items():
            for rows in _stored_pages(folder, layout, table):
                if table == "models":
                    rows = [row | {"blob": add_blob(_model_file(row))} for row in rows]
                archive.add(transaction, table, columns, rows)
                done += len(rows)
                advance(done / sum(manifest.rows.values()))
        vars(transaction.head).update(manifest.head)
        transaction.head.trend_blob = add_blob(_TREND) if manifest.head["trend_blob"] else None
        if manifest.format < _FIRST_SETTLED_FORMAT:
            archive.settle_release(transaction)

    with reporter.progress("Restoring") as advance:
        database.write(fill, advance)
    return manifest


def _export_blobs(connection: Connection, head: Head, folder: Path, reporter: Reporter) -> list[Row]:
    """Write the trend and the models as files, and return the models' rows. Nothing damaged stays in `head`."""
    # What was stored before an erasure still holds that user's factors and latest choices.
    departed = np.array(rewrites.departed_users(connection)[0], np.int32)
    sound = {}
    for row in [row for rows in _pages(connection, "models") for row in rows]:
        try:
            model = read_model(blobs.load(connection, row["blob"]))
        except DamagedError as error:
            reporter.warn(f"Model {row['version']} is left out, since {error}.")
        else:
            (folder / _model_file(row)).write_bytes(write_model(model.without_users(departed)))
            sound[row["version"]] = row | {"blob": _model_file(row)}
    if head.model_version not in sound:
        head.model_version, head.pinned = max(sound, default=None), False
    if head.trend_blob:
        try:
            trend = read_checkpoint(blobs.load(connection, head.trend_blob))
            (folder / _TREND).write_bytes(write_checkpoint(trend.without_users(departed)))
            head.trend_blob = _TREND
        except DamagedError:  # Nothing is lost: the trend is rebuilt from the events.
            head.trend_blob, head.trend_position = None, 0
    return list(sound.values())


def _verify(folder: Path) -> Manifest:
    try:
        stored = (folder / MANIFEST).read_bytes()
        # The version is read first, since a newer manifest may differ in any other field.
        if (version := _Versioned.model_validate_json(stored).format) > NEWEST_FORMAT:
            raise InvalidError(
                f"{folder} is an export of format {version}, and this version of Rather reads formats up to"
                f" {NEWEST_FORMAT}. Upgrade Rather, and restore again."
            )
        manifest = Manifest.model_validate_json(stored)
    except (FileNotFoundError, ValidationError):
        raise InvalidError(f"{folder} has no readable {MANIFEST}, so it is not a finished export.") from None
    layout = LAYOUTS[version]
    if manifest.head.keys() != set(layout.head) or not manifest.sha256.keys() >= set(map(_file_of, layout.tables)):
        raise DamagedError(f"{folder / MANIFEST} has changed since the export. Copy it again.")
    for name, checksum in manifest.sha256.items():
        if not (folder / name).is_file() or _checksum(folder / name) != checksum:
            raise DamagedError(f"{folder / name} is missing or has changed since the export. Copy it again.")
    return manifest


def _pages(connection: Connection, table: str) -> Iterator[list[Row]]:
    return archive.read(connection, table, _LAYOUT.tables[table], _PAGE_ROWS)


def _stored_pages(folder: Path, layout: Layout, table: str) -> Iterator[list[Row]]:
    with gzip.open(folder / _file_of(table), "rb") as file:
        while lines := file.readlines(_PAGE_BYTES):
            yield layout.decode(table, lines)


def _file_of(table: str) -> str:
    return f"{table}.jsonl.gz"


def _model_file(row: Row) -> str:
    return f"model-{row['version']:d}.safetensors"


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())
