import numpy as np
import pytest
from numba import njit

from app.ranking.kernels import block_bounds
from app.ranking.kernels.block_bounds import LANES, STAGE, ZERO_CODE, tighten


@pytest.mark.parametrize("is_portable", [False, True])
def test_the_compiled_step_gives_what_its_python_does_on_any_processor(is_portable, monkeypatch):
    if is_portable:
        monkeypatch.setattr(block_bounds, "_has_avx2", lambda _: False)
    compiled = njit(lambda a, b, c, d, e, f, g, h, i: tighten(a, b, c, d, e, f, g, h, i))
    random = np.random.default_rng(0)
    codes = (ZERO_CODE + random.integers(-35, 36, (3, STAGE // 2, LANES, 2))).astype("u1")
    queries, rests = (
        random.integers(-27, 28, (2, STAGE)).astype("i1"),
        random.integers(256, size=(3, LANES), dtype="u1"),
    )
    answers = set()
    for floor in np.float32([0, 20, 40, 1000]):
        ours, theirs = np.ones((2, LANES), "f4")
        numbers = np.float32(0.01), np.float32(0.01), floor
        answers.add(answer := tighten(codes, rests, 2, queries, 1, theirs, *numbers))
        assert compiled(codes, rests, 2, queries, 1, ours, *numbers) == answer
        assert ours == pytest.approx(theirs, abs=1e-4)
    assert answers == {True, False}
