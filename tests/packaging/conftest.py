import json
import os
import shutil
import subprocess

import pytest

from tests.conftest import ROOT, require


@pytest.fixture
def compose_file():
    """Gives the whole file as Compose reads it, in a shell that has only the given variables."""
    program = shutil.which("docker-compose")
    require(program, "docker-compose on the PATH")

    def read(*options, **variables):
        command = [program, "--env-file", os.devnull, *options, "config", "--format", "json"]
        return json.loads(subprocess.check_output(command, cwd=ROOT, env=variables))

    return read


@pytest.fixture
def compose(compose_file):
    """Gives only the services."""
    return lambda *options, **variables: compose_file(*options, **variables)["services"]


@pytest.fixture
def postgres_settings(compose):
    """What the `postgres` service's command sets with `-c NAME=VALUE`."""
    program, *options = compose()["postgres"]["command"]
    assert (program, set(options[::2])) == ("postgres", {"-c"})
    return dict(setting.split("=", 1) for setting in options[1::2])
