"""`hotstove worker`"""

from contextlib import suppress
from typing import Annotated

import typer

from ..options import settings_of
from ..service import Service
from ..terminal import note


def run(
    context: typer.Context,
    fold_only: Annotated[
        bool,
        typer.Option(
            "--fold-only", help="Leave read models, heartbeats and advisor to another process."
        ),
    ] = False,
) -> None:
    """Fold every desk, fill the read models, and run heartbeats and the advisor, until stopped.

    On Kafka it is a faust worker: start more, and they share the partitions.
    """
    settings = settings_of(context)
    with suppress(KeyboardInterrupt), Service(settings, fold_only=fold_only) as service:
        where = f"Kafka at {settings.kafka}" if settings.kafka else f"the log in {settings.data}"
        note(f"The worker is running on {where}. Ctrl-C stops it.")
        service.wait()
