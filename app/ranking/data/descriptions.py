"""What a catalogue says of each item, as tokens that each weigh by how much they tell of what the thing is."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.domain.items import Listing
from app.domain.products import FAMILY
from app.ranking.data.tokens import Hashes, hashed, members, words

MOST_TOKENS = 96  # Of one item.
_MOST_TITLE_WORDS, _MOST_VALUES, _MOST_PROSE_WORDS = 32, 32, 400
_LONGEST_VALUE = 64  # Characters. A longer text is prose, and no value that other items would share.
# The weights of a title's word or a category; of an attribute's value; and of a word of prose, a colour or a size.
TITLE, _VALUE, _DETAIL = 10, 7, 3
_LOOKS = {"color", "colour", "size"}
_COLOURS = frozenset(
    words(
        "black white grey gray red green blue yellow orange pink purple brown beige navy ivory turquoise"
        " schwarz weiß grau rot grün blau gelb rosa lila braun"
        " noir noire blanc blanche gris grise rouge vert verte bleu bleue jaune marron"
        " negro negra blanco blanca rojo roja verde azul amarillo amarilla naranja morado marrón"
        " nero nera bianco bianca grigio grigia rosso rossa blu giallo gialla marrone"
        " preto preta branco branca cinza vermelho vermelha amarelo amarela"
        " zwart grijs rood groen blauw geel roze bruin"
        " черный белый серый красный зеленый синий желтый розовый"
    )
)
# In titles these are rare enough to look like news.
_SMALL_WORDS = frozenset(
    words(
        "a an and for in of on the to with der die das und für mit aus von le la les de du des et pour avec en"
        " el los las con para y il di da per e com em het een voor met van и в для из на"
    )
)


class Descriptions(NamedTuple):
    """For each token of each item: the item's row, the token, and its weight. A row's tokens stand together."""

    rows: NDArray[np.int32]
    hashes: Hashes
    weights: NDArray[np.uint8]

    @classmethod
    def of(cls, described: Iterable[tuple[int, Mapping[int, int]]] = ()) -> Self:
        rows, hashes, weights = array("i"), array("I"), array("B")
        for row, own in described:
            rows.extend([row] * len(own))
            hashes.extend(own)
            weights.extend(own.values())
        return cls(np.array(rows, np.int32), np.array(hashes, np.uint32), np.array(weights, np.uint8))

    def take(self, index: NDArray[Any]) -> Self:
        return type(self)(self.rows[index], self.hashes[index], self.weights[index])


def item_tokens(listing: Listing) -> dict[int, int]:
    """Each token's weight.

    An item's numbers and flags are left out: prices and stock change too often to describe it. So is its family, which
    no other product can share.
    """
    weights: dict[int, int] = {}
    for text, weight in _weighted_texts(listing):
        weights.setdefault(hashed(text), weight)
        if len(weights) == MOST_TOKENS:
            break
    return dict(sorted(weights.items()))


def _weighted_texts(listing: Listing) -> Iterator[tuple[str, int]]:
    texts = ((name, value) for name, value in members(listing.attributes) if isinstance(value, str))
    plain = list(islice(((name, text) for name, text in texts if name != FAMILY and "://" not in text), MOST_TOKENS))
    looks = {word for name, text in plain if name in _LOOKS for word in words(text)}
    for word in islice(_telling_words(listing.title or ""), _MOST_TITLE_WORDS):
        yield _singular(word), _DETAIL if word in _COLOURS or word in looks else TITLE
    for name in listing.categories[:_MOST_VALUES]:
        yield f"category={name.casefold()}", TITLE
    for name, text in islice(((name, text) for name, text in plain if len(text) <= _LONGEST_VALUE), _MOST_VALUES):
        yield f"{name}={text.casefold()}", _DETAIL if name in _LOOKS else _VALUE
    prose = (text for name, text in plain if len(text) > _LONGEST_VALUE or name == "description")
    for word in islice((word for text in prose for word in _telling_words(text)), _MOST_PROSE_WORDS):
        yield _singular(word), _DETAIL


def _telling_words(text: str) -> Iterator[str]:
    return (word for word in words(text) if word not in _SMALL_WORDS)


def _singular(word: str) -> str:
    """So that "mugs" finds "mug". A word that is no plural is cut alike wherever it stands, which does no harm."""
    return word.removesuffix("s") if len(word) > 3 else word
