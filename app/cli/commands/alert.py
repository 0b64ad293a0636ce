"""`hotstove alert`"""

from concurrent.futures import wait

import typer

from ....schemas.errors import Unavailable
from ...runtime.alerts.endpoints import endpoints_of
from ...runtime.alerts.outbox import Message
from ..options import AsJson, settings_of
from ..terminal import print_json, say

_TIMEOUT_S = 30
_TEST = Message("hotstove: Test", "This is a test. Halts, limits and breaches will be told here.")

app = typer.Typer()


@app.command()
def test(context: typer.Context, as_json: AsJson = False) -> None:
    """Send one alert to each of the URLs in HOTSTOVE_ALERT_URLS, and say how it went."""
    sends = {endpoint: endpoint.send(_TEST) for endpoint in endpoints_of(settings_of(context))}
    wait(sends.values(), _TIMEOUT_S)
    failures = {
        endpoint: send.result() if send.done() else f"it did not answer in {_TIMEOUT_S} s"
        for endpoint, send in sends.items()
    }
    if as_json:
        print_json(
            [
                {"number": to.number, "scheme": to.scheme, "sent": not why, "failure": why}
                for to, why in failures.items()
            ]
        )
    else:
        for endpoint, why in failures.items():
            say(f"{endpoint}: " + (f"failed, as {why}" if why else "sent"))
    if failed := [str(endpoint) for endpoint, why in failures.items() if why]:
        raise Unavailable(f"the test did not reach {', '.join(failed)}; check alert_urls")
