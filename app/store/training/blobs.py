"""Large immutable values, in chunks so that no transaction is long. A blob's name holds its checksum."""

import hashlib
import uuid
from collections.abc import Iterator
from itertools import count

from sqlalchemy import Connection, delete, insert, select

from app.errors import DamagedError
from app.store.sql.database import Transaction, give_way
from app.store.sql.leases import Lease
from app.store.sql.tables import chunks, models

CHUNK_BYTES = 4 * 1024 * 1024


def save(lease: Lease, data: bytes) -> str:
    """Store `data`, and return the name that something must then point to."""
    name = f"{hashlib.sha256(data).hexdigest()}.{uuid.uuid4().hex}"

    def save_chunk(transaction: Transaction, number: int, start: int) -> None:
        chunk = {"blob": name, "number": number, "data": data[start : start + CHUNK_BYTES]}
        transaction.connection.execute(insert(chunks), chunk)

    for number, start in enumerate(range(0, len(data), CHUNK_BYTES)):
        lease.write(save_chunk, number, start)
        give_way()
    return name


def stream(connection: Connection, name: str) -> Iterator[bytes]:
    """The chunks in order. The checksum is known only at the end, so trust none before then."""
    checksum = hashlib.sha256()
    for number in count():
        chunk = connection.scalar(select(chunks.c.data).where(chunks.c.blob == name, chunks.c.number == number))
        if chunk is None:
            break
        checksum.update(chunk)
        yield chunk
    if checksum.hexdigest() != name.partition(".")[0]:
        raise DamagedError("its stored bytes do not match their checksum")


def load(connection: Connection, name: str) -> bytearray:
    data = bytearray()
    for chunk in stream(connection, name):
        data += chunk
    return data


def sweep(lease: Lease) -> None:
    """Delete what nothing points to. Only the trainer may, since a blob still being saved looks unused."""

    def delete_chunk(transaction: Transaction) -> bool:
        unused = chunks.c.blob.not_in(select(models.c.blob)), chunks.c.blob != transaction.head.trend_blob
        found = transaction.connection.execute(select(*chunks.c["blob", "number"]).where(*unused).limit(1)).first()
        if found:
            transaction.connection.execute(delete(chunks).filter_by(**found._mapping))
        return found is not None

    while lease.write(delete_chunk):
        give_way()
