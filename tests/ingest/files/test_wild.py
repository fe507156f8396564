"""The first lines of public logs, as people saved them."""

import pytest

BY_POSITION = ["--no-header", "--user-column=1", "--item-column=2"]


@pytest.mark.parametrize(
    ("name", "flags", "counts", "event"),
    [
        (
            "retail_bom_semicolon_decimalcomma.csv",
            ["--time-format=%d/%m/%Y %H:%M"],
            (199, 16, 156),
            ("17850", "85123A", "2010-12-01 08:26:00"),
        ),
        (
            "retail_usdates_crlf.csv",
            ["--time-format=%m/%d/%Y %H:%M", "--skip-bad-rows"],
            (698, 35, 443),
            ("17850", "85123A", "2010-12-01 08:26:00"),
        ),
        (
            "groceries_dayfirst.csv",
            ["--item-column=itemDescription"],
            (199, 18, 82),
            ("1000", "whole milk", "2014-06-24 00:00:00"),
        ),
        (
            "deskdrop_int64_ids.csv",
            [],
            (199, 66, 85),
            ("-8845298781299428018", "-3499919498720038879", "2016-06-08 19:10:32"),
        ),
        ("diginetica_semicolon_NA.csv", ["--user-column=1"], (199, 44, 151), ("1", "81766", "2016-05-09 00:00:00")),
        (
            "movietweetings_doublecolon.dat",
            [*BY_POSITION, "--time-column=4", "--delimiter=::"],
            (200, 32, 177),
            ("2", "0104257", "2013-03-31 00:35:42"),
        ),
        ("bx_quoted_semicolon_noheader.csv", BY_POSITION, (200, 4, 200), ("43842", "0739432540", None)),
    ],
)
def test_each_file_gives_its_known_result(cli, shared_data, name, flags, counts, event):
    cli.run("import", shared_data / "wild" / name, *flags)
    events = cli.events()
    users, items, _ = zip(*events, strict=True)
    assert (len(events), len(set(users)), len(set(items))) == counts
    assert event in events


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("retail_bom_semicolon_decimalcomma.csv", [], "'1/12/2010 08:26' is ambiguous"),
        ("retail_usdates_crlf.csv", [], "'12/1/2010 8:26' is ambiguous"),
        ("retail_usdates_crlf.csv", ["--time-format=%m/%d/%Y %H:%M"], "line 624: user_id: is required"),
        ("movietweetings_doublecolon.dat", BY_POSITION, "--delimiter"),
        ("bx_quoted_semicolon_noheader.csv", [], "--no-header"),
    ],
)
def test_what_cannot_be_known_is_asked(cli, shared_data, name, flags, words):
    assert words in cli.refusal("import", shared_data / "wild" / name, *flags)


def test_a_column_that_is_mostly_one_placeholder_is_pointed_out(cli, shared_data):
    result = cli.run("import", shared_data / "wild/diginetica_semicolon_NA.csv")
    assert "most of user_id is the one value 'NA'" in result.stderr
