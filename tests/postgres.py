"""A real Postgres server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
from psycopg import sql


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Postgres:
    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="rather-postgres-"))
        # The server refuses to run as root.
        self.owner = "postgres" if os.geteuid() == 0 else None
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self._run("initdb", "--auth=trust", "--username=rather", "--encoding=UTF8", "--no-sync")

    def start(self, before=None):
        """`before` runs in the new process, and can set limits on it."""
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log", preexec_fn=before)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def freeze(self):
        self._for_each_process(psutil.Process.suspend)

    def thaw(self):
        self._for_each_process(psutil.Process.resume)

    def remove(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.thaw()
            self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://rather@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def require_password(self, password):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql.SQL("ALTER ROLE rather PASSWORD {}").format(password))
        self.stop()
        (self.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        self.start()

    def _for_each_process(self, act):
        parent = psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))
        act(parent)
        for child in parent.children():
            with suppress(psutil.NoSuchProcess):
                act(child)

    def _run(self, program, *arguments, **options):
        command = [find_programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.owner, cwd=self.folder, check=True, capture_output=True, **options)
