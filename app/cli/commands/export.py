"""`hotstove export`"""

import typer

from ....schemas.jsonl import to_line
from ...runtime.pipeline import open_pipeline
from ..options import AsJsonLines, settings_of


def run(context: typer.Context, as_json: AsJsonLines = False) -> None:
    """Print the desk's facts as JSON Lines. Ingested into an empty desk, they give its digest."""
    settings = settings_of(context)
    with open_pipeline(settings) as pipeline:
        for fact in pipeline.facts(settings.desk):
            print(to_line(fact))
