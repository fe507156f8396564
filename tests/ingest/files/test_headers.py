import pytest

COLUMNS = ("user_id", "item_id", "type", "time")
NOON = "2024-03-01 12:00:00"


@pytest.mark.parametrize(
    ("name", "content", "events"),
    [
        ("ratings.csv", "userId,movieId,rating,timestamp\n1,31,2.5,1709294400", [("1", "31", "interaction", NOON)]),
        (
            "personalize.csv",
            "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE,IMPRESSION\n1,a,1709294400,Click,b|c",
            [("1", "a", "click", NOON), ("1", "b", "impression", NOON), ("1", "c", "impression", NOON)],
        ),
        (
            "gorse.jsonl",
            '{"FeedbackType":"star","UserId":"1","ItemId":"a","Timestamp":"0001-01-01T00:00:00Z","Comment":""}\n'
            '{"FeedbackType":"read","UserId":"1","ItemId":"b","Timestamp":"2024-03-01T20:00:00.000000001+08:00"}',
            [("1", "a", "star", None), ("1", "b", "read", NOON)],
        ),
        (
            "ml.inter",
            "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t31\t3\t1709294400.0",
            [("1", "31", "interaction", NOON)],
        ),
    ],
)
def test_other_programs_files_need_no_flags(cli, file, name, content, events):
    cli.run("import", file(content, name))
    assert cli.events(*COLUMNS) == events


def test_unknown_columns_are_listed_with_the_flags_that_choose_them(cli, file):
    path = file("Export\nKunde;Artikel;weight\nana;mug;heavy\n")
    message = cli.refusal("import", path)
    assert "'Kunde', 'Artikel', 'weight'" in message
    assert "--user-column, --item-column" in message
    assert "'Ware' (--item-column)" in cli.refusal("import", path, "--user-column=1", "--item-column=Ware")
    cli.run("import", path, "--user-column", "kunde", "--item-column", "2", "--weight-column", "")
    assert cli.events("user_id", "item_id", "weight") == [("ana", "mug", 1)]


def test_two_columns_that_could_be_one_field_need_a_choice(cli, file):
    path = file("user,item,date,time\nana,mug,2024-03-01,12:00\n")
    assert "'date', 'time' could each be timestamp" in cli.refusal("import", path)


def test_a_time_column_that_was_passed_over_is_pointed_out(cli, file):
    assert "--time-column" in cli.run("import", file("user,item,clicked_at\nana,mug,1709294400\n")).stderr


@pytest.mark.parametrize("content", ["1,mug\n2,jug\n", "ana,mug\nana,jug\n"])
def test_a_first_row_is_not_lost_as_a_header(cli, file, content):
    arguments = "import", file(content), "--user-column=1", "--item-column=2"
    assert "Pass --no-header" in cli.refusal(*arguments)
    cli.run(*arguments, "--no-header")
    assert len(cli.events()) == 2


def test_a_header_is_not_stored_as_a_row(cli, file):
    arguments = "import", file("user_id,item_id\nana,mug\n"), "--user-column=1", "--item-column=2", "--no-header"
    assert "Leave out --no-header" in cli.refusal(*arguments)


def test_ids_that_pandas_made_floats_are_kept_and_pointed_out(cli, file):
    assert "'17850.0' (line 2)" in cli.run("import", file("user,item\n17850.0,mug\n")).stderr
    assert cli.events("user_id") == [("17850.0",)]


def test_a_row_that_holds_the_words_user_and_item_is_not_a_header(cli, file):
    path = file("actor,actor_kind,target,target_kind\n1,user,5,item\n2,user,6,item\n")
    assert "among 'actor', 'actor_kind'" in cli.refusal("import", path)


def test_a_title_is_not_a_header_when_columns_are_chosen_by_position(cli, file):
    cli.run("import", file("Clicks,\n,\nwho,what\nana,mug\n"), "--user-column=1", "--item-column=2")
    assert cli.events() == [("ana", "mug", None)]


@pytest.mark.parametrize(
    ("header", "command"),
    [
        ("Name,Email,Id,Lineitem quantity,Lineitem name,Lineitem sku", "import"),
        ("USER_ID,ITEM_ID,TIMESTAMP", "import"),
        ("Handle,Title,Variant SKU", "import-items"),
        ("ID,SKU,Name,Published,Regular price", "import-items"),
        ("ItemId,IsHidden", "import-items"),
        ("Email,First Name,Accepts Email Marketing,Total Spent", "import-users"),
    ],
)
def test_a_known_export_that_is_given_to_the_wrong_command_names_the_right_one(cli, file, header, command):
    path = file(f"{header}\n1{',1' * header.count(',')}\n")
    for wrong in {"import", "import-items", "import-users"} - {command}:
        assert f"`rather {command}`" in cli.refusal(wrong, path)


def test_a_flag_takes_items_from_an_export_of_orders(cli, file):
    path = file("Name,Lineitem quantity,Lineitem sku\n#1,1,MUG\n")
    cli.run("import-items", path, "--item-column=Lineitem sku")
    assert cli.available() == {"MUG"}
