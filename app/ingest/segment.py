"""Segment's messages, which RudderStack shares, translated into a change.

Their senders drop a whole batch that is refused. So a message of no use, or a broken one, is only noted.
"""

import re
from collections.abc import Container, Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from app.domain import times
from app.domain.events import MAX_VALUE, Event, Refund
from app.domain.users import UserPatch
from app.domain.values import MAX_ENTRIES, describe, parse_id, parse_number, parse_time
from app.domain.vocabulary import PURCHASE, RETURNS, Vocabulary
from app.errors import InvalidError
from app.ingest.changes import Change, Ignored

Message = dict[str, Any]

# More than fit into the 500 KB that Segment allows a batch.
MAX_PRODUCTS = 50_000
# The traits that single out a person, as reserved or as shops spell them. They could not place a user in any segment.
_PERSONAL = re.compile(
    r"(?i)(first|middle|last|full|user|display|nick|sur)?[_ ]?name|(e-?mail)?[_ ]?address|e-?mail"
    r"|(phone|mobile)([_ ]?number)?|avatar|birthday|website|(user_?)?id"
)
_PLACES = ("country", "state", "city")


def translate(messages: Sequence[Message], vocabulary: Vocabulary, catalogued: Container[str]) -> Change:
    """`catalogued` has those of the `rival_ids` that are."""
    batch = _Batch(vocabulary, catalogued)
    for message in messages:
        batch.add(message)
    now = times.now()
    return Change(
        events=[event.entry(now) for event in batch.events],
        users=batch.traits,
        logins=batch.logins,
        refunds=batch.refunds,
        visitors=batch.visitors,
        ignored=batch.ignored,
    )


class _Batch:
    def __init__(self, vocabulary: Vocabulary, catalogued: Container[str]) -> None:
        self._vocabulary, self._catalogued, self._accounts = vocabulary, catalogued, dict[str, str]()
        self.events: list[Event] = []
        self.refunds: list[Refund] = []
        self.logins: list[tuple[str, str]] = []
        self.traits: list[UserPatch] = []
        self.visitors: set[str] = set()
        self.ignored = Ignored()

    def add(self, message: Message) -> None:
        call = message.get("type")
        name = str((call == "track" and message.get("event")) or call or "(no type)")
        try:
            match call:
                case "track":
                    self._track(message, name)
                case "identify":
                    self._identify(message)
                case "alias":
                    self._log_in(_id(message, "previousId", "anonymousId"), _id(message, "userId"))
                case _:
                    raise ValueError("Only track, identify and alias calls are used.")
        except ValidationError as error:
            self.ignored.add(name, describe(error, "the message"))
        except ValueError as error:
            self.ignored.add(name, str(error))

    def _track(self, message: Message, name: str) -> None:
        type_ = name.lower()
        if type_ not in self._vocabulary.known_names:
            raise ValueError("It has no meaning here. To count it, name it in RATHER_EVENT_ALIASES.")
        acts_as, properties = self._vocabulary.acts_as(type_), _object(message, "properties")
        order_id = _optional_id(properties, "order_id", "orderId") if type_ in self._vocabulary.money_names else None
        shared = {
            "user_id": self._user(message),
            "type": type_,
            # An order counts once, also if both the browser and the server report it.
            "event_id": (acts_as == PURCHASE and order_id) or _optional_id(message, "messageId"),
        }
        time = _time(message)
        lines = [(item_id, product) for product in _products(message) if (item_id := self._item(product))]
        refunded_order = order_id if acts_as in RETURNS else None
        if not lines and not refunded_order:
            raise ValueError("It has no product_id or sku, in its properties or in their products.")
        if not lines:
            total = _number(properties, "total", "revenue", "value")
            whole = Event.model_validate(shared | {"item_id": refunded_order, "value": total})
            self.refunds.append(Refund(name, str(refunded_order), whole.model_copy(update={"timestamp": time}), None))
        elif len(lines) < len(_products(message)):
            self.ignored.add(name, "Some of its products have no product_id or sku. The others were counted.")
        for item_id, (quantity, value, recommendation_id) in self._add_up(lines, name, type_).items():
            credit = recommendation_id or properties.get("recommendation_id")
            event = Event.model_validate(shared | {"item_id": item_id, "value": value, "recommendation_id": credit})
            event.timestamp = time
            if refunded_order:
                self.refunds.append(Refund(name, refunded_order, event, quantity))
                continue
            if acts_as == PURCHASE and quantity != 1:
                event.attributes = {"quantity": quantity}  # A refund with no price needs it.
            self.events.append(event)

    def _add_up(
        self, lines: Sequence[tuple[str, Message]], name: str, type_: str
    ) -> dict[str, tuple[float, float | None, object]]:
        """Each item's quantity, value and recommendation id. Two sizes of one product are two lines, but one event."""
        totals: dict[str, tuple[float, float | None, object]] = {}
        for item_id, product in lines:
            quantity, value, recommendation_id = totals.get(item_id, (0, None, None))
            count = _number(product, "quantity")
            count = 1 if count is None else count
            # A value would make a view or a cart a conversion.
            if type_ in self._vocabulary.money_names and product.get("price") is not None:
                if (price := _number(product, "price")) is None:
                    self.ignored.add(name, "A price is not a plain number. The event was counted, with no value.")
                else:
                    value = min(round((value or 0) + price * count, 6), MAX_VALUE)
            totals[item_id] = quantity + count, value, recommendation_id or product.get("recommendation_id")
        return totals

    def _identify(self, message: Message) -> None:
        user_id = self._user(message)
        if visitor_id := _optional_id(message, "anonymousId"):
            self._log_in(visitor_id, user_id)
        traits = _object(_object(message, "context"), "traits") | _object(message, "traits")
        places = {name: value for name, value in _object(traits, "address").items() if name in _PLACES}
        if attributes := places | {name: value for name, value in traits.items() if not _PERSONAL.fullmatch(name)}:
            self.traits.append(UserPatch(user_id=user_id, attributes=attributes))

    def _log_in(self, visitor_id: str, user_id: str) -> None:
        if visitor_id != user_id:
            self.logins.append((visitor_id, user_id))
            self._accounts[visitor_id] = user_id

    def _user(self, message: Message) -> str:
        if user_id := _optional_id(message, "userId"):
            return user_id
        visitor_id = _id(message, "anonymousId", "userId")
        if visitor_id not in self._accounts:
            self.visitors.add(visitor_id)
        return self._accounts.get(visitor_id, visitor_id)

    def _item(self, product: Message) -> str | None:
        """A catalogue may go by either id."""
        ids = _ids_of(product)
        return next((id_ for id_ in ids if id_ in self._catalogued), ids[0] if ids else None)


def unpack(body: Message | list[Any], call: str | None) -> list[Message]:
    """The messages in a batch, an array or a single message. One that has no type is a `call`."""
    listed = body.get("batch", [body] if call or "type" in body else None) if isinstance(body, dict) else body
    if not isinstance(listed, list):
        raise InvalidError("batch: must be an array of messages.")
    if len(listed) > MAX_ENTRIES:
        raise InvalidError(f"batch: should have at most {MAX_ENTRIES} entries; send fewer at once.")
    messages = [{"type": call} | message if isinstance(message, dict) else {} for message in listed]
    if sum(len(_products(message)) for message in messages) > MAX_PRODUCTS:
        raise InvalidError(f"batch: has over {MAX_PRODUCTS:,} products in all; send fewer at once.")
    return messages


def rival_ids(messages: Sequence[Message]) -> set[str]:
    """The ids of the products that have several, such as a product_id and a sku."""
    products = (product for message in messages for product in _products(message))
    return {id_ for ids in map(_ids_of, products) if len(ids) > 1 for id_ in ids}


def _products(message: Message) -> list[Any]:
    properties = _object(message, "properties")
    products = properties.get("products")
    return products if isinstance(products, list) and products else [properties]


def _ids_of(product: object) -> list[str]:
    return list(_valid_ids(product, "product_id", "productId", "sku", "id")) if isinstance(product, dict) else []


def _valid_ids(fields: Message, *names: str) -> Iterator[str]:
    for name in names:
        try:
            if id_ := _optional_id(fields, name):
                yield id_
        except ValueError:
            continue


def _optional_id(fields: Message, *names: str) -> str | None:
    for name in names:
        if fields.get(name) not in (None, ""):
            try:
                return parse_id(fields[name])
            except ValueError as error:
                raise ValueError(f"{name}: {error}.") from None
    return None


def _id(fields: Message, *names: str) -> str:
    if id_ := _optional_id(fields, *names):
        return id_
    raise ValueError(f"It has no {' or '.join(names)}.")


def _object(fields: Message, name: str) -> Message:
    value = fields.get(name)
    return value if isinstance(value, dict) else {}


def _number(fields: Message, *names: str) -> float | None:
    """The first that is a number, or one in quotes. Some shops send a refund's as negative."""
    numbers = (parse_number(str(fields[name])) for name in names if name in fields)
    return next((abs(number) for number in numbers if number is not None and abs(number) <= MAX_VALUE), None)


def _time(message: Message) -> int | None:
    """A device's clock may be ahead, which must not cost the event."""
    sent = message.get("timestamp") or message.get("originalTimestamp")
    try:
        return min(parse_time(sent), times.now()) if sent else None
    except ValueError as error:
        raise ValueError(f"timestamp: {error}.") from None
