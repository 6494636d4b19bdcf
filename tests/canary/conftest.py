import pytest

from tests.support.canary import Canary
from tests.support.programs import Postgres


@pytest.fixture
def canary(project, server):
    server.answer = lambda request: request.body["model"]
    running = Canary(project, server)
    yield running
    running.kill()
    assert "Traceback" not in running.log


@pytest.fixture(scope="session")
def postgres():
    database = Postgres()
    yield database
    database.close()
