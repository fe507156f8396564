import pytest


@pytest.fixture
def log(file):
    return lambda *times: file("user;item;time\n" + "".join(f"{n};a;{time}\n" for n, time in enumerate(times)))


@pytest.mark.parametrize(
    "spellings",
    [
        ["2024-03-13T15:04:00Z", "2024-03-13t17:04:00+02:00", "2024-03-13 15:04", "1710342240", "1710342240000"],
        ["2024/03/13 15:04", "2024-3-13 3:04 PM", "2024-03-13 15:04:00 UTC", "1710342240"],
        ["13 Mar 2024 15:04", "March 13, 2024, 3:04 pm", "13-Mar-2024 15:04:00"],
        ["13/3/2024 15:04", "13.03.2024 15:04:00", "13-03-2024 15:04:00.000"],
        ["3/13/2024 3:04:00 PM"],
        ["1710342240000000", "1710342240000000000", "1710342240"],
        ["2024-03-13 10:04:00 -0500", "2024-03-13 23:04:00.000000001 +0800 CST", "13 Mar 2024 15:04"],
        ["20240313150400", "202403131504"],
        ["2024-03-13 15:04", "202403131504", "1.71034224e+09"],
    ],
)
def test_usual_spellings_of_a_time_mean_the_same(cli, log, spellings):
    cli.run("import", log(*spellings))
    assert cli.events("time") == [("2024-03-13 15:04:00",)] * len(spellings)


@pytest.mark.parametrize(("proof", "meant"), [("13.02.2024", "2024-02-01"), ("02.13.2024", "2024-01-02")])
def test_one_date_that_reads_one_way_settles_the_rest(cli, log, proof, meant):
    cli.run("import", log("01.02.2024", proof))
    assert cli.events("time") == [(f"{meant} 00:00:00",), ("2024-02-13 00:00:00",)]


def test_ambiguous_dates_are_refused_with_the_format_to_pass(cli, log):
    path = log("01/01/2024 9:30", "01/02/2024 9:30")
    message = cli.refusal("import", path)
    assert "line 3: '01/02/2024 9:30' is ambiguous" in message
    assert "--time-format '%d/%m/%Y %H:%M'" in message
    cli.run("import", path, "--time-format", "%d/%m/%Y %H:%M")
    assert cli.events("time")[1] == ("2024-02-01 09:30:00",)


@pytest.mark.parametrize(
    ("times", "flags", "words"),
    [
        (["13/02/2024", "02/13/2024"], [], "line 2 has the day first, but line 3 the month"),
        (["13/02/24"], [], "--time-format"),
        (["13.02.24"], [], "--time-format"),
        (["13/02/24"], ["--time-format=%d/%m/%Y"], "line 2: timestamp"),
        (["2024-01-02"], ["--time-format=%Y-%d-%m %H"], "line 2: timestamp"),
        (["2024-01-02"], ["--time-format=%Q"], "--time-format: "),
        (["2024-01-02"], ["--timezone=Mars"], "--timezone: "),
        (["45364.63"], [], "spreadsheet's day number"),
        (["2024-03-13", "45364.63"], [], "line 3 has a spreadsheet's day number"),
        (["1710342240000", "1.71E+12"], [], "line 3: the time has been rounded"),
        (["2024-02-30"], [], "line 2: timestamp"),
        (["2999-01-01"], [], "more than a day ahead"),
        (["17103422400000000"], [], "seconds or milliseconds"),
    ],
)
def test_a_time_is_never_guessed(cli, log, times, flags, words):
    assert words in cli.refusal("import", log(*times), *flags)


def test_a_zone_applies_only_to_times_without_an_offset(cli, log):
    path = log("2024-01-15 12:00", "15/07/2024 12:00", "2024-07-15T12:00:00Z", "1721044800", "", "1721044800000000")
    cli.run("import", path, "--timezone", "Europe/Berlin")
    noon = "2024-07-15 12:00:00"
    local = ["2024-01-15 11:00:00", "2024-07-15 10:00:00"]
    assert [time for (time,) in cli.events("time")] == [*local, noon, noon, None, noon]


def test_an_hour_that_occurs_twice_is_the_first(cli, log):
    cli.run("import", log("2024-10-27 02:30"), "--timezone", "Europe/Berlin")
    assert cli.events("time") == [("2024-10-27 00:30:00",)]


def test_a_format_may_have_an_offset_and_a_short_year(cli, log):
    cli.run("import", log("13/Mar/24:17:04 +0200"), "--time-format=%d/%b/%y:%H:%M %z", "--timezone=Asia/Tokyo")
    assert cli.events("time") == [("2024-03-13 15:04:00",)]


def test_small_numbers_as_times_are_pointed_out(cli, log):
    assert "falls in 1970 for 2 of" in cli.run("import", log("0", "5", "1710342240")).stderr
