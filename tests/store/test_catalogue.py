import pytest

from app.domain.items import ItemPatch
from app.errors import InvalidError
from app.store.items import catalogue


def test_a_batch_that_is_applied_in_groups_is_still_all_or_nothing(database, monkeypatch):
    def set_vectors(*lengths):
        return database.write(catalogue.edit, [ItemPatch(item_id=n, vector=[1] * k) for n, k in enumerate(lengths)])

    def stored_lengths():
        return [len(item.listing.vector) // 4 for item in database.read(catalogue.read, "01234")]

    monkeypatch.setattr(catalogue, "_EDITED_AT_ONCE", 2)
    assert set_vectors(2, 2, 2, 2, 2) == (5, 0)
    with pytest.raises(InvalidError, match=r"\[0\]\.vector: has 3 numbers"):
        set_vectors(3, 3, 3, 3)
    assert stored_lengths() == [2] * 5
    assert set_vectors(3, 3, 3, 3, 3) == (0, 5)
    assert stored_lengths() == [3] * 5
