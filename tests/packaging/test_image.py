"""The image, built from the Dockerfile, and run with the compose file's commands and environment."""

import os
import re
import shutil

import pytest
from distributed import Client

from tests.conftest import ROOT, require
from tests.harness import PATIENCE, Deployment, eventually, two_clusters
from tests.packaging.buildah import kill_inside, private_buildah, terminate_inside
from tests.postgres import free_port

PASSWORD = "p@ss/word"
LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def buildah(tmp_path_factory):
    require(os.geteuid() == 0, "root, to mount and chroot")
    require(shutil.which("buildah") and shutil.which("mmdebstrap"), "buildah and mmdebstrap")
    with private_buildah(tmp_path_factory.mktemp("buildah")) as buildah:
        yield buildah


@pytest.fixture
def image(buildah):
    """The configuration of the image `rather`."""
    (base,) = set(re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    buildah.stand_in_for(base)
    return buildah.build(ROOT, "rather")


@pytest.fixture
def url(own_postgres, postgres_settings):
    """A database on a server with the compose file's settings, which asks for the password."""
    url = own_postgres.create_database()
    with (own_postgres.folder / "data/postgresql.conf").open("a") as file:
        file.writelines(f"{name} = '{value}'\n" for name, value in postgres_settings.items())
    own_postgres.require_password(PASSWORD)  # This restarts it.
    return url


def stop(*processes):
    for process in processes:
        terminate_inside(process)
        assert process.wait(PATIENCE) == 0, process.log.read_text()


# The image has another patch release of Python than the client that looks into its cluster.
@pytest.mark.filterwarnings("ignore::distributed.versions.VersionMismatchWarning")
def test_the_composed_services_train_serve_and_restart_without_root_on_a_read_only_install(
    url, compose, buildah, image, tmp_path
):
    api_port, dask_port = free_port(), free_port()
    services = compose("--profile", "cluster", POSTGRES_PASSWORD=PASSWORD, RATHER_DASK_ADDRESS="tcp://scheduler:8786")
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
        """Each time in a new container, as after `docker compose down`."""
        service, container = services[name], buildah.create("rather")
        command = [*(service.get("entrypoint") or image["Entrypoint"]), *map(local, service["command"]), *more]
        variables = {name: local(value) for name, value in service.get("environment", {}).items() if value}
        process = rather.spawn(buildah.command(container, command, variables))
        process.container = container
        rather.callback(kill_inside, process)
        return process

    def kernels_in(container):
        """With their times, since a stale kernel is compiled again under the same name."""
        listing = r'find "$NUMBA_CACHE_DIR" -name "*.nbc" -printf "%f %T@\n"'
        return set(buildah.output(container, "sh", "-c", listing).splitlines())

    untouched = buildah.create("rather")
    assert buildah.output(untouched, "id", "-u") != "0"
    assert buildah.output(untouched, "find", "/opt/rather", "-writable") == ""
    assert buildah.output(untouched, "find", "/opt/rather", "-name", "*.nbc") == "", "the checkout's caches stay out"
    built_kernels = kernels_in(untouched)
    assert built_kernels

    with Deployment(url, tmp_path) as rather:
        scheduler, dask_worker = start("scheduler", *LOOPBACK), start("dask-worker", *LOOPBACK)
        cluster = rather.enter_context(Client(f"tcp://127.0.0.1:{dask_port}", timeout=PATIENCE))
        cluster.wait_for_workers(1, PATIENCE)
        worker, api = start("worker"), rather.connect(start("api"), api_port)

        api.send(two_clusters())

        eventually(lambda: "Run " in worker.log.read_text() or worker.poll() is not None, seconds=2 * PATIENCE)
        assert "Run 1 published" in worker.log.read_text()
        eventually(lambda: api.list_for("a0")["model_version"])
        listed = api.ids_for("a0")
        assert {item_id[0] for item_id in listed} == {"a"}
        assert cluster.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        _, *health_check = services["api"]["healthcheck"]["test"]
        buildah.output(api.process.container, *map(local, health_check))
        assert "Compiling" not in api.process.log.read_text()
        for process in (api.process, worker, dask_worker):
            assert kernels_in(process.container) == built_kernels
        stop(worker, api.process)

        api = rather.connect(start("api"), api_port)
        assert not api.read("/status")["worker_alive"]
        worker = start("worker")
        eventually(lambda: api.read("/status")["worker_alive"])

        assert api.list_for("a0")["model_version"] == 1
        assert api.ids_for("a0") == listed
        cluster.close()
        stop(worker, api.process, dask_worker, scheduler)
