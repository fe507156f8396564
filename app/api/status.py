"""The state of the deployment and of this process, as status and metrics report it."""

from dataclasses import dataclass
from operator import add

from app.domain.recommendation_ids import NO_PLACEMENT
from app.store.books import results
from app.store.books.results import Sums
from app.store.events import counts
from app.store.shelves import placements
from app.store.sql import leases
from app.store.sql.database import Connection
from app.store.sql.head import Head, read_head
from app.store.training import models, runs
from app.store.training.models import StoredModel
from app.training.schedule import why_not_due


@dataclass(frozen=True)
class DeploymentStatus:
    head: Head
    event_counts: dict[str, int]
    users: int
    models: list[StoredModel]
    run_outcomes: dict[runs.State, int]
    worker_alive: bool
    waiting_for: str | None
    by_placement: dict[str, Sums]
    """Lists with no placement, or with one that was deleted, are under the empty name."""

    def events_since(self, model: StoredModel | None) -> int:
        """Events added or removed since this model was trained."""
        return self.head.event_changes - (model.event_changes if model else 0)

    @property
    def training(self) -> str:
        if self.worker_alive:
            return self.waiting_for or "A run is about to start."
        cure = "No worker is running: start `rather worker`, or run `rather train`."
        return f"{self.waiting_for or 'A run is due.'} {cure}"


@dataclass(frozen=True)
class ProcessStatus:
    is_current: bool
    position: int
    model: StoredModel | None
    """The model that serves, which is not the active one if that is damaged or still loading."""

    @property
    def validation_scores(self) -> dict[str, float]:
        metrics = self.model and self.model.report["metrics"]
        return {name: scores["all"]["ndcg"]["mean"] for name, scores in metrics["lists"].items()} if metrics else {}


def read_deployment_status(connection: Connection, train_interval: float) -> DeploymentStatus:
    return DeploymentStatus(
        models=models.newest_first(connection),
        head=read_head(connection),
        event_counts=counts.by_type(connection),
        users=counts.of_users(connection),
        run_outcomes=runs.count_outcomes(connection),
        worker_alive=leases.is_held(connection, leases.WORKER),
        waiting_for=why_not_due(connection, train_interval),
        by_placement=_by_placement(connection),
    )


def _by_placement(connection: Connection) -> dict[str, Sums]:
    sums = dict.fromkeys([NO_PLACEMENT, *(placement.name for placement in placements.read_all(connection))], Sums())
    for (name, is_credited), own in results.read(connection, ["placement"]).items():
        if is_credited:
            name = name if name in sums else NO_PLACEMENT
            sums[name] = Sums(*map(add, sums[name], own))
    return sums
