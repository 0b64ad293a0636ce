"""Fixtures that every folder of tests shares."""

import gc
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NoReturn

import pytest
from hypothesis import HealthCheck, settings

from hotstove.infra import docker, node
from hotstove.infra.java import JavaKafka
from hotstove.schemas.garbage import tune_collector

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000)
settings.load_profile("quick")  # `--hypothesis-profile=thorough` overrides this

_PRODUCT_PREFIXES = ("HOTSTOVE_", "KNOWLEDGE_", "AI_GATE_", "AI_MIN_CONFIDENCE")


def pytest_configure(config: pytest.Config) -> None:
    """Workers share one broker on the local Java, which would otherwise start once for each."""
    tune_collector()
    has_workers = getattr(config.option, "numprocesses", None)
    if not has_workers or "HOTSTOVE_TEST_KAFKA" in os.environ or JavaKafka.obstacle():
        return
    config.add_cleanup((stack := ExitStack()).close)
    os.environ["HOTSTOVE_TEST_KAFKA"] = stack.enter_context(_kafka_on_java())


def pytest_collection_finish() -> None:
    gc.freeze()


def _missing(why: str) -> NoReturn:
    """A laptop may lack what a test needs. CI may not: there a skip would hide a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(why, pytrace=False)
    pytest.skip(why)


@pytest.fixture(autouse=True, scope="session")
def _without_product_settings() -> Iterator[None]:
    """Keep a developer's own settings, and so their real Kafka and model key, out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_PRODUCT_PREFIXES) and not name.startswith("HOTSTOVE_TEST_"):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """The folder of real market files, which belong to others and are not in this repository."""
    folder = os.environ.get("HOTSTOVE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        _missing("needs real market files: point HOTSTOVE_TEST_DATA at their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def java_kafka() -> type[JavaKafka]:
    """For a test that needs a broker of its own, to restart it or to give it another listener."""
    if obstacle := JavaKafka.obstacle():
        _missing(f"needs Apache Kafka on the local Java, but {obstacle}")
    return JavaKafka


@pytest.fixture(scope="session")
def kafka() -> Iterator[str]:
    """The bootstrap address of a real Apache Kafka. Tests share it: use `topic_prefix`."""
    if bootstrap := os.environ.get("HOTSTOVE_TEST_KAFKA"):
        yield bootstrap
    elif (no_docker := docker.DockerKafka.obstacle()) is None:
        yield from _kafka_in_container()
    elif (no_java := JavaKafka.obstacle()) is None:
        with _kafka_on_java() as bootstrap:
            yield bootstrap
    else:
        _missing(f"needs Apache Kafka, but {no_docker} and {no_java}; or set HOTSTOVE_TEST_KAFKA")


@contextmanager
def _kafka_on_java() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        broker = JavaKafka(Path(folder), node.free_port())
        try:
            broker.start()
            yield broker.bootstrap
        finally:
            broker.kill()


def _kafka_in_container() -> Iterator[str]:
    # testcontainers' own KafkaContainer runs only Confluent's image, not Apache's.
    from testcontainers.core.container import DockerContainer

    port = node.free_port()
    container = DockerContainer(docker.IMAGE).with_envs(**docker.environment(port))
    # `with_bind_ports` would listen on every interface; Docker takes an (address, port) pair.
    container.ports[str(docker.CONTAINER_PORT)] = (node.HOST, port)
    with container:
        if not node.wait_until(lambda: node.answers(port), node.START_TIMEOUT_S):
            pytest.fail(f"Kafka did not start in its container: {container.get_logs()}")
        yield f"{node.HOST}:{port}"


@pytest.fixture
def topic_prefix(request: pytest.FixtureRequest) -> Iterator[str]:
    """Unique to one test. On a broker that outlives the tests, its topics are deleted after it."""
    prefix = f"test-{uuid.uuid4().hex[:12]}"
    yield prefix
    if (bootstrap := os.environ.get("HOTSTOVE_TEST_KAFKA")) and "kafka" in request.fixturenames:
        from confluent_kafka.admin import AdminClient

        admin = AdminClient({"bootstrap.servers": bootstrap})
        if ours := [t for t in admin.list_topics(timeout=60).topics if t.startswith(prefix)]:
            for deleted in admin.delete_topics(ours).values():
                deleted.result()


@pytest.fixture(scope="session")
def net() -> Iterator[object]:
    """A real EVM node, with Uniswap deployed. Tests share it: each takes wallets of its own."""
    import devnet

    if devnet.find_anvil() is None:
        _missing("needs anvil and Uniswap's contracts: install npm, and run `make install-chain`")
    with devnet.started() as started:
        yield started


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[object]:
    """One embedded server for all tests that need none of their own. Each keeps to its desk."""
    from support.server import serving

    with serving(tmp_path_factory.mktemp("the server")) as running:
        yield running


@pytest.fixture(scope="module")
def browser() -> Iterator[object]:
    """Chromium under Playwright. For one module only: while it runs, `asyncio.run` cannot."""
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        _missing("needs `chromium` on the PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()
