"""`hotstove kafka up` and `hotstove kafka down`"""

from typing import Annotated

import typer

from ....infra import kafka
from ....schemas.errors import Unavailable
from ..options import AsJson, settings_of
from ..terminal import note, print_json, say

app = typer.Typer()


@app.command()
def up(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="[default: the last one, else 9092]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start Apache Kafka on loopback, through Docker or else the local Java."""
    note("Starting Apache Kafka. The first start downloads it.")
    try:
        broker = kafka.up(settings_of(context).data / "kafka", port)
    except kafka.LaunchError as error:
        raise Unavailable(str(error)) from None
    if as_json:
        print_json({"bootstrap": broker.bootstrap, "engine": broker.engine})
    else:
        say(f"Apache Kafka runs at {broker.bootstrap} ({broker.engine}). To use it:")
        say(f"  export HOTSTOVE_KAFKA={broker.bootstrap}")


@app.command()
def down(context: typer.Context, as_json: AsJson = False) -> None:
    """Stop the Kafka that `up` started in this data folder. Its topics are kept."""
    try:
        stopped = kafka.down(settings_of(context).data / "kafka")
    except kafka.LaunchError as error:
        raise Unavailable(str(error)) from None
    if as_json:
        print_json({"stopped": stopped})
    else:
        say(
            "Apache Kafka has stopped. Its topics are kept." if stopped else "Kafka is not running."
        )
