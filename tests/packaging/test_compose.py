"""The compose file, as Compose itself reads it."""

from app.settings import Settings

CLUSTER = ("--profile", "cluster")


def test_postgres_the_api_and_the_worker_start_by_default(compose):
    services = compose()

    assert services.keys() == {"postgres", "api", "worker"}
    assert [volume["type"] for volume in services["postgres"]["volumes"]] == ["volume"]
    for name in ("api", "worker"):
        assert services[name]["depends_on"]["postgres"]["condition"] == "service_healthy"


def test_only_the_api_and_the_proxy_are_published_and_only_on_loopback(compose):
    services = compose(*CLUSTER)

    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]

    assert published == [("api", "127.0.0.1"), ("proxy", "127.0.0.1")]


def test_every_setting_is_passed_on_from_the_shell_to_every_process(compose):
    names = Settings.model_fields.keys() - {"database_url", "allow_no_key"}
    shell = {f"RATHER_{name.upper()}": name for name in names}

    services = compose(*CLUSTER, **shell)

    for name in ("api", "replica", "worker"):
        assert services[name]["environment"].items() >= (shell | {"RATHER_ALLOW_NO_KEY": "true"}).items()
