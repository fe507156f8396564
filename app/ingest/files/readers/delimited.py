"""CSV and its relatives, sniffed and parsed by DuckDB."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from app.errors import InvalidError
from app.ingest.files.headers import Wanted
from app.ingest.files.options import Options
from app.ingest.files.readers.scratch import Scratch, literal

TITLE_LINES = 30
_SAMPLE_LINES = 100
MAX_LINE = 500_000
LINE_LIMITS = f"max_line_size = {5 * MAX_LINE}, buffer_size = {20 * MAX_LINE}"
_PADDING = r"^[\s\p{Z}\x{FEFF}]+|[\s\p{Z}]+$"


@dataclass(frozen=True)
class Layout:
    delimiter: str
    quote: str
    escape: str
    names: list[str]
    """A column with no name has an empty one."""
    header_line: int
    """0 without a header."""


def find_layout(scratch: Scratch, text: Path, options: Options, wanted: Wanted) -> Layout:
    """The header is the first line that names the wanted columns, or else the first line with the most names."""
    if options.delimiter and not re.fullmatch(r'\\t|[^\w"\\\r\n]{1,2}', options.delimiter):
        raise InvalidError("--delimiter: must be one or two signs other than a quote, such as ';', '::' or '\\t'.")
    lines = list(islice(_lines(text), TITLE_LINES + _SAMPLE_LINES))
    layouts: list[Layout] = []
    shapes_above: set[tuple[str, int]] = set()
    for n, line in enumerate(lines[:TITLE_LINES]):
        if not re.search(r"[^\s,;]", line):
            shapes_above.clear()
            continue
        readings = []
        for sample in lines[n:], [line]:  # A broken row misleads the sniffer, so it also sees each line alone.
            with suppress(duckdb.InvalidInputException):  # The line is the middle of a quoted cell.
                readings.append(Layout(*_sniff(scratch, sample, options), n + 1))
        for layout in readings:
            if not options.header:
                return replace(layout, names=[""] * len(layout.names), header_line=0)
            # A line below a full row of the same shape is data, even if it holds words such as "user".
            if wanted.is_header(layout.names) and (layout.delimiter, len(layout.names)) not in shapes_above:
                return layout
        shapes_above.update((layout.delimiter, len(layout.names)) for layout in readings if all(layout.names))
        layouts += readings
    if not layouts:
        raise InvalidError("is empty, or begins with a quote that does not close.")
    return max(layouts, key=lambda layout: sum(map(bool, layout.names)))


def load(
    scratch: Scratch, text: Path, layout: Layout, least_width: int, options: Options, warn: Callable[[str], object]
) -> None:
    """Fill the table `cells`, leaving out blank rows and repeats of the header. A row may end after `least_width`."""
    numbered, last_line = number_lines(text, layout.delimiter, layout.header_line)
    cells = [f"c{n}" for n in range(len(layout.names))]
    # A quoted cell that spans lines now holds the numbers that were put before those lines, so remove them.
    numbers = literal(rf"\n\d+\Q{layout.delimiter}\E")
    tidy = (
        f"CASE WHEN regexp_matches({cell}, '^[^!-~]|[^!-~]$|\\n') THEN"
        f" regexp_replace(regexp_replace({cell}, {numbers}, chr(10), 'g'), '{_PADDING}', '', 'g')"
        f" ELSE {cell} END"
        for cell in cells
    )
    scratch.run(
        f"""CREATE OR REPLACE TABLE cells AS
        SELECT line, CASE WHEN {cells[least_width - 1]} IS NULL THEN 'fewer' END AS fault,
            {", ".join(f"nullif({sql}, '') AS {cell}" for sql, cell in zip(tidy, cells, strict=True))}
        FROM read_csv(?, columns = ?, delim = ?, escape = ?, quote = ?, auto_detect = false, header = false,
            null_padding = true, nullstr = chr(1), parallel = false, store_rejects = true,
            {LINE_LIMITS})""",
        str(numbered),
        {"line": "BIGINT"} | dict.fromkeys(cells, "VARCHAR"),
        layout.delimiter,
        layout.escape,
        layout.quote,
    )
    numbered.unlink()
    _add_rejects(scratch, last_line)
    [(rows,)] = scratch.run("SELECT count(*) FROM cells")
    if options.quotes is None and rows < last_line - layout.header_line:
        _look_for_swallowed_rows(scratch, cells, layout.delimiter, warn)
    repeats = (f"{cell} = {literal(name)}" for cell, name in zip(cells, layout.names, strict=True) if name)
    scratch.run(
        f"""DELETE FROM cells WHERE ({" AND ".join(repeats) or "false"})
        OR coalesce({", ".join(cells)}) IS NULL AND fault IS DISTINCT FROM 'more'"""
    )
    expected = f" than the {len(cells)} expected; check its quotes, and the delimiter"
    scratch.run("UPDATE cells SET fault = 'has ' || fault || ' cells' || ? WHERE fault NOT NULL", expected)


def number_lines(text: Path, delimiter: str, skip: int = 0) -> tuple[Path, int]:
    """Put each line's number in a first cell, since DuckDB does not report it. A blank line is added at the end."""
    numbered, number = text.with_name("numbered.csv"), skip
    with numbered.open("w", encoding="utf-8", newline="") as out:
        for number, line in enumerate(islice(_lines(text), skip, None), skip + 1):
            out.write(f"{number}{delimiter}{line}")
        out.write(f"{number + 1}{delimiter}\n")
    text.unlink()
    return numbered, number + 1


def _sniff(scratch: Scratch, lines: list[str], options: Options) -> tuple[str, str, str, list[str]]:
    delimiter, quote = options.delimiter, "" if options.quotes is False else '"'
    sample = scratch.folder / "sample.csv"
    sample.write_text("".join(lines), encoding="utf-8")
    [(found, escape, columns)] = scratch.run(
        f"""SELECT Delimiter, Escape, Columns FROM sniff_csv(?, header = true, skip = 0, quote = '{quote}',
        comment = '', all_varchar = true, ignore_errors = true
        {f", delim = {literal(delimiter)}" if delimiter else ""})""",
        str(sample),
    )
    # DuckDB makes up a name for a column that has none.
    names = [re.sub(r"^column\d+$", "", column["name"].strip()) for column in columns]
    if len(names) == 1 and not delimiter:  # With one column the sniffer's choice is arbitrary, and ids may hold |.
        found = ","
    return found, quote, escape if quote and escape == "\\" else quote, names


def _lines(text: Path) -> Iterator[str]:
    with text.open(encoding="utf-8") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise InvalidError(f"line {number}: is over {MAX_LINE:,} characters long. Put one row on each line.")
            yield line


def _add_rejects(scratch: Scratch, last_line: int) -> None:
    rejects = r"(SELECT regexp_extract(csv_line, '\d+')::BIGINT AS line, error_type FROM reject_errors)"
    scratch.run(f"INSERT INTO cells (line, fault) SELECT DISTINCT line, 'more' FROM {rejects}")
    [(broken,)] = scratch.run(f"SELECT min(line) FROM {rejects} WHERE error_type != 'TOO MANY COLUMNS'")
    [(reached,)] = scratch.run("SELECT max(line) FROM cells")
    scratch.run("DROP TABLE reject_errors; DROP TABLE reject_scans")
    # After a broken quote there is no telling where rows begin, so this row cannot merely be skipped.
    if broken or reached != last_line:
        raise InvalidError(
            f"line {broken or reached}: has a quote that does not close at the end of its cell."
            ' Within a quoted cell, write " as "". If quotes are plain text in this file, pass --no-quotes.'
        )


def _look_for_swallowed_rows(scratch: Scratch, cells: list[str], delimiter: str, warn: Callable[[str], object]) -> None:
    """Two stray quotes make one cell of the rows between them. It then has a row's delimiters for each line break."""

    def holds_rows(cell: str) -> str:
        breaks, delimiters = (f"(len(split({cell}, {sign})) - 1)" for sign in ("chr(10)", literal(delimiter)))
        return f"(chr(10) IN {cell} AND {delimiters} = {breaks} * {len(cells) - 1})"

    [(line,)] = scratch.run(f"SELECT min(line) FROM cells WHERE {' OR '.join(map(holds_rows, cells))}")
    if line:
        problem = (
            f"line {line}: a quoted cell runs over lines that look like rows of their own."
            " Pass --no-quotes if quotes are plain text in this file, or --quotes if they enclose cells."
        )
        if delimiter not in ",;":  # Prose has commas and semicolons, so with those this also happens by chance.
            raise InvalidError(problem)
        warn(problem)
