"""Generated requests, valid and not, against every route of a server of their own."""

import os
import subprocess
import sys

from support.server import serving

EXAMPLES = os.environ.get("HOTSTOVE_TEST_EXAMPLES", "5")

# A followed stream never ends, and generated SQL could name any file or host.
CONFIG = """
[parameters]
"query.follow" = false
"path.desk" = "default"

[[operations]]
include-path = "/v1/query"
enabled = false
"""


def test_schemathesis_finds_no_server_error(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with serving(tmp_path) as server:
        run = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
                f"--header=Authorization: Bearer {server.token}",
                "--checks=not_a_server_error,response_schema_conformance",
                "--phases=examples,fuzzing",
                f"--max-examples={EXAMPLES}",
                "--suppress-health-check=all",
                "--request-timeout=120",
                "--seed=1",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

        assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
        assert "Traceback" not in server.process.output.read_text()
        assert "hotstove_facts_total{" in server.http.get("/metrics").text  # Some got through.
