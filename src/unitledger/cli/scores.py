"""An evaluation as text."""

from collections.abc import Iterable

from unitledger.cli.app import show
from unitledger.cli.grid import print_grid
from unitledger.operators.measures import MEASURES
from unitledger.runtime.evaluation.results import Evaluation, Score
from unitledger.runtime.views.text import count, spaced

_TITLES = {"best_worker_unfiltered": "best worker, unfiltered"}


def print_evaluation(evaluation: Evaluation) -> None:
    title = MEASURES[evaluation.measure].title
    scores = {_TITLES.get(system, spaced(system)): score for system, score in evaluation.scores.items()}
    merge = evaluation.scores["merge"]
    show(f"{evaluation.job}: {title} on {count(evaluation.items, 'item')}\n")
    print_grid(
        ["", title, "95% interval", "merge gains", "95% interval", "p"],
        (_overall(name, score, compared=score is not merge) for name, score in scores.items()),
    )
    if "best_worker_unfiltered" in evaluation.scores:
        show("Baselines lose their invalid and unsupported values, as the merge does. Unfiltered keeps the latter.")
    else:
        show("Baselines lose their invalid and unsupported values, as the merge does.")
    show("The best worker and both oracles are chosen with the gold.\n")
    if len(merge.by_slot) > 1:
        _print_numbers("slot", scores, ((slot, [s.by_slot[slot] for s in scores.values()]) for slot in merge.by_slot))
    _print_numbers("measure", scores, ((name, [s.measures[name] for s in scores.values()]) for name in MEASURES))
    _print_numbers("round", [title], ((str(round), [value]) for round, value in evaluation.by_round.items()))
    for finding in evaluation.checklist.values():
        show(f"{finding.question} {'Yes' if finding.answer else 'No'}: {finding.evidence}.")
    show("\n".join(["", *evaluation.notes, evaluation.verdict]))


def _overall(name: str, score: Score, *, compared: bool) -> list[str]:
    p = f"{score.p:.3f}" if score.p >= 0.001 else "<0.001"
    gain = [f"{score.gain:+.3f}", "{:+.3f} to {:+.3f}".format(*score.gain_interval), p] if compared else [""] * 3
    label = f"{name} ({score.worker})" if score.worker else name
    return [label, f"{score.value:.3f}", "{:.3f} to {:.3f}".format(*score.interval), *gain]


def _print_numbers(head: str, columns: Iterable[str], rows: Iterable[tuple[str, list[float]]]) -> None:
    print_grid([head, *columns], ([name, *(f"{value:.3f}" for value in values)] for name, values in rows))
    show()
