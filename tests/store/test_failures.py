import pytest

from app.errors import MissingTableError, QueryError, UnavailableError
from app.store.sql import engines
from app.store.sql.database import Database
from app.store.sql.schema import migrate
from tests.faults.interference import writes_blocked


@pytest.mark.parametrize(
    ("statement", "expected", "named"),
    [
        ("SELECT colour FROM items", QueryError, "colour.*rather migrate"),
        ("SELECT FROM WHERE", QueryError, "syntax"),
        ("INSERT INTO event_types VALUES (1, NULL)", QueryError, "(?i)null"),
        ("SELECT 1 FROM shelves", MissingTableError, "shelves.*rather migrate"),
    ],
)
def test_a_refused_statement_is_reported_as_what_it_is(database, statement, expected, named):
    with pytest.raises(expected, match=named):
        database.write(lambda transaction: transaction.connection.exec_driver_sql(statement))


def test_a_lock_that_is_not_granted_in_time_is_an_outage(rather, database_url, monkeypatch):
    monkeypatch.setattr(engines, "LOCK_SECONDS", 0.05)
    impatient = Database(database_url)
    rather.callback(impatient.close)
    migrate(impatient)
    with writes_blocked(rather), pytest.raises(UnavailableError, match="lock"):
        impatient.write(lambda _: None)
