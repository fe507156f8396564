import pytest
from sqlalchemy import delete, update

from app.errors import DamagedError
from app.store.sql import tables
from app.store.sql.leases import TRAINER, Lease, LeaseLostError
from app.store.training import blobs


@pytest.fixture
def lease(database, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    held = Lease(database, TRAINER, 60)
    assert database.write(held.acquire)
    return held


def test_a_blob_comes_back_whole_or_not_at_all(database, lease):
    name = blobs.save(lease, bytes(range(250)))
    assert database.read(blobs.load, name) == bytes(range(250))
    database.write(lambda tx: tx.connection.execute(delete(tables.chunks).filter_by(number=2)))
    with pytest.raises(DamagedError):
        database.read(blobs.load, name)


def test_a_sweep_removes_only_what_nothing_points_to(database, lease):
    kept, orphan = blobs.save(lease, b"k" * 250), blobs.save(lease, b"o" * 250)
    database.write(lambda tx: setattr(tx.head, "trend_blob", kept))
    blobs.sweep(lease)
    assert database.read(blobs.load, kept) == b"k" * 250
    with pytest.raises(DamagedError):
        database.read(blobs.load, orphan)


def test_a_trainer_whose_lease_was_taken_can_store_nothing(database, lease):
    rival = Lease(database, TRAINER, 60)
    assert not database.write(rival.acquire)
    database.write(lambda tx: tx.connection.execute(update(tables.leases).values(expires_at=0)))
    assert database.write(rival.acquire)
    with pytest.raises(LeaseLostError):
        blobs.save(lease, b"late")
