"""The row of totals that a report or a spreadsheet puts under a table."""

import re
from collections.abc import Callable

from app.ingest.files.readers.scratch import Scratch

_LABEL = re.compile(
    r"(?i)((grand )?totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|suma|razem|total (général|general|geral))"
    r" ?([:(].*)?"
)
_AMOUNT = re.compile(r"([A-Z]{3})?[\W\d]*([A-Z]{3})?")


def leave_out(scratch: Scratch, width: int, warn: Callable[[str], object]) -> None:
    """Only the last row can be one: a label such as `Total`, and after it nothing but numbers."""
    last_two = scratch.run(r"SELECT line, COLUMNS('^c\d+$') FROM cells ORDER BY line DESC LIMIT 2")
    if len(last_two) < 2 or width < 2:
        return
    line, *cells = last_two[0]
    label, *amounts = [cell for cell in cells if cell] or [""]
    if _LABEL.fullmatch(label) and all(map(_AMOUNT.fullmatch, amounts)):
        scratch.run("DELETE FROM cells WHERE line = ?", line)
        warn(f"its last row begins with {label[:80]!r}, and is left out as a row of totals.")
