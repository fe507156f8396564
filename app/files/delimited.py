"""CSV and its relatives, sniffed and parsed by DuckDB."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from app.errors import InvalidError
from app.files.headers import Wanted
from app.files.options import Options
from app.files.scratch import MAX_ROW_BYTES, Scratch, literal

_TITLE_LINES = 30
_SAMPLE_LINES = 100
_PADDING = r"^[\s\p{Z}\x{FEFF}]+|[\s\p{Z}]+$"


@dataclass(frozen=True)
class Layout:
    delimiter: str
    escape: str
    names: list[str]
    """Empty where a column has none."""
    header_line: int
    """0 without a header."""


def find_layout(scratch: Scratch, text: Path, options: Options, wanted: Wanted) -> Layout:
    """The header is the first line that names the wanted columns, or else the first of the widest."""
    with text.open(encoding="utf-8") as file:
        lines = list(islice(file, _TITLE_LINES + _SAMPLE_LINES))
    layouts = []
    for n, line in enumerate(lines[:_TITLE_LINES]):
        if line.strip():
            delimiter, escape, names = _sniff(scratch, lines[n:], options.delimiter)
            if not options.header:
                return Layout(delimiter, escape, [""] * len(names), 0)
            layouts.append(Layout(delimiter, escape, names, n + 1))
            if wanted.is_header(names):
                return layouts[-1]
    if not layouts:
        raise InvalidError("is empty.")
    return max(layouts, key=lambda layout: sum(map(bool, layout.names)))


def load(scratch: Scratch, text: Path, layout: Layout) -> None:
    """Fill the table `cells`, leaving out blank rows and repeats of the header."""
    numbered, last_line = _number_lines(text, layout)
    cells = [f"c{n}" for n in range(len(layout.names))]
    named = [cell for cell, name in zip(cells, layout.names, strict=True) if name] or cells
    # A quoted cell that spans lines has taken in their numbers.
    numbers = literal(rf"\n\d+\Q{layout.delimiter}\E")
    tidy = (
        f"CASE WHEN regexp_matches({cell}, '^[^!-~]|[^!-~]$|\\n') THEN"
        f" regexp_replace(regexp_replace({cell}, {numbers}, chr(10), 'g'), '{_PADDING}', '', 'g')"
        f" ELSE {cell} END"
        for cell in cells
    )
    scratch.run(
        f"""CREATE OR REPLACE TABLE cells AS
        SELECT line, CASE WHEN {named[-1]} IS NULL THEN 'fewer' END AS fault,
            {", ".join(f"nullif({sql}, '') AS {cell}" for sql, cell in zip(tidy, cells, strict=True))}
        FROM read_csv(?, columns = ?, delim = ?, escape = ?, quote = '"', auto_detect = false, header = false,
            null_padding = true, nullstr = chr(1), parallel = false, store_rejects = true,
            max_line_size = {MAX_ROW_BYTES}, buffer_size = {4 * MAX_ROW_BYTES})""",
        str(numbered),
        {"line": "BIGINT"} | dict.fromkeys(cells, "VARCHAR"),
        layout.delimiter,
        layout.escape,
    )
    numbered.unlink()
    _add_rejects(scratch, last_line)
    repeats = (f"{cell} = {literal(name)}" for cell, name in zip(cells, layout.names, strict=True) if name)
    scratch.run(
        f"""DELETE FROM cells WHERE ({" AND ".join(repeats) or "false"})
        OR coalesce({", ".join(cells)}) IS NULL AND fault IS DISTINCT FROM 'more'"""
    )
    expected = f" than the {len(cells)} expected; check its quotes, and the delimiter"
    scratch.run("UPDATE cells SET fault = 'has ' || fault || ' cells' || ? WHERE fault NOT NULL", expected)


def _sniff(scratch: Scratch, lines: list[str], delimiter: str | None) -> tuple[str, str, list[str]]:
    sample = scratch.folder / "sample.csv"
    sample.write_text("".join(lines), encoding="utf-8")
    [(delimiter, escape, columns)] = scratch.run(
        f"""SELECT Delimiter, Escape, Columns FROM sniff_csv(?, header = true, skip = 0, quote = '"',
        comment = '', all_varchar = true, ignore_errors = true
        {f", delim = {literal(delimiter)}" if delimiter else ""})""",
        str(sample),
    )
    # DuckDB makes up a name for a column that has none.
    names = [re.sub(r"^column\d+$", "", column["name"].strip()) for column in columns]
    return str(delimiter), escape if escape == "\\" else '"', names


def _number_lines(text: Path, layout: Layout) -> tuple[Path, int]:
    """DuckDB does not say which line a row came from, so each line is given its number as a first cell."""
    numbered, number = text.with_name("numbered.csv"), layout.header_line
    with text.open(encoding="utf-8") as lines, numbered.open("w", encoding="utf-8", newline="") as out:
        for number, line in enumerate(islice(lines, layout.header_line, None), layout.header_line + 1):
            out.write(f"{number}{layout.delimiter}{line}")
        out.write(f"{number + 1}{layout.delimiter}\n")
    return numbered, number + 1


def _add_rejects(scratch: Scratch, last_line: int) -> None:
    rejects = r"(SELECT regexp_extract(csv_line, '\d+')::BIGINT AS line, error_type FROM reject_errors)"
    scratch.run(f"INSERT INTO cells (line, fault) SELECT DISTINCT line, 'more' FROM {rejects}")
    [(broken,)] = scratch.run(f"SELECT min(line) FROM {rejects} WHERE error_type != 'TOO MANY COLUMNS'")
    [(reached,)] = scratch.run("SELECT max(line) FROM cells")
    scratch.run("DROP TABLE reject_errors; DROP TABLE reject_scans")
    # After a broken quote there is no telling where rows begin, so this row cannot merely be skipped.
    if broken or reached != last_line:
        raise InvalidError(
            f"line {broken or reached}: has a quote that does not close at the end of its cell, or is over"
            f' {MAX_ROW_BYTES >> 20} MiB long. Within a quoted cell, write " as "".'
        )
