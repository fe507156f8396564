"""One copy of a model for all the processes on a host: a temporary file that each of them maps.

A mapping holds a shared lock on its file for as long as it lives. A file that no one has locked is
left over, however its processes ended, and is deleted by the next to look.
"""

import fcntl
import mmap
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO


def map_shared(name: str, chunks: Iterable[bytes]) -> mmap.mmap:
    """`chunks` is read only if no other process holds the file. It gets its name once it is whole."""
    remove_unused()
    path = _folder() / name
    with suppress(FileNotFoundError), path.open("rb") as held:
        return _map(held)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix="partial-") as partial:
        fcntl.flock(partial, fcntl.LOCK_SH)
        partial.writelines(chunks)
        partial.flush()
        with suppress(FileNotFoundError):
            with suppress(FileExistsError):  # Another process was quicker, and its copy is the one to share.
                path.hardlink_to(partial.name)
            with path.open("rb") as held:
                return _map(held)
        return _map(partial)


def remove_unused() -> None:
    with suppress(OSError):
        for path in _folder().iterdir():
            with suppress(OSError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()


def _map(file: IO[bytes]) -> mmap.mmap:
    fcntl.flock(file, fcntl.LOCK_SH)
    # Copy-on-write, though nothing writes: Numba would compile every kernel again for read-only arrays.
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def _folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"rather-models-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    return folder
