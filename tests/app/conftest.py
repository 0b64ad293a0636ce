import pytest


@pytest.fixture
def kafka_settings(kafka, topic_prefix):
    return {"kafka": kafka, "kafka_prefix": topic_prefix, "kafka_partitions": 1}


@pytest.fixture(params=["embedded", "kafka"])
def log_settings(request):
    """Runs a test once on each log."""
    return request.getfixturevalue("kafka_settings") if request.param == "kafka" else {}
