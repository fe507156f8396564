"""Getting a process's kernels ready, without keeping a newcomer waiting."""

import asyncio
import logging
import subprocess
import sys
from contextlib import ExitStack

from app.errors import CompilingError
from app.ranking.kernels import jit
from app.replica.warm_up import warm_up

# Up to these, lists made in plain Python take a fraction of a second.
_MOST_POSITIONS, _MOST_ITEMS = 20_000, 10_000
# -P keeps the current folder off the path, where a user's own app.py would shadow this package.
_COMPILER = [sys.executable, "-P", "-c", "from app.replica.warm_up import warm_up; warm_up()"]
_POLL_SECONDS = 0.2

logger = logging.getLogger(__name__)


class Kernels:
    """Interpreting affects the whole process, so only one that does nothing but serve `may_interpret`."""

    def __init__(self, may_interpret: bool) -> None:
        self._may_interpret, self._until_compiled = may_interpret, ExitStack()
        self._is_prepared = False
        self._compiling: asyncio.Task[None] | None = None

    async def prepare(self) -> None:
        if self._is_prepared:
            return
        if not self._may_interpret:
            await asyncio.to_thread(warm_up)
        elif not await asyncio.to_thread(jit.load_for, warm_up):
            logger.warning("Compiling, once for this install, for about a minute. Meanwhile a small log is served.")
            self._until_compiled.enter_context(jit.interpreted())
            self._compiling = asyncio.create_task(self._compile())
        self._is_prepared = True

    def require_for(self, position: int, item_count: int) -> None:
        if self._compiling and (position > _MOST_POSITIONS or item_count > _MOST_ITEMS):
            raise CompilingError

    def close(self) -> None:
        if self._compiling:
            self._compiling.cancel()
        self._until_compiled.close()

    async def _compile(self) -> None:
        """Another process fills the cache, since here the compiler would hold the GIL against requests."""
        with self._until_compiled as stack:
            compiler = stack.enter_context(subprocess.Popen(_COMPILER, start_new_session=True))
            stack.callback(compiler.kill)
            while compiler.poll() is None:
                await asyncio.sleep(_POLL_SECONDS)
            await asyncio.to_thread(jit.compile_for, warm_up)
        self._compiling = None
        logger.warning("Compiled. Lists now come at full speed.")
