"""Keeping every item embedded. Of all processes, the one that holds the lease does so."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from app.domain.texts import text_of
from app.errors import MissingTableError, UnavailableError
from app.settings import Settings
from app.store.items import catalogue, embeddings
from app.store.items.embeddings import EncoderState
from app.store.sql import leases
from app.store.sql.database import Database
from app.store.sql.leases import ENCODER, Lease, LeaseLostError
from app.store.sql.schema import check_whole
from app.training.embedding.encoder import SentenceEncoder
from app.training.embedding.model_files import EncoderError

POLL_SECONDS = 0.5
FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 15, 600
_STOP_SECONDS, _LOG_SECONDS = 3, 30
_AT_ONCE = 200  # Items, which take about a second.
_LONGEST_CAUSE = 400
_INTERRUPTIONS = UnavailableError, MissingTableError, LeaseLostError

logger = logging.getLogger(__name__)


@contextmanager
def embedding(database: Database, settings: Settings) -> Iterator[None]:
    """For a worker: on a thread of its own, so that no training holds a new item up."""
    embedder = Embedder(database, settings)
    thread = threading.Thread(target=embedder.keep_up, name="embedder", daemon=True)
    thread.start()
    try:
        yield
    finally:
        embedder.stopping.set()
        thread.join(_STOP_SECONDS)  # It may be downloading.


class Embedder:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.stopping = threading.Event()
        self._database, self._model, self._threads = database, settings.text_model, settings.threads
        self._lease = Lease(database, ENCODER, settings.lease_seconds)
        self._logged_at = time.monotonic()

    def catch_up(self, show: Callable[[float], None]) -> bool:
        """Embed all that waits. False means that another process is at it. Raises `EncoderError`."""
        assert self._model
        if not self._acquire():
            return False
        with self._lease.kept(), self._problems_noted(self._model):
            self._embed_waiting(self._start(self._model), show)
        return True

    def keep_up(self) -> None:
        """Until `stopping` is set. With no model, it ends once an earlier one's embeddings are gone."""
        pause, retry = 0.0, FIRST_RETRY_SECONDS
        while not self.stopping.wait(pause):
            pause = POLL_SECONDS
            try:
                self._database.read(check_whole)
                if self._model:
                    self._take_turn(self._model)
                elif state := self._database.read(embeddings.read_state):
                    self._retire(state)
                else:
                    return
            except _INTERRUPTIONS:
                continue  # The worker's own thread migrates, and logs any outage.
            except Exception as error:
                logger.warning("%s", error, exc_info=not isinstance(error, EncoderError))
                pause, retry = retry, min(2 * retry, _LONGEST_RETRY_SECONDS)

    def _acquire(self) -> bool:
        # Asked first without the lock, so that a waiting worker holds up no writer.
        return not self._database.read(leases.is_held, ENCODER) and self._database.write(self._lease.acquire)

    def _take_turn(self, model: str) -> None:
        if self._acquire():
            with self._lease.kept(), self._problems_noted(model):
                encoder = self._start(model)
                self._embed_waiting(encoder, self._log_progress)
                while not self.stopping.wait(POLL_SECONDS):
                    self._embed_waiting(encoder, self._log_progress)

    def _retire(self, state: EncoderState) -> None:
        if self._acquire():
            logger.warning("RATHER_TEXT_MODEL is no longer set, so the embeddings by %s are dropped.", state.model)
            with self._lease.kept():
                self._clear(state.model)
                self._lease.write(embeddings.save_state, None)

    def _start(self, model: str) -> SentenceEncoder:
        """Another model's embeddings are cleared only once this one has been seen to work."""
        encoder, state = SentenceEncoder(model), self._database.read(embeddings.read_state)
        if state and state.checksum != encoder.checksum:
            self._clear(model)
        self._lease.write(embeddings.save_state, EncoderState(model, encoder.checksum))
        return encoder

    def _clear(self, model: str) -> None:
        self._lease.write(embeddings.save_state, EncoderState(model))
        after = -1
        while cleared := self._lease.write(embeddings.clear_some, after):
            catalogue.let_replicas_follow(self._database, len(cleared))
            after = cleared[-1]

    def _embed_waiting(self, encoder: SentenceEncoder, show: Callable[[float], None]) -> None:
        read, done, total = self._database.read, 0, 0
        # A restore may have brought another model's embeddings, and even this process's lease.
        if not (state := read(embeddings.read_state)) or state.checksum != encoder.checksum:
            raise LeaseLostError(ENCODER)
        with ThreadPoolExecutor(self._threads, "encoder") as pool:
            while not self.stopping.is_set() and (keys := read(embeddings.waiting_keys, _AT_ONCE)):
                if done >= total:
                    total = done + max(read(embeddings.count_waiting), len(keys))
                items = list(read(catalogue.by_key, keys).values())
                texts = [text_of(item.listing) for item in items]
                distinct = list(set(texts))  # A product's sizes often have one text.
                made = dict(zip(distinct, pool.map(encoder.embed, distinct), strict=True))
                self._lease.write(embeddings.save, items, [made[text] for text in texts])
                done += len(items)
                show(min(done / total, 1))

    def _log_progress(self, share: float) -> None:
        if share < 1 and time.monotonic() - self._logged_at > _LOG_SECONDS:
            logger.info("Embedding items: %d%% done.", 100 * share)
            self._logged_at = time.monotonic()

    @contextmanager
    def _problems_noted(self, model: str) -> Iterator[None]:
        """Whatever the model's libraries raise is stored for `/status`, and becomes an `EncoderError`."""
        try:
            yield
        except _INTERRUPTIONS:
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, EncoderError) else f"{type(error).__name__}: {error}"
            words = f"The text model {model!r} cannot be used. {cause[:_LONGEST_CAUSE]}".split()
            problem = "".join(filter(str.isprintable, " ".join(words)))
            state = self._database.read(embeddings.read_state)
            self._lease.write(embeddings.save_state, EncoderState(model, state.checksum if state else None, problem))
            raise EncoderError(problem) from error
