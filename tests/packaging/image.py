"""The Dockerfile carried out without an engine, in a folder that stands for the root of the image."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT

IS_ROOT = os.geteuid() == 0
# Root's own Python may lie where no other user can read it.
PYTHON = Path("/usr/bin/python3") if IS_ROOT else Path(sys.executable).resolve()
_IMAGE_PATH = re.compile(r"(?=/(?:opt/rather|source|data|var/cache/rather)\b)")


class Image:
    """Both stages share the folder. The host stands in for the base image and its system packages."""

    def __init__(self, root):
        self.root, self.folder, self.user, self.entrypoint = root, root, None, []
        root.chmod(0o755)
        (root / "bin").mkdir()
        (root / "bin/python").symlink_to(PYTHON)
        self.variables = {"PATH": f"{root}/bin:/usr/bin:/bin"}
        for line in (ROOT / "Dockerfile").read_text().splitlines():
            if line and not line.startswith("#"):
                self._carry_out(*_IMAGE_PATH.sub(str(root), line).split(" ", 1))

    def process_options(self, **variables):
        """For `subprocess`: as the image's user, and with nothing from our own environment."""
        identity = {"user": self.user, "group": self.user, "extra_groups": []} if IS_ROOT and self.user else {}
        return {"cwd": self.folder, "env": variables | self.variables, **identity}

    def _carry_out(self, instruction, text):
        match instruction, text.split():
            case ("FROM" | "EXPOSE" | "CMD", _) | ("RUN", ["apt-get", *_]):
                pass
            case "ENV", pairs:
                self.variables |= dict(pair.replace("$PATH", self.variables["PATH"]).split("=") for pair in pairs)
            case "WORKDIR", [folder]:
                self.folder = Path(folder)
                self.folder.mkdir(exist_ok=True)
            case "COPY", ["--from=build", source, target] if source == target:
                shutil.rmtree(self.folder)  # The first stage's sources stay behind.
                subprocess.run(["chmod", "-R", "a-w", target], check=True)
            case "COPY", [*sources, target]:
                for source in sources:
                    _copy(source, self.folder / target)
            case "RUN", ["useradd", "--uid", user, _, "&&", "install", "--directory", "--owner", _, *folders]:
                for folder in folders:
                    Path(folder).mkdir(parents=True)
                    os.chown(folder, int(user) if IS_ROOT else -1, -1)
            case "RUN", _:
                inherited = {} if self.user else os.environ  # It says how pip reaches its index.
                subprocess.run(text, shell=True, check=True, **self.process_options(**inherited))
            case "USER", [user]:
                self.user = int(user)
            case "ENTRYPOINT", _:
                self.entrypoint = json.loads(text)
            case _:
                raise NotImplementedError(f"{instruction} {text}")


def _copy(source, folder):
    assert f"!{Path(source).parts[0]}" in (ROOT / ".dockerignore").read_text().split()
    if (ROOT / source).is_dir():
        shutil.copytree(ROOT / source, folder, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        folder.mkdir(exist_ok=True)
        shutil.copy(ROOT / source, folder)
