import csv
import json
import random

from tests.guides.reader import Reader

CARTOONS, HORRORS = range(1, 31), range(31, 61)


def write_movielens(folder):
    """Odd users love cartoons and even users horror; each also pans a few of the others."""
    draw = random.Random(0)
    movies = [(film, f"Cartoon {film}, The (1995)", "Animation|Children") for film in CARTOONS]
    movies += [(film, f"Horror {film} (1980)", "Horror") for film in HORRORS]
    ratings = []
    for user in range(1, 121):
        loved, panned = (CARTOONS, HORRORS) if user % 2 else (HORRORS, CARTOONS)
        for films, stars in (draw.sample(loved, 10), 4.5), (draw.sample(panned, 3), 1.0):
            ratings += [(user, film, stars, 964_982_703 + draw.randrange(10**8)) for film in films]
    folder.mkdir()
    for name, header, rows in [
        ("movies.csv", ("movieId", "title", "genres"), movies),
        ("ratings.csv", ("userId", "movieId", "rating", "timestamp"), sorted(ratings)),
    ]:
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])


def test_guide_leads_from_movielens_files_to_personal_lists(rather_on_sqlite):
    reader = Reader(rather_on_sqlite)
    write_movielens(reader.folder / "ml-latest-small")

    reader.follow("first-list.md")

    assert reader.api.read("/status")["event_types"]["interaction"]["count"] == 120 * 10
    for user in "1", "me":
        reply = json.loads(reader.output(f"/users/{user}/recommendations"))
        assert reply["strategy"] == "personalized"
        assert [item["categories"] for item in reply["items"]] == [["Animation", "Children"]] * 5
        assert all(item["title"].startswith("Cartoon") for item in reply["items"])
    assert (reader.folder / "rather.db").exists()
