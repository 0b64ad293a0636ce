import uuid

import pytest


@pytest.fixture
def desk():
    return f"desk-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def as_caller(server, desk):
    """Gives a client whose paths are relative to the test's desk."""

    def client(token):
        http = server.client(token)
        http.base_url = f"{server.url}/v1/desks/{desk}"
        return http

    return client


@pytest.fixture
def owner(server, as_caller):
    return as_caller(server.token)


@pytest.fixture
def alice(server, desk, as_caller):
    return as_caller(server.issue(agent="alice", desk=desk))


@pytest.fixture
def bob(server, desk, as_caller):
    return as_caller(server.issue(agent="bob", desk=desk))


@pytest.fixture
def feed(server, desk, as_caller):
    return as_caller(server.issue(feed="prices", desk=desk))
