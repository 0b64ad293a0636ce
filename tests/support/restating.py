"""Helps to test a desk that has been restated."""

from hotstove.processors.core.state import dump_state, load_state
from hotstove.processors.corrections.past import Reread
from hotstove.processors.fold import Fold
from hotstove.schemas import codec
from support.desk import restored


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


def folded_with_any_checkpoints(facts, dice):
    """A fold that had random checkpoints and restarts, and gave what one with none gives."""
    whole, expected = folded(enumerate(facts))

    log = Checkpointed(facts)
    fold, events = Fold("test", past=log), []
    for place, fact in enumerate(facts):
        events += fold.apply(fact, place)
        if dice.random() < 0.15:
            log.states[place] = dump_state(fold.state)
        if dice.random() < 0.15:
            fold = restored(fold)
    assert list(map(codec.encode, events)) == list(map(codec.encode, expected))
    assert dump_state(fold.state) == dump_state(whole.state)
    return fold
