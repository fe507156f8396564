from app.domain import times
from app.domain.events import Event
from app.domain.vocabulary import Vocabulary
from app.store import history, rewrites
from app.store.events import log


def test_retention_goes_by_arrival_not_by_the_time_of_the_event(database):
    database.write(log.append, [Event(user_id="ana", item_id="arrived-first").entry(times.now())])
    cutoff = times.now() + 1
    database.write(log.append, [Event(user_id="ana", item_id="happened-first").entry(0)])
    list(rewrites.expire(database, cutoff, Vocabulary()))
    assert [event.item_id for event in database.read(history.newest_first, "ana", None, 10)[0]] == ["happened-first"]
