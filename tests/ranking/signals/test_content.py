import numpy as np
import pytest

from app.domain.items import Listing
from app.ranking.data.descriptions import MOST_TOKENS, item_tokens
from app.ranking.data.events import Events, ItemFeatures
from app.ranking.data.tokens import user_tokens
from app.ranking.signals.content.signal import Content
from tests.ranking.simulated import most_similar, serve, titled

FILLER = ["garden hose", "blue stapler", "bicycle pump", "чайник", "傘", "प्याला"]


def cosines(scorer, row):
    rows, values = scorer.state[Content].evidence(scorer.profile(None, Events.of(0, [row])))
    return dict(zip(rows.tolist(), values[:, 0].tolist(), strict=True))


@pytest.mark.parametrize(
    "pair",
    [
        ("ALARM CLOCK, red", "Alarm-clock (green)"),
        ("Große Straße", "GROSSE TASSE"),
        ("Красный будильник", "БУДИЛЬНИК синий"),
        ("赤い目覚まし時計", "目覚まし時計セット"),
        ("红色闹钟", "电子闹钟"),
        ("นาฬิกาปลุกสีแดง", "นาฬิกาปลุกดิจิตอล"),
        ("लाल किताब", "किताब नीली"),
        ("ساعة منبه حمراء", "منبه أزرق"),
    ],
)
def test_titles_that_share_a_word_find_each_other_in_any_script(pair):
    scorer = serve(None, Events.of())
    scorer.place(titled([*FILLER, *pair]))
    assert list(cosines(scorer, len(FILLER))) == [len(FILLER) + 1]


def test_the_cosine_is_that_of_tf_idf_vectors():
    rng = np.random.default_rng(0)
    has = rng.random((40, 30)) < 0.15
    scorer = serve(
        None, Events.of(), item_count=40, features=titled(" ".join(f"w{n}" for n in np.flatnonzero(own)) for own in has)
    )
    vectors = has * np.log((has.any(1).sum() + 1) / np.maximum(has.sum(0), 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    expected = {row: cosine for row, cosine in enumerate(vectors @ vectors[0]) if cosine and row}
    assert cosines(scorer, 0) == pytest.approx(expected, abs=1e-5)


def test_an_item_is_compared_with_a_purchase_that_many_others_have_followed():
    titles = ["hand warmer", *(f"thing{n}" for n in range(150)), "pocket warmer"]
    scorer = serve(None, Events.of(), item_count=len(titles), features=titled(titles))
    profile = scorer.profile(None, Events.of(0, range(151), np.arange(151)))

    rows, _ = scorer.state[Content].evidence(profile)

    assert rows.tolist() == [151]
    assert profile.summary.liked[scorer.state[Content].sources(profile, rows).argmax()] == 0
    scorer.place(titled(["pocket knife"], 151))
    assert not len(scorer.state[Content].evidence(profile)[0])


def test_an_edit_replaces_an_items_words():
    scorer = serve(None, Events.of(), item_count=3, features=titled(["red mug", "red kettle", "green lamp"]))
    scorer.place(titled(["green kettle"], 1))
    assert (list(cosines(scorer, 0)), list(cosines(scorer, 2))) == ([], [1])
    scorer.place(titled([None], 1))
    assert cosines(scorer, 2) == {}
    assert set(scorer.state[Content].to_arrays()["rows"]) == {0, 2}


def test_an_item_that_is_edited_often_hides_no_other_and_takes_bounded_room():
    scorer = serve(None, Events.of(), item_count=3, features=titled(["red mug", "red kettle", "red lamp"]))
    for stock in range(5000):
        scorer.place(titled([f"red lamp with a {stock} watt bulb and a shade of linen"], 2))
        if stock % 500 == 0:
            assert set(cosines(scorer, 0)) == {1, 2}
    assert len(scorer.state[Content].index.entries) < 20_000


def test_a_long_list_crowds_out_no_single_value():
    assert set(user_tokens({"country": "DE"})) < set(user_tokens({"tags": list(map(str, range(100))), "country": "DE"}))


def test_categories_and_plain_attributes_describe_an_item_but_prices_and_addresses_do_not():
    def listing(category, brand):
        return Listing(categories=[category], attributes={"brand": brand, "price": 5, "image": "https://x.example/a"})

    scorer = serve(None, Events.of())
    scorer.place(
        ItemFeatures.of(enumerate([listing("a", "X"), listing("a", "Y"), listing("b", "x"), listing("c", "Z")]), 0)
    )
    assert set(cosines(scorer, 0)) == {1, 2}
    assert set(most_similar(scorer, 0, 2)) == {1, 2}


def test_a_huge_listing_gives_a_bounded_number_of_tokens():
    attributes = {"tags": [f"tag{n}" for n in range(9000)], "text": " ".join(f"word{n}" for n in range(9000))}
    assert len(item_tokens(Listing(" ".join(map(str, range(900))), attributes=attributes))) == MOST_TOKENS


def test_a_description_counts_for_more_while_its_item_is_new():
    def part_after(users):
        scorer = serve(None, Events.of(users=range(users), items=[len(FILLER)] * users, times=0))
        scorer.place(titled([*FILLER, "Red alarm clock", "Green alarm clock"]))
        profile = scorer.profile(None, Events.of(0, [len(FILLER)]))
        return scorer.state[Content].part(profile, np.array([len(FILLER) + 1], np.int32))[0]

    assert part_after(1) > 2 * part_after(200) > 0
