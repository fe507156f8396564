"""RSS and Atom feeds, streamed into JSON Lines that spell each value as Google's text feeds do."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from lxml import etree
from pydantic_core import to_json

from app.errors import InvalidError

_GOOGLE = "{http://base.google.com/ns/1.0}"
_CATEGORIES = ("product_type", "category")
_SAFELY: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True, "remove_comments": True}


def to_json_lines(feed: Path) -> Path:
    """An object of texts for each item."""
    records = feed.with_name("text")
    try:
        _check_root(feed)
        with feed.open("rb") as source, records.open("wb") as out:
            for _, item in etree.iterparse(source, tag=("{*}item", "{*}entry"), **_SAFELY):
                out.write(to_json(_record(item)) + b"\n")
                item.clear()
                while item.getprevious() is not None:
                    del item.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise InvalidError(f"is cut off, or is not well-formed XML. ({error.msg})") from None
    feed.unlink()
    return records


def _check_root(feed: Path) -> None:
    with feed.open("rb") as source:
        _, root = next(etree.iterparse(source, events=["start"], **_SAFELY))
    if root.getroottree().docinfo.internalDTD is not None:
        raise InvalidError("has a DOCTYPE, and entities are not read. Remove it, and write their text in place.")
    if (name := _local_name(root.tag)) not in ("rss", "feed", "RDF"):
        raise InvalidError(f"begins with <{name[:80]}>, but only RSS and Atom feeds are read. Save it as CSV or JSON.")


def _record(item: Any) -> dict[str, str]:
    """Google's own element wins over one of the same name, such as Atom's `id`."""
    googles: dict[str, list[str]] = defaultdict(list)
    others: dict[str, list[str]] = defaultdict(list)
    for child in item.iterchildren("*"):
        if text := _text(child):
            (googles if child.tag.startswith(_GOOGLE) else others)[_local_name(child.tag)].append(text)
    return {name: _joined(name, texts) for name, texts in (others | googles).items()}


def _joined(name: str, texts: list[str]) -> str:
    """Categories become a JSON array, since the name of one may hold a comma."""
    return to_json(texts).decode() if name in _CATEGORIES else ",".join(texts)


def _text(element: Any) -> str:
    if len(element) and element.tag.startswith(_GOOGLE) and not (element.text or "").strip():
        return ":".join(map(_text, element.iterchildren("*")))
    text = "".join(element.itertext()) if len(element) else element.text or element.get("href", "")
    return text.strip()


def _local_name(tag: str) -> str:
    return tag.rpartition("}")[2]
