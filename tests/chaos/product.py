"""The real `hotstove` command, but with frequent checkpoints, so that faults land on them too."""

import os

from hotstove.streams import runner


def plant_bug(patch=setattr):
    """The classic: resume from the acknowledged position, with the state of an older checkpoint."""
    start = runner.Runner.__init__

    def start_too_late(self, *arguments, **options):
        start(self, *arguments, **options)
        self.end = max(self.end, self._marked)

    patch(runner.Runner, "__init__", start_too_late)


if __name__ == "__main__":
    from hotstove.app.cli import main

    runner.CHECKPOINT_WORK = 100
    if os.environ.get("CHAOS_PLANT_BUG"):
        plant_bug()
    main()
