"""Columns' names, as they are compared and as messages list them."""

import re
import unicodedata
from collections.abc import Sequence


def plain(name: str) -> str:
    """Without case, accents, punctuation, the prefix of Google's feeds, or the type that RecBole appends."""
    return re.sub(r"^g:|:(token|float)(_seq)?$|[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def listed(names: Sequence[str], most: int = 40) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:80]) for name in names[:most]) + more
