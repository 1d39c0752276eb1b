"""The paper's four questions about whether a task suits the merge, answered from a run, and the verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence

from unitledger.operators.measures import Measure
from unitledger.runtime.evaluation.marking import Marked, Marks
from unitledger.runtime.evaluation.results import Finding, Score, System

# Rules of thumb, which is why each finding gives its figures.
_SOME = 0.05
_TOO_MANY = 0.25
_NO_ROOM = 0.01
_FEWEST_ITEMS = 10


def checklist(items: Sequence[Marked], signs: Counter[str], measure: Measure) -> dict[str, Finding]:
    wanted = [sum(counts.wanted for counts in item.empty.values()) for item in items]
    several = sum(count > 1 for count in wanted) / len(items)
    pooling_adds = sum(_hits(item.ceiling) > max(map(_hits, item.replies)) for item in items) / len(items)
    unreadable, prose, repeats = (
        signs[part] / (signs[whole] or 1)
        for part, whole in (("unreadable", "replies"), ("prose", "values"), ("repeats", "right"))
    )
    given = sum(counts.given for item in items for counts in item.merge.values())
    wrong = given - sum(_hits(item.merge) for item in items)
    return {
        "several_units": Finding(
            "Does an answer have several units?",
            several >= _SOME,
            f"{several:.0%} of items have more than one right value; the mean is {sum(wanted) / len(items):.1f}",
        ),
        "identifiable": Finding(
            "Can code tell the units apart?",
            max(unreadable, prose, repeats) < _TOO_MANY,
            f"{unreadable:.0%} of replies were unreadable, {prose:.0%} of values are prose, "
            f"and {repeats:.0%} of right values repeat another in a form that was not joined to it",
        ),
        "complementary": Finding(
            "Do the workers complement each other?",
            pooling_adds >= _SOME,
            f"in {pooling_adds:.0%} of items, together they found more right values than any one did",
        ),
        "costly_measure": Finding(
            "Does the measure charge for wrong units?",
            measure.charges,
            f"{wrong:,} of the {given:,} admitted values are wrong",
        ),
    }


def verdict(scores: Mapping[System, Score], findings: Mapping[str, Finding], items: int) -> str:
    best, ceiling = scores["best_worker"], scores["oracle_ceiling"]
    if items < _FEWEST_ITEMS:
        return f"Too few items to judge by: label at least {_FEWEST_ITEMS}."
    low, high = best.gain_interval
    if low > 0:
        said = f"Merging helps: it gains {best.gain:.3f} over the best single worker."
    elif ceiling.value - best.value < _NO_ROOM:
        return f"Merging will not help: even the oracle's merge gains under {_NO_ROOM} over the best single worker."
    elif high < 0:
        said = f"Merging hurts as it is set up: it loses {-best.gain:.3f} to the best single worker."
    else:
        said = "Merging shows no clear gain over the best single worker on these items."
    if not findings["several_units"].answer:
        said += " An answer is one unit, so merging is only a vote, and will not beat oracle selection."
    elif not findings["complementary"].answer:
        said += " One reply nearly always holds all that was found, so any gain is from choosing well, not pooling."
    if not findings["identifiable"].answer:
        said += " Too many units are unread or unmatched: set the unit map, aliases or a tolerance."
    merged, worker = (score.measures["precision"] for score in (scores["merge"], best))
    if low <= 0 and findings["costly_measure"].answer and worker - merged >= _SOME:
        said += f" Its precision is {merged:.2f} to that worker's {worker:.2f}: raise merge.threshold, or calibrate."
    return said


def _hits(marks: Marks) -> int:
    return sum(counts.hits for counts in marks.values())
