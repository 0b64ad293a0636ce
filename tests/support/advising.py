"""A service whose model is a scripted server."""

from contextlib import contextmanager

from hotstove.app.runtime.service import Service
from hotstove.app.settings import Settings


def settings_for(tmp_path, server, **more):
    return Settings(data=tmp_path, llm_url=server.url, llm_model="scripted", **more)


@contextmanager
def running(settings):
    with Service(settings, sinks=False) as service:
        yield service.pipeline
    assert service.failure is None
