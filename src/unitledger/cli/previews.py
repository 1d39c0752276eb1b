"""What `doctor` and `run --dry-run` print."""

from textwrap import indent

from unitledger import Diagnosis, Estimate
from unitledger.cli.app import show
from unitledger.runtime.preflight.estimate import Spend
from unitledger.runtime.views.text import count, one_line, usd

_MOST_PROMPTS = 3
_VERDICTS = {
    "enough": "covers the most",
    "may_halt": "should cover round one, but the job may halt later",
    "too_low": "is too low: the job would halt in round one",
    "no_room_for_a_call": "is below the worst case of one call, so the job would halt",
}


def print_diagnosis(diagnosis: Diagnosis) -> None:
    for finding in diagnosis.findings:
        first, _, rest = finding.detail.partition("\n")
        show(f"{'ok  ' if finding.ok else 'FAIL'} {finding.subject}: {first}\n{indent(rest, ' ' * 5)}".rstrip())


def print_estimate(estimate: Estimate) -> None:
    for prompt in estimate.prompts[:_MOST_PROMPTS]:
        show(
            f"── The first prompt of {prompt.role}, to {prompt.model}, for {one_line(prompt.item)} ──\n{prompt.text}\n"
        )
    scaled = f", scaled up from a sample of {estimate.sampled}" * (estimate.sampled < estimate.items)
    show(f"── The estimate for {count(estimate.items, 'item')}{scaled} ──")
    show(_row("", "calls", "tokens in", "tokens out", "cost"))
    show(_row("round one, about", *_figures(estimate.first_round)))
    show(_row("all rounds, at most", *_figures(estimate.most)))
    show()
    for limit in estimate.limits:
        show(f"limits.{limit.name} = {limit.limit} {_VERDICTS[limit.verdict]}.")
    for note in estimate.notes:
        show(note)


def _figures(spend: Spend) -> list[str]:
    counts = [f"{number:,}" for number in (spend.calls, spend.input_tokens, spend.output_tokens)]
    return [*counts, "unknown" if spend.cost_usd is None else usd(spend.cost_usd)]


def _row(label: str, *cells: str) -> str:
    return f"{label:<19}" + "".join(f" {cell:>14}" for cell in cells)
