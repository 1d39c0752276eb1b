"""Make the README's picture of the terminal UI, docs/tui.svg, from a job in a log.

python docs/screenshot.py LOG NAME
"""

import argparse
import asyncio
import re
from pathlib import Path

from unitledger import Ledger
from unitledger.tui.app import LedgerApp


def most_disputed(log: str, name: str) -> tuple[int, int]:
    """The row and column of the single value with the most rivals, which shows provenance best."""
    with Ledger(log) as ledger:
        job = ledger.job(name)
        rivals = {
            (y, x): len(job.why(row.item, slot).contenders)
            for y, row in zip(range(20), job.rows(), strict=False)
            for x, slot in enumerate(row.cells)
            if len(row[slot].entries) == 1
        }
    return max(rivals, key=rivals.__getitem__, default=(0, 0))


async def picture(log: str, name: str, size: tuple[int, int]) -> str:
    row, column = most_disputed(log, name)
    app = LedgerApp(Ledger(log), name)
    async with app.run_test(size=size) as pilot:
        await pilot.pause(1)
        await pilot.press(*["down"] * row, *["right"] * column)
        await pilot.pause(1)
        return app.export_screenshot(title=f"unitledger tui {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("name")
    parser.add_argument("--size", type=int, nargs=2, default=(100, 23), metavar=("COLUMNS", "LINES"))
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("tui.svg"))
    arguments = parser.parse_args()
    svg = asyncio.run(picture(arguments.log, arguments.name, tuple(arguments.size)))
    # Rich's SVG asks a font host for Fira Code. The reader's own monospace font does as well.
    arguments.out.write_text(re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL), encoding="utf-8")
