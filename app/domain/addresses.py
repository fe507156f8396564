"""The web address of a catalogue. Any part of one but its host may be a secret."""

import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

# Shorter parts are words such as `feed` and `csv`, and no secrets.
_SHORTEST_SECRET = 6
_PLAIN_WORD = re.compile("[a-z]{,10}")


def is_address(text: str) -> bool:
    return text.strip().lower().startswith(("http://", "https://"))


def lacks_scheme(text: str) -> bool:
    """Whether it begins with a host's name, as in `shop.example/products.json`."""
    return bool(re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?/", text))


def parse_address(text: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text := text.strip())
        if is_address(text) and text.isprintable() and parts.hostname and parts.port != 0:
            return text
    raise ValueError("must be a web address, such as https://shop.example/products.json")


def host_of(address: str) -> str:
    return urlsplit(address).hostname or ""


def without_secrets(text: str, address: str) -> str:
    """For words that quote a reply, since a server may repeat what it was sent."""
    parts = urlsplit(address)
    values = (pair.split("=", 1)[-1] for pair in parts.query.split("&"))
    steps = (step for step in parts.path.split("/") if not _PLAIN_WORD.fullmatch(step))
    pieces = {parts.username or "", parts.password or "", *values, *steps}
    for piece in sorted(pieces | set(map(unquote, pieces)), key=len, reverse=True):
        if len(piece) >= _SHORTEST_SECRET:
            text = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", "…", text)
    return text
