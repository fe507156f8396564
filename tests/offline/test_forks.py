import csv
import io

USERS = 2100  # Enough to be shared among processes.


def test_processes_write_the_lists_that_one_thread_does_and_in_its_order(rather_on_sqlite):
    rather = rather_on_sqlite
    events = [{"user_id": f"u{n}", "item_id": f"i{n * step % 50}"} for n in range(USERS) for step in (1, 7)]
    rather.open().send(events)

    forked, alone = (rather.run("recommend", "--all", "--k", 3, threads=threads) for threads in (2, 1))

    assert forked.returncode == 0, forked.stderr
    assert len(list(csv.reader(io.StringIO(forked.stdout)))) == 1 + 3 * USERS
    assert forked.stdout == alone.stdout
