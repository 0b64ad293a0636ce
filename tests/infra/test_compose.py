"""No Docker engine is needed: these hold the compose file against the rest of the project."""

from pathlib import Path

import yaml

from hotstove.app.settings import Settings
from hotstove.infra import docker

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "infra/compose.yaml").read_text())[
    "services"
]


def test_ports_are_on_loopback():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_each_store_is_pinned_kept_and_checked():
    for store in (SERVICES[name] for name in ("kafka", "clickhouse", "qdrant")):
        assert store["image"].split(":")[1].count(".") == 2
        assert store["volumes"]
        assert store["healthcheck"]["test"]


def test_its_kafka_is_the_launchers():
    launcher, compose = docker.environment(9092), SERVICES["kafka"]["environment"]
    assert SERVICES["kafka"]["image"] == docker.IMAGE
    assert {key for key in compose if compose[key] != launcher[key]} == {
        "KAFKA_ADVERTISED_LISTENERS"
    }


def test_workers_get_settings_that_exist():
    given = {name.removeprefix("HOTSTOVE_").lower() for name in SERVICES["worker"]["environment"]}
    assert given <= Settings.model_fields.keys()
