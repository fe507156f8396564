"""Training runs and the models that they publish."""

from typing import Annotated

from fastapi import Query
from pydantic import Field
from typing_extensions import TypedDict

from app.api.http.routing import Number, Service, new_router
from app.domain.values import Strict
from app.store.training import models, runs
from app.training.records import (
    ModelRecord,
    RunRecord,
    describe_model,
    describe_models,
    describe_run,
    read_run,
    read_runs,
)

router = new_router("Models")


class Runs(TypedDict):
    trainings: list[RunRecord]


class Models(TypedDict):
    models: list[ModelRecord]


class Newest(Strict):
    limit: int = Field(50, ge=1, le=1000)


@router.post("/trainings", status_code=202)
async def request_training(service: Service) -> RunRecord:
    """Ask the worker for a run now. If one is queued already, that is the answer."""
    return describe_run(await service.database.write(runs.request))


@router.get("/trainings")
async def read_trainings(query: Annotated[Newest, Query()], service: Service) -> Runs:
    """Runs, newest first."""
    return {"trainings": await service.database.read(read_runs, query.limit)}


@router.get("/trainings/{run_id}")
async def read_training(run_id: Number, service: Service) -> RunRecord:
    """One run: how far it is, or what became of it and why."""
    return await service.database.read(read_run, run_id)


@router.get("/models")
async def read_models(service: Service) -> Models:
    """The last five models and any pinned one, newest first."""
    return {"models": await service.database.read(describe_models)}


@router.delete("/models/pin", status_code=204)
async def unpin_model(service: Service) -> None:
    """Let the newest model serve again."""
    await service.database.write(models.unpin)


@router.get("/models/{version}")
async def read_model(version: Number, service: Service) -> ModelRecord:
    """One model's settings, data size and held-out metrics."""
    return await service.database.read(describe_model, version)


@router.post("/models/{version}/activate")
async def activate_model(version: Number, service: Service) -> ModelRecord:
    """Serve this model, and pin it: newer ones are stored, but do not take over."""
    await service.database.write(models.pin, version)
    return await service.database.read(describe_model, version)
