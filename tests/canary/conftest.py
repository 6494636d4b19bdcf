import pytest

from tests.support.canary import Canary


@pytest.fixture
def canary(project, server):
    server.answer = lambda request: request.body["model"]
    running = Canary(project, server)
    yield running
    running.kill()
    assert "Traceback" not in running.log
