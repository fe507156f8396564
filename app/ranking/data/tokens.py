"""Words and attributes as hashed tokens. Hashing needs no vocabulary, so a new word counts at once."""

import math
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]

MOST_TOKENS = 64  # Of one user.
_LONGEST_PROSE = 1000  # Characters. Only the start of a longer text is read.
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+)")
_BANDS_PER_DOUBLING = 2


class Tokens(NamedTuple):
    """Pairs of a row and one of its tokens. A row's pairs stand together."""

    rows: NDArray[np.int32]
    hashes: Hashes

    @classmethod
    def of(cls, described: Iterable[tuple[int, Iterable[int]]] = ()) -> Self:
        rows, hashes = array("i"), array("I")
        for row, own in described:
            hashes.extend(own)
            rows.extend([row] * (len(hashes) - len(rows)))
        return cls(np.array(rows, np.int32), np.array(hashes, np.uint32))


def user_tokens(attributes: Mapping[str, Any]) -> list[int]:
    """A number also gives its band, so that ages of 33 and 38 have a token in common."""

    def texts() -> Iterator[str]:
        for name, value in members(attributes):
            is_whole = isinstance(value, float) and value.is_integer()
            yield f"{name}={str(int(value) if is_whole else value).casefold()}"
            if not isinstance(value, str | bool) and value > 0:
                yield f"{name}~{math.floor(_BANDS_PER_DOUBLING * math.log2(value))}"

    return sorted(set(map(hashed, islice(texts(), MOST_TOKENS))))


class _Separators(dict[int, int]):
    """A table for `str.translate` that keeps letters, digits and the marks on them, in any script."""

    def __missing__(self, code: int) -> int:
        return self.setdefault(code, code if unicodedata.category(chr(code))[0] in "LMN" else ord(" "))


_SEPARATORS = _Separators()


def words(text: str) -> Iterator[str]:
    """Scripts without spaces give overlapping pairs of characters, as search engines index them."""
    plain = unicodedata.normalize("NFKC", text[:_LONGEST_PROSE]).casefold().translate(_SEPARATORS)
    for number, run in enumerate(_UNSPACED.split(plain)):
        yield from (run[n : n + 2] for n in range(max(len(run) - 1, 1))) if number % 2 else run.split()


def members(attributes: Mapping[str, Any]) -> Iterator[tuple[str, str | float]]:
    """Lists come last, so that a long one crowds out no single value."""
    for name, value in sorted(islice(attributes.items(), MOST_TOKENS), key=lambda pair: isinstance(pair[1], list)):
        for member in value[:MOST_TOKENS] if isinstance(value, list) else [value]:
            if isinstance(member, str | int | float) and member != "":
                yield name, member


def hashed(text: str) -> int:
    return crc32(text.encode(errors="replace"))
