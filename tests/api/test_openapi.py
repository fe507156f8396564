import subprocess
from pathlib import Path

from app.api.application import create_app
from app.settings import Settings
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


def parts(value):
    """Every object within a JSON value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from parts(inner)


def test_the_document_has_nothing_that_misleads_a_generator_or_the_docs_page():
    document = create_app(Settings()).openapi()
    for part in parts(document):
        assert "default" not in part
        assert part.get("type") != "object" or part.keys() & {"properties", "additionalProperties"}
        if "in" in part:
            assert not any(isinstance(inner.get("type"), list) for inner in parts(part)), part["name"]
    assert "Default: `10`" in document["components"]["schemas"]["ListRequest"]["properties"]["k"]["description"]
