import gzip
import json
from datetime import datetime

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
        ("log.csv.gz", CLEAN, "is damaged"),
        ("log.parquet", CLEAN, "is damaged"),
        ("log.xlsx", CLEAN, "is damaged"),
        ("log.csv", "\0\1\2" * 100, "found no column"),
        ("log.csv", "user,item" + ",x" * 500, "over 500 columns"),
        ("log.json", json.dumps(dict.fromkeys(range(501))), "over 500 columns"),
        ("log.csv", "x" * 3_000_000, "characters long"),
        ("log.csv", CLEAN + "x" * 9_000_000, "characters long"),
        ("log.jsonl", JSON_LINES + "x" * 9_000_000, "characters long"),
    ],
    ids=lambda value: str(value)[:12],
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
