import pytest

from tests.harness import Deployment


@pytest.fixture
def rather_on_postgres(postgres_url, tmp_path):
    with Deployment(postgres_url, tmp_path) as deployment:
        yield deployment


@pytest.fixture
def exposed(own_postgres, tmp_path):
    """A deployment on a Postgres that the test may stop or freeze."""
    with Deployment(own_postgres.create_database(), tmp_path) as deployment:
        yield deployment
