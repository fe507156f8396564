from datetime import date

import pytest

from app.domain import times
from app.domain.events import Event, fingerprint
from app.store.events import counts, log
from app.store.items import catalogue
from app.store.sql.head import read_head


def append(database, *events):
    return database.write(log.append, [Event(**event).entry(times.UNTIMED) for event in events])


def everything(database):
    return database.read(log.read_between, 0, database.read(read_head).position)


def test_events_come_back_in_order_with_dense_keys(database):
    append(
        database,
        {"user_id": "007", "item_id": "用户", "timestamp": 1_500_000_000.25, "weight": 0.1},
        {"user_id": "7", "item_id": 'a"b\\'},
        {"user_id": "007", "item_id": 'a"b\\', "type": "Like", "weight": 1e300},
    )
    assert everything(database)[["time", "weight", "user", "item", "type"]].tolist() == [
        (1_500_000_000_250_000, 0.1, 0, 0, 0),
        (times.UNTIMED, 1.0, 1, 1, 0),
        (times.UNTIMED, pytest.approx(1e300), 0, 1, 1),
    ]
    assert database.read(counts.by_type) == {"interaction": 2, "like": 1}
    assert database.read(counts.by_day) == {None: 2, date(2017, 7, 14): 1}


def test_an_event_id_counts_once_for_each_user_item_and_type(database):
    line = {"user_id": "ana", "item_id": "mug", "event_id": "order-17"}
    others = [line | {"item_id": "jug"}, line | {"type": "refund"}, line | {"user_id": "bo"}]
    assert append(database, line, line, *others) == [True, False, True, True, True]
    assert append(database, line, line | {"event_id": None}) == [False, True]
    assert sum(database.read(counts.by_type).values()) == len(everything(database)) == 5


def test_the_largest_batch_fits_one_statement(database):
    events = [{"user_id": n, "item_id": n, "event_id": n, "type": n % 1000} for n in range(10_000)]
    assert all(append(database, *events))
    assert not any(append(database, *events))


def test_a_failed_write_stores_nothing(database):
    def fail(transaction):
        log.append(transaction, [Event(user_id="ana", item_id="mug").entry(0)])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        database.write(fail)
    assert (database.read(read_head).position, database.read(counts.of_users)) == (0, 0)


def test_an_item_is_first_heard_of_at_its_earliest_event(database):
    append(database, *({"user_id": "ana", "item_id": "mug", "timestamp": time} for time in (30, 10, 20)))
    assert database.read(catalogue.read, ["mug"])[0].published_at == 10 * times.SECOND


def test_fingerprints_never_change():
    assert fingerprint("order-17", "mug", "purchase") == -7609418813962001152
