"""The settings of the merge, and the scale of its scores."""

from fractions import Fraction
from typing import Annotated, Literal

from msgspec import Meta, Struct

from unitledger.operators.calibration import Calibration

ONE = 1_000_000  # scores count millionths, so that every machine adds and compares them alike

Points = Annotated[float, Meta(ge=0, le=1e6)]
Score = Literal["agreement", "share", "combsum", "combmnz", "borda", "rrf", "calibrated"]
Price = Literal["none", "f1", "exact"]


def exact(points: float) -> int:
    return round(points * ONE)


def as_written(number: float | None) -> Fraction:
    """By way of the decimal spelling, so that 0.1 + 0.2 is 0.3, and 1.05 is within 5% of 1."""
    return Fraction(str(number))


class Rules(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The job file's `[merge]` table."""

    score: Score = "agreement"
    calibration: Calibration | None = None  # a job file names the file that holds it
    price: Price = "none"  # the measure whose expected value decides how many units are admitted
    margin: Points = 0.0  # δ: what a new value must gain on the incumbent
    threshold: Points = 0.0  # a value that scores less is not admitted
    min_score: Points = 0.0  # a value that scores less is admitted, but doubtful
    near_miss: Points | None = None  # a value under the threshold or price that scores this much is doubtful too
    checker: str = ""  # a role that is asked whether each value is right

    # Both false gives the paper's rule.
    independent_votes: bool = True
    doubt_ties: bool = True
