"""The compose file's commands and environment, on an install of only what the Dockerfile copies."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from distributed import Client

from tests.harness import PATIENCE, Deployment, eventually, two_clusters
from tests.packaging.image import Image
from tests.postgres import free_port

PASSWORD = "p@ss/word"


@pytest.fixture
def image(slow):
    with TemporaryDirectory(prefix="rather-image-") as root:  # pytest's own folders are closed to other users.
        yield Image(Path(root))


def test_the_composed_services_train_and_serve_without_root_on_a_read_only_install(
    image, compose, own_postgres, tmp_path
):
    url, api_port, dask_port = own_postgres.create_database(), free_port(), free_port()
    own_postgres.require_password(PASSWORD)
    shell = {"POSTGRES_PASSWORD": PASSWORD, "RATHER_DASK_ADDRESS": "tcp://scheduler:8786"}
    services = compose("--profile", "cluster", **shell)
    # Only addresses change, since all the containers share this machine's loopback.
    addresses = {
        "postgresql://rather@postgres:5432/rather": url,
        "0.0.0.0": "127.0.0.1",
        "8000": str(api_port),
        "//scheduler": "//127.0.0.1",
        "8786": str(dask_port),
    }

    def local(text):
        return re.sub("|".join(addresses), lambda found: addresses[found[0]], text)

    def start(name, *more):
        service = services[name]
        command = [*(service.get("entrypoint") or image.entrypoint), *map(local, service["command"]), *more]
        variables = {name: local(value) for name, value in service.get("environment", {}).items() if value}
        return rather.spawn(command, **image.process_options(**variables))

    with Deployment(url, tmp_path) as rather:
        loopback = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
        start("scheduler", *loopback)
        start("dask-worker", *loopback)
        cluster = rather.enter_context(Client(f"tcp://127.0.0.1:{dask_port}", timeout=PATIENCE))
        cluster.wait_for_workers(1, PATIENCE)
        worker, api = start("worker"), rather.connect(start("api"), api_port)

        api.send(two_clusters())

        eventually(lambda: "Run " in worker.log.read_text() or worker.poll(), seconds=2 * PATIENCE)
        assert "Run 1 published" in worker.log.read_text()
        eventually(lambda: api.list_for("a0")["model_version"])
        assert {item_id[0] for item_id in api.ids_for("a0")} == {"a"}
        assert cluster.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        _, *health_check = services["api"]["healthcheck"]["test"]
        subprocess.run(list(map(local, health_check)), check=True, **image.process_options())
        assert image.user, "root runs nothing"
        for process in (worker, api.process):
            process.terminate()
            assert process.wait(PATIENCE) == 0
