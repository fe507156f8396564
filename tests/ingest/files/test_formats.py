import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from datetime import datetime
from functools import reduce

import duckdb
import openpyxl
import pytest

LONG = "8078873160882064481"
HEADER = ["user_id", "item_id", "timestamp"]
EVENTS = [("007", "é, b", "2024-03-01 10:00:00"), (LONG, "NA", "2024-03-02 11:30:00")]
CLEAN = f'user_id,item_id,timestamp\n007,"é, b",2024-03-01 10:00:00\n{LONG},NA,2024-03-02 11:30:00\n'
SEMICOLONS = "".join(";".join(row) + "\n" for row in [HEADER, *EVENTS])
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in EVENTS]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
HALVES = [f"{CLEAN.splitlines()[0]}\n{row}" for row in CLEAN.splitlines()[1:]]


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def tarred(name, text):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(text.encode())
        archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


SPELLINGS = {
    "clean.csv": CLEAN,
    "semicolons.csv": SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "padded.csv": SEMICOLONS.replace(";", " \xa0;  "),
    "mark.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "mixed-ends.csv": CLEAN.replace("\n", "\r", 1),
    "unended.csv": CLEAN.rstrip(),
    "blank-rows.csv": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title.csv": "Clicks, March 2024\n\n" + SEMICOLONS,
    "quoted-title.csv": '"Clicks\nin March"\n\n' + CLEAN,
    "excel-hint.csv": "sep=;\n" + SEMICOLONS,
    "joined.csv": CLEAN.replace(LONG, f"user_id,item_id,timestamp\n{LONG}"),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "words.csv": CLEAN.replace("user_id,item_id", "User ID,Item-Id"),
    "pattern[1]*.CSV.GZ": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\n"),
    "lines.ndjson.gz": gzip.compress(JSON_LINES.replace(f'"{LONG}"', LONG).encode()),
    "lines.json": JSON_LINES,
    "array.json": json.dumps(RECORDS, indent=2),
    "total.csv": CLEAN + "Total:,2\n",
    "unpacked-by-a-browser.csv.gz": CLEAN,
    "1709294400.5f3a.gz": gzip.compress(JSON_LINES.encode()),
    "array.jsonl": json.dumps(RECORDS),
    "array": json.dumps(RECORDS, indent=2),
    "log.csv.bz2": bz2.compress(CLEAN.encode()),
    "log.xz": lzma.compress(CLEAN.encode()),
    "log.tgz": tarred("../log.csv", CLEAN),
    "one.zip": zipped({"export/": "", "export/log.csv": CLEAN, "__MACOSX/export/._log.csv": "\0"}),
    "parts.zip": zipped({f"export_{n}.csv": "\ufeff" + half for n, half in enumerate(HALVES)}),
    "days.zip": zipped({f"{n}.gz": gzip.compress(line.encode()) for n, line in enumerate(JSON_LINES.splitlines())}),
}


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_file_gives_the_same_events(cli, file, name):
    cli.run("import", file(SPELLINGS[name], name))
    assert cli.events() == EVENTS


@pytest.mark.parametrize("rows", [["Total,1", "mug,2"], ["mug,2", "Total,Shampoo"], ["mug,2", "TOTAL-1,3"]])
def test_a_row_is_one_of_totals_only_if_it_is_last_and_holds_nothing_but_numbers(cli, file, rows):
    cli.run("import-items", file("\n".join(["id,title", *rows])))
    assert len(cli.items()) == 2


def test_skipping_every_row_is_a_failure(cli, file):
    assert "no good row among its 2" in cli.refusal("import", file("user,item\nana,\nbo,\n"), "--skip-bad-rows")


def test_parquet_keeps_long_ids_and_offsets(cli, tmp_path):
    duckdb.sql(
        f"""SELECT {LONG} AS user_id, 12::DECIMAL(38) AS item_id, {{'price': 9.5}} AS attributes,
        TIMESTAMPTZ '2024-03-01 10:00:00+02' AS timestamp"""
    ).to_parquet(str(tmp_path / "log.parquet"))
    cli.run("import", tmp_path / "log.parquet", "--timezone", "Asia/Tokyo")
    assert cli.events(*HEADER[:2], "time", "attributes") == [(LONG, "12", "2024-03-01 08:00:00", '{"price":9.5}')]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(cli, tmp_path):
    log = [["Clicks"], [], HEADER, ["007", 123, datetime(2024, 3, 1, 10)], ["two\nlines", 1], ["bo"]]
    path = workbook(tmp_path / "log.xlsx", Notes=[["Read me"]], Log=log)
    assert "row 6: item_id: is required" in cli.run("import", path, "--skip-bad-rows").stderr
    assert cli.events()[0] == ("007", "123", "2024-03-01 10:00:00")


def test_two_sheets_that_could_be_meant_need_a_choice(cli, tmp_path):
    path = workbook(tmp_path / "log.xlsx", May=[HEADER, ["ana", "mug"]], June=[HEADER, ["bo", "jug"]])
    assert "'May', 'June'. Choose one with --sheet" in cli.refusal("import", path)
    cli.run("import", path, "--sheet", "June")
    assert cli.events() == [("bo", "jug", None)]


def test_ids_that_a_spreadsheet_has_rounded_are_refused(cli, file, tmp_path):
    for path in workbook(tmp_path / "log.xlsx", Log=[HEADER, [int(LONG), 1]]), file("user,item\n8.07887E+18,1"):
        assert "rounded by a spreadsheet" in cli.refusal("import", path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_never_guessed(cli, file, encoding):
    path = file(CLEAN.encode(encoding))
    assert "--encoding" in cli.refusal("import", path)
    assert "--encoding" in cli.refusal("import", path, "--encoding", "klingon")
    cli.run("import", path, "--encoding", encoding)
    assert cli.events() == EVENTS


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("log.csv", "", "is empty"),
        ("log.jsonl", "", "holds no rows"),
        ("log.json", "[1, 2]", "holds no rows"),
        ("log.json", json.dumps(RECORDS)[:-9], "is damaged"),
        ("log.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "is damaged"),
        ("log.zip", zipped({"log.csv": CLEAN})[:-30], "is damaged"),
        ("log.zip", zipped({}), "no file in it"),
        ("log.zip", zipped({"log.csv": CLEAN, "README.txt": "Hello"}), "'README.txt', 'log.csv', which are not"),
        ("log.zip", zipped({"a.csv": CLEAN, "b.jsonl": JSON_LINES}), "not parts of one table"),
        ("log.gz", reduce(lambda inner, _: gzip.compress(inner), range(4), CLEAN.encode()), "within archives"),
        ("log.parquet", CLEAN, "is damaged"),
        ("log.xlsx", CLEAN, "is damaged"),
        ("log.csv", "\0\1\2" * 100, "found no column"),
        ("log.csv", "user,item" + ",x" * 500, "over 500 columns"),
        ("log.json", json.dumps(dict.fromkeys(range(501))), "over 500 columns"),
        ("log.csv", "x" * 3_000_000, "characters long"),
        ("log.csv", CLEAN + "x" * 9_000_000, "characters long"),
        ("log.jsonl", JSON_LINES + "x" * 9_000_000, "characters long"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_is_refused_by_name(cli, file, name, content, words):
    message = cli.refusal("import", file(content, name))
    assert f"{name}: " in message
    assert words in message


@pytest.mark.parametrize("row", ['bo,"jug\ncy,cup', 'bo,"jug"s\ncy,cup', 'bo,"jug' + "\ncy,cup" * 900_000], ids=len)
def test_a_broken_quote_never_swallows_later_rows(cli, file, row):
    path = file(f"user_id,item_id\nana,mug\n{row}\n")
    assert "line 3: has a quote" in cli.refusal("import", path, "--skip-bad-rows")


def test_cells_may_hold_escaped_quotes_and_begin_with_any_sign(cli, file):
    cli.run("import", file("user_id,item_id\n#1,'a'\n"), file('user;item\n"2";"\\"b\\" c"\n', "b.csv"))
    assert cli.events("user_id", "item_id") == [("#1", "'a'"), ("2", '"b" c')]


@pytest.mark.parametrize("delimiter", ["::", "\\t", " ", "§"])
def test_a_delimiter_can_be_named(cli, file, delimiter):
    path = file("user;item\n1;2\n".replace(";", delimiter.replace("\\t", "\t")))
    assert "--delimiter: must be" in cli.refusal("import", path, "--delimiter", '"')
    cli.run("import", path, "--delimiter", delimiter)
    assert cli.events() == [("1", "2", None)]
