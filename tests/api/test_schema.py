import subprocess
from pathlib import Path

from tests.harness import COMMAND, two_clusters

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(rather):
    api = rather.serve("--no-trainer")
    # Ids that the generator is likely to hit upon, so that it also sees replies that are not empty.
    api.send([*two_clusters(), {"user_id": "0", "item_id": "0"}, {"user_id": "0", "item_id": "a-1"}])
    rather.train()
    command = [Path(COMMAND).with_name("schemathesis"), "run", f"{api.base_url}/openapi.json", "--checks", CHECKS]
    options = ["--seed=0", "--max-examples=15", "--phases=coverage,fuzzing", "--suppress-health-check=all"]
    result = subprocess.run([*command, *options], cwd=rather.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]
