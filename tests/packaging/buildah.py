"""Builds and runs images with Buildah, which needs no daemon and no container registry."""

import json
import os
import ssl
import subprocess
from contextlib import contextmanager, suppress

import psutil

_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# Buildah keeps notes here, wherever its storage is.
_CACHES = ["/var/lib/containers", "/var/cache/containers"]


@contextmanager
def private_buildah(folder):
    """All is stored in memory, at `folder` in a mount namespace of its own.

    The namespace lasts while we hold its first process's input open, so no mount or file outlives even a killed test.
    """
    script = 'for folder; do mkdir -p "$folder"; mount -t tmpfs tmpfs "$folder"; done; echo mounted; cat'
    hold = ["unshare", "--mount", "sh", "-ec", script, "sh", folder, *_CACHES]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "could not mount"
        yield Buildah(folder, holder.pid)


class Buildah:
    def __init__(self, folder, holder):
        self._inside = ["nsenter", "--mount", f"--target={holder}", "env", f"TMPDIR={folder}"]
        storage = [f"--root={folder}/storage", f"--runroot={folder}/state", "--storage-driver=overlay"]
        self._buildah = [*self._inside, "buildah", *storage]

    def stand_in_for(self, name):
        """Debian with its own Python, under the name of an image such as `python:3.11-slim-bookworm`."""
        container = self.create("scratch")
        root = self._call("mount", container)
        # mmdebstrap does what debootstrap does, in half the time. Like the real image, this fetches no translations.
        options = [
            "--variant=apt",
            "--include=passwd,python3-venv,python-is-python3",
            '--aptopt=Acquire::Languages "none"',
        ]
        release = name.rpartition("-")[2]
        subprocess.run([*self._inside, "mmdebstrap", *options, release, root], check=True)
        # So that pip reaches its index the way that it does on this machine.
        trusted = os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile or _CERTIFICATES
        self._call("copy", container, os.path.realpath(trusted), _CERTIFICATES)
        variables = {one: os.environ[one] for one in ("PIP_INDEX_URL", "PIP_DEFAULT_TIMEOUT") if one in os.environ}
        variables |= {"PIP_CERT": _CERTIFICATES, "PATH": "/usr/sbin:/usr/bin"}
        self._call("config", *_env_options(variables), container)
        self._call("commit", "--rm", container, name)

    def build(self, context, name):
        """Gives the image's configuration."""
        options = ["--isolation=chroot", "--pull-never", "--layers=false", f"--tag={name}"]
        subprocess.run([*self._buildah, "bud", *options, context], check=True)
        return json.loads(self._call("inspect", "--type=image", name))["OCIv1"]["config"]

    def create(self, image):
        """Gives the name of a new container."""
        return self._call("from", "--pull-never", image)

    def command(self, container, arguments, variables):
        """It runs as the image's user on this machine's network, and ends with the program's exit code."""
        return [*self._buildah, "run", "--isolation=chroot", *_env_options(variables), container, "--", *arguments]

    def output(self, container, *arguments):
        return subprocess.check_output(self.command(container, arguments, {}), text=True).strip()

    def _call(self, *arguments):
        return subprocess.check_output([*self._buildah, *arguments], text=True).strip()


def terminate_inside(process):
    """Send SIGTERM to the program that a `Buildah.command` runs. Buildah itself would pass it on as SIGKILL."""
    inside = psutil.Process(process.pid)
    while "buildah" in inside.cmdline()[0]:
        (inside,) = inside.children()
    inside.terminate()


def kill_inside(process):
    """With no PID namespace, a program's children would outlive it."""
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


def _env_options(variables):
    return [f"--env={name}={value}" for name, value in variables.items()]
