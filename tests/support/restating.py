"""Helps to test a desk that has been restated."""

from hotstove.processors.core.state import load_state
from hotstove.processors.corrections.past import Reread
from hotstove.processors.fold import Fold


def standing(events):
    """The events that a consumer is left with, once it has obeyed every correction."""
    withdrawn = {seq for event in events if event.kind == "correction" for seq in event.withdrawn}
    return [event for event in events if event.seq not in withdrawn and event.kind != "correction"]


def folded(entries):
    fold = Fold("test")
    return fold, [event for _, _, events in fold.over(entries) for event in events]


class Checkpointed(Reread):
    """A past whose checkpoints a test puts into `states`."""

    def __init__(self, facts):
        super().__init__(facts)
        self.states = {}

    def checkpoints(self):
        return sorted(self.states)

    def checkpoint(self, place):
        return load_state(self.states[place])
