"""Fills the read models on a second core while a command is still writing."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from uuid import uuid4

from ...analysis.cores import on_all_cores
from ..settings import Settings
from .ownership import run_folder
from .pipeline import Pipeline, open_pipeline

_PAUSE_S = 0.1


@contextmanager
def filling_alongside(pipeline: Pipeline, desk: str) -> Iterator[None]:
    """Ends once the read models hold all that the block has written to the desk."""
    writing = run_folder(pipeline.settings.data) / f"writing-{uuid4().hex}"
    writing.touch()
    thread = ThreadPoolExecutor(1)
    with ExitStack() as cleanup:
        cleanup.callback(thread.shutdown, wait=False)
        cleanup.callback(writing.unlink)
        fill = partial(_fill_while, writing.exists, pipeline.settings)
        filled = thread.submit(list, on_all_cores(fill, [desk]))
        yield
    filled.result()


def _fill_while(is_writing: Callable[[], bool], settings: Settings, desk: str) -> None:
    with open_pipeline(settings) as pipeline:
        goes_on = True
        while goes_on:
            goes_on = is_writing()
            if not sum(model.catch_up(desk) for model in pipeline.read_models):
                time.sleep(_PAUSE_S * goes_on)
