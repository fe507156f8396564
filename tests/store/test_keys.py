import re

from sqlalchemy import event

from app.store.events import keys
from app.store.sql.tables import users


def test_each_id_gets_its_own_key_in_whatever_order_the_database_aggregates(database):
    made = database.write(keys.of_users, ["7", "a b", "用户", "0", "\u2028"])

    def reverse_the_given_rows(connection, cursor, statement, parameters, *_):
        reversed_rows, count = re.subn(
            r"(\) AS anon_\d+)(\) AS anon_\d+)$", r"\1 ORDER BY 1 DESC LIMIT 100\2", statement
        )
        assert count == 1, statement
        return reversed_rows, parameters

    def find(connection):
        event.listen(connection, "before_cursor_execute", reverse_the_given_rows, retval=True)
        return keys.find(connection, users, ["nobody", *made])

    assert database.read(find) == made
    assert database.read(keys.find, users, ["nobody"]) == {}
