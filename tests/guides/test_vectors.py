import json
import random
from contextlib import suppress

from huggingface_hub import hf_hub_download

from tests.conftest import require
from tests.guides.reader import Reader

COLOURS = ["red", "blue", "green", "black"]
DEPARTMENTS = {
    "kitchen": ["mug", "kettle", "teapot", "apron", "saucepan", "whisk"],
    "camping": ["tent", "lantern", "rucksack", "hammock", "flask", "compass"],
    "office": ["notebook", "stapler", "pen", "lamp", "folder", "keyboard"],
    "garden": ["trowel", "planter", "hose", "rake", "wheelbarrow", "birdhouse"],
    "cycling": ["helmet", "saddle", "pump", "pannier", "bell", "jersey"],
}


def model_can_be_fetched():
    with suppress(OSError):
        return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    return None


def write_shop(folder):
    """Each user keeps to one department. Items have titles but no categories, so only vectors can place a new one."""
    draw = random.Random(0)
    goods = {
        department: {f"{department}-{colour}-{thing}": f"{colour} {thing}" for thing in things for colour in COLOURS}
        for department, things in DEPARTMENTS.items()
    }
    items = [f"{item},{title}" for titles in goods.values() for item, title in titles.items()]
    events = [f"{name}-fan-{n},{item}" for name in goods for n in range(40) for item in draw.sample([*goods[name]], 8)]
    (folder / "items.csv").write_text("\n".join(["item_id,title", *items]))
    (folder / "events.csv").write_text("\n".join(["user_id,item_id", *events]))


def test_guide_places_a_new_item_by_its_title_alone(rather_on_sqlite):
    require(model_can_be_fetched(), "the model Xenova/all-MiniLM-L6-v2, from Hugging Face")
    reader = Reader(rather_on_sqlite)
    write_shop(reader.folder)

    reader.follow("vectors.md")

    reply = json.loads(reader.output("/similar"))
    assert reply["strategy"] == "similar"
    assert [item["item_id"].split("-")[0] for item in reply["items"]] == ["camping"] * 5
