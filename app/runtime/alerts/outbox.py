"""An outbox gathers the alerts that one URL has yet to get, and words them as one message."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ....schemas.times import SECOND, to_iso
from .kinds import HEADLINES, Alert

MAX_LINES = 10  # under one headline
_TEXT_CHARS = 300
_BODY_CHARS = 1400  # With the title and the counts, it fits Discord's 2,000.

# Chat services read markup and mentions even in plain text, so those marks become look-alikes.
_INERT = str.maketrans("@<>[]*`~|\\", "\uff20\u2039\u203a()\u2217'\u223c\u00a6\u2216")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


class Message(NamedTuple):
    title: str
    body: str


class Line(NamedTuple):
    """It holds the latest of `times` alerts."""

    desk: str
    alert: Alert
    time: int
    times: int


@dataclass
class Outbox:
    """Its lines stand in the order of their latest alerts, so the last says how things are."""

    lines: dict[str, Line] = field(default_factory=dict)

    def add(self, desk: str, alert: Alert, time: int) -> None:
        key = f"{alert.headline}\n{desk}\n{alert.subject}"
        crowd = sum(line.alert.headline == alert.headline for line in self.lines.values())
        if key not in self.lines and crowd >= MAX_LINES:
            key = alert.headline  # The rest of a flood shares one line, and crowds out no other.
        before = self.lines.pop(key, None)
        cut = alert._replace(text=alert.text[:_TEXT_CHARS])
        self.lines[key] = Line(desk, cut, time, before.times + 1 if before else 1)

    def remove(self, sent: dict[str, Line]) -> None:
        """Takes out what was sent, and keeps what came meanwhile."""
        for key, line in sent.items():
            if left := self.lines[key].times - line.times:
                self.lines[key] = self.lines[key]._replace(times=left)
            else:
                del self.lines[key]


def message_of(lines: list[Line]) -> Message:
    """The most urgent lines are spelled out, and those that do not fit are counted."""
    by_urgency = sorted(lines, key=lambda line: HEADLINES.index(line.alert.headline))
    room, unspelled = _BODY_CHARS, Counter[str]()
    spelled: dict[Line, str] = {}
    for line in by_urgency:
        if (room := room - len(text := _spelled(line)) - 1) >= 0:
            spelled[line] = text
        else:
            unspelled[line.alert.headline] += line.times
    body = [spelled[line] for line in lines if line in spelled]
    if unspelled:
        body.append("Also: " + ", ".join(f"{name} ({n:,})" for name, n in unspelled.items()))
    total = sum(line.times for line in lines)
    headlines = dict.fromkeys(line.alert.headline for line in lines)
    title = ", ".join(headlines) if len(headlines) <= 3 else "Several kinds"
    return Message(f"hotstove: {title}" + f" ({total:,} alerts)" * (total > 1), "\n".join(body))


def _spelled(line: Line) -> str:
    count = f", {line.times:,} times, the last" if line.times > 1 else ""
    when = to_iso(line.time - line.time % SECOND)
    said = inert(f"on desk {line.desk}: {line.alert.text}")
    return f"{line.alert.headline}{count} at {when} {said}"


def inert(text: str) -> str:
    """Makes one line that no service takes for markup, a mention or a link."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return _EMPHASIS.sub("\u02cd", printable.translate(_INERT)).replace("://", ":\u2215\u2215")
