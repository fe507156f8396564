"""Every failure that Rather expects. A message names the cause and the cure."""

from typing import ClassVar


class RatherError(Exception):
    status: ClassVar[int] = 500


class MalformedError(RatherError):
    status = 400


class UnauthorizedError(RatherError):
    status = 401


class ForbiddenError(RatherError):
    status = 403


class NotFoundError(RatherError):
    status = 404


class UnknownUserError(NotFoundError):
    def __init__(self, user_id: str) -> None:
        super().__init__(f"user_id: no event or attributes are stored for the user {user_id!r}.")


class ConflictError(RatherError):
    status = 409


class StaleError(RatherError):
    """A write was made on condition of a version that is not the stored one."""

    status = 412


class TooLargeError(RatherError):
    status = 413


class UnsupportedMediaError(RatherError):
    status = 415


class InvalidError(RatherError):
    status = 422


class UnavailableError(RatherError):
    """The database cannot be used just now."""

    status = 503


class RestoredError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("The database has lost writes that this process had read: it was restored, or failed over.")


class CompilingError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("This install is compiling its code, which a log of this size needs. Retry within a minute.")


class QueryError(RatherError):
    """The database answered, and refused a statement. Unlike an outage, this does not pass by itself."""


class MissingTableError(QueryError):
    def __init__(self, detail: str) -> None:
        super().__init__(
            f"A table is missing or not whole ({detail}). Unless a restore is under way, run `rather migrate`."
        )


class OverloadedError(RatherError):
    status = 503

    def __init__(self) -> None:
        super().__init__("Too many requests are waiting. Retry shortly, or add replicas.")


class DamagedError(RatherError):
    """Stored bytes do not match their checksum."""


class UnfitError(RatherError):
    """A model, with its checkpoint, cannot make some kind of list."""


def describe_lack_of_memory(error: MemoryError) -> str:
    detail = f" ({error})" if str(error) else ""
    return f"Ran out of memory{detail}. Free some, or raise this process's limit: `ulimit -v`, or its container's."
