import asyncio
import threading

import pytest

from app.errors import InvalidError, OverloadedError, UnavailableError
from app.queues import Batcher, BoundedExecutor


def test_waiting_questions_share_a_trip_and_a_late_one_waits_for_the_next():
    async def scenario():
        trips, late = [], []

        async def trip(questions):
            trips.append(questions)
            if len(trips) == 1:
                late.append(batcher.ask(4))
            return [-question for question in questions]

        batcher = Batcher(trip, trip_size=10, capacity=3)
        asked = [batcher.ask(n) for n in (1, 2, 3)]
        with pytest.raises(OverloadedError):
            batcher.ask(0)
        return await asyncio.gather(*asked), await late[0], trips

    assert asyncio.run(scenario()) == ([-1, -2, -3], -4, [[1, 2, 3], [4]])


def test_a_stuck_executor_refuses_further_calls_until_it_is_free():
    async def scenario():
        executor, thaw, calls = BoundedExecutor("test", seconds=0.05), threading.Event(), []
        for call in (thaw.wait, lambda: calls.append("while stuck")):
            with pytest.raises(UnavailableError):
                await executor.run(call)
        thaw.set()
        while not calls:
            await asyncio.gather(executor.run(calls.append, "after"), asyncio.sleep(0.01), return_exceptions=True)
        return calls[0]

    assert asyncio.run(scenario()) == "after"


def test_one_invalid_question_fails_no_other_in_its_trip():
    async def trip(questions):
        if "bad" in questions:
            raise InvalidError("bad")
        return questions

    async def scenario():
        batcher = Batcher(trip, trip_size=10, capacity=10)
        return await asyncio.gather(*map(batcher.ask, ["a", "b", "bad", "c", "d"]), return_exceptions=True)

    answers = asyncio.run(scenario())
    assert isinstance(answers.pop(2), InvalidError)
    assert answers == ["a", "b", "c", "d"]
