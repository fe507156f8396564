"""Rather installed from a wheel, far from the checkout, with nothing but what it declares."""

import re
import subprocess
import sys

from tests.conftest import ROOT
from tests.harness import Deployment, eventually, two_clusters


def test_a_wheel_migrates_imports_trains_and_serves(slow, sqlite_url, tmp_path):
    # The wheel is built from the source archive, so that one is checked too.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv/bin"
    pins = ROOT / "requirements/run.txt"
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", "--constraint", pins, wheel], check=True)
    (tmp_path / "app.py").write_text("raise SystemExit('A file of the user was taken for the package.')")
    rows = [f"{event['user_id']},{event['item_id']}" for event in two_clusters()]
    (tmp_path / "events.csv").write_text("\n".join(["user_id,item_id", *rows]))

    with Deployment(sqlite_url, tmp_path, programs / "rather") as rather:
        for arguments in (["migrate"], ["import", "events.csv"], ["train"]):
            result = rather.run(*arguments)
            assert result.returncode == 0, result.stderr
        api = rather.serve()

        assert {item_id[0] for item_id in api.ids_for("a0")} == {"a"}
        assert api.list_for("a0")["model_version"] == 1
        eventually(lambda: api.read("/status")["worker_alive"])
        for page in ("/", "/docs"):
            files = re.findall(r'(?:src|href)="([^"#]+\.(?:js|css))"', api.get(page).text)
            assert {api.get(file).status_code for file in files} == {200}
