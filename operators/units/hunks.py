"""The `hunks` unit map: each hunk of a unified diff, as a patch that applies by itself."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.wording import sole_slot

_RANGES = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")


def read_hunks(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    if (name := sole_slot(slots, "code")) is None:
        return None
    lines = answer.split("\n")
    if cut_off or not lines[-1]:
        lines.pop()
    units = []
    files: list[str] = []
    fenced = False
    for row, line in enumerate(lines):
        if line.startswith("```"):
            fenced = not fenced
        elif _is_file_header(lines, row):
            files = [header.partition("\t")[0].rstrip() for header in lines[row : row + 2]]
        elif files and (ranges := _RANGES.match(line)):
            declared = int(ranges[2] or 1), int(ranges[3] or 1)
            body, followed = _body(lines, row + 1, declared, fenced)
            closed = followed or not (cut_off or fenced) or _counts(body) == declared
            if closed and any(line.startswith(("+", "-")) for line in body):
                start = int(ranges[1])
                units.append(Unit(name, _patch(files, start, body), f"{_path(files)}:{start}"))
    return units or None


def _is_file_header(lines: list[str], row: int) -> bool:
    return lines[row].startswith("--- ") and row + 1 < len(lines) and lines[row + 1].startswith("+++ ")


def _body(lines: list[str], first: int, declared: tuple[int, int], fenced: bool) -> tuple[list[str], bool]:
    """Return a hunk's lines, and whether anything follows them. Models miscount, so counts only advise."""
    end, old, new = first, 0, 0
    while end < len(lines) and lines[end][:1] in " +-\\" and not _is_file_header(lines, end):
        if (old, new) == declared and lines[end] in ("", "-- ") and not fenced:
            break  # the bullets of a remark would pass for removed lines
        old += lines[end][:1] in " -"
        new += lines[end][:1] in " +"
        end += 1
    body = lines[first:end]
    while body and not body[-1] and (old, new) != declared:
        if old < declared[0] and body[-2:-1] and body[-2].startswith(("+", "-")):
            break  # without context after it, a change applies only at the end of a file
        body.pop()
        old, new = old - 1, new - 1
    return [line or " " for line in body], end < len(lines)  # an empty line is context that lost its space


def _counts(body: list[str]) -> tuple[int, int]:
    return sum(line[0] in " -" for line in body), sum(line[0] in " +" for line in body)


def _patch(files: list[str], start: int, body: list[str]) -> str:
    """Number the hunk as if it were the only one, so that equal changes are equal text."""
    old, new = _counts(body)
    new_start = max(start + (old == 0) - (new == 0), 0)  # an empty range names the line before it
    return "\n".join([*files, f"@@ -{start},{old} +{new_start},{new} @@", *body, ""])


def _path(files: list[str]) -> str:
    old, new = (header[4:] for header in files)
    return new.removeprefix("b/") if old == "/dev/null" else old.removeprefix("a/")
