"""A prompt is fitted to a size by whole lines, and says what it has left out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..core.wording import one_line


class Section(NamedTuple):
    """Its `lines` start with the most useful. The first `core` come before any section's others."""

    name: str
    lines: Iterable[str]
    core: int = 0
    remark: str = ""
    reverse: bool = False  # It is shown with its first line last.

    @property
    def heading(self) -> str:
        return f"\n\n## {self.name}" + (f" ({self.remark})" if self.remark else "")


def fitted(head: str, sections: Sequence[Section], max_chars: int) -> str:
    """The sections start with the most useful too. No text in a line can begin another."""
    lines = [[f"\n- {one_line(line, len(line))}" for line in each.lines] for each in sections]
    whole = _joined(head, sections, lines)
    if len(whole) <= max_chars:
        return whole
    # The last sentence is longest if nothing is kept.
    room = max_chars - len(head) - len(_left_out(sections, lines, [[] for _ in lines]))
    kept: list[list[str]] = [[] for _ in lines]
    for is_core in (True, False):
        for section, given, taken in zip(sections, lines, kept, strict=True):
            for line in given[len(taken) : section.core if is_core else None]:
                chars = len(line) + (0 if taken else len(section.heading))
                if chars > room:
                    break
                room -= chars
                taken.append(line)
    return _joined(head, sections, kept) + _left_out(sections, lines, kept)


def _joined(head: str, sections: Sequence[Section], lines: list[list[str]]) -> str:
    return head + "".join(
        section.heading + "".join(reversed(some) if section.reverse else some)
        for section, some in zip(sections, lines, strict=True)
        if some
    )


def _left_out(sections: Sequence[Section], lines: list[list[str]], kept: list[list[str]]) -> str:
    counts = (
        f"{len(given) - len(taken)} of {section.name}"
        for section, given, taken in zip(sections, lines, kept, strict=True)
        if len(given) > len(taken)
    )
    return f"\n\nLines left out for length: {', '.join(counts)}."
