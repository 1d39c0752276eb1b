"""Commands that search for a better job, and read what was found: optimize, front."""

import math
from pathlib import Path
from typing import Annotated

import typer

import unitledger
from unitledger.cli.app import (
    FAILED,
    HALTED,
    AsJson,
    Changes,
    Db,
    Name,
    command_line,
    open_job,
    parse_changes,
    show,
    show_json,
    tell,
)
from unitledger.errors import InputError

commands = typer.Typer()

Out = Annotated[Path | None, typer.Option(metavar="BEST.toml", help="Write the chosen job here.")]
MinQuality = Annotated[float | None, typer.Option(min=0, max=1, help="Choose the cheapest job that scores this much.")]
MaxCost = Annotated[
    str | None,
    typer.Option(
        metavar="USD|N%", help="Choose the best job within this cost an item, or share of the best baseline's."
    ),
]


def _listed(metavar: str, help: str) -> object:
    return typer.Option(metavar=metavar, help=f"{help} Repeatable.")


@commands.command()
def optimize(
    job_file: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job to start from.")],
    budget: Annotated[float, typer.Option(metavar="USD", help="The most that the search may spend.")],
    out: Out = None,
    gold: Annotated[Path | None, typer.Option(metavar="FILE", help="Labels. Without them a judge compares.")] = None,
    measure: Annotated[str, typer.Option(help="As for eval.")] = "set_f1",
    optimizer: Annotated[str, typer.Option(metavar="MODEL", help="Writes prompts. Default: the dearest.")] = "",
    judge: Annotated[str, typer.Option(metavar="MODEL", help="Without gold. Default: the optimizer.")] = "",
    min_quality: MinQuality = None,
    max_cost: MaxCost = None,
    models: Annotated[str, typer.Option(metavar="A,B", help="The models that roles may have. Default: all.")] = "",
    allow: Annotated[list[str] | None, _listed("ROLE=A,B", "The models that one role may have.")] = None,
    share: Annotated[list[str] | None, _listed("ROLE,ROLE", "Roles that must have one model.")] = None,
    without: Annotated[list[str] | None, _listed("PART", "Switch a part off, such as prompts.")] = None,
    learn_from: Annotated[list[str] | None, _listed("SEARCH", "Remember another search's trajectories.")] = None,
    reuse: Annotated[list[str] | None, _listed("NAME", "Take unchanged replies from a job.")] = None,
    items: Annotated[int, typer.Option(help="The most items to sample.")] = 200,
    candidates: Annotated[int, typer.Option(help="The most candidates to try with no optimizer's advice.")] = 300,
    depths: Annotated[str, typer.Option(metavar="N,N", help="The beam's depth in each round.")] = "3,2,2",
    seed: Annotated[int, typer.Option(help="Of the sample and the traces.")] = 0,
    name: Annotated[str | None, typer.Option(help="Default: the job's name, and -search.")] = None,
    changes: Changes = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Search prompts, models and settings for a job that is cheaper or better."""
    from unitledger.cli.progress import progress
    from unitledger.runtime.search.optimize import create_search

    _check_free(out)
    if not all(depth.isdecimal() for depth in _names(depths)):
        raise InputError(f"--depths takes a number for each round, such as 3,2,2, not {depths!r}")
    if bare := [text for text in allow or () if not _names(text.partition("=")[2])]:
        raise InputError(f"--allow takes a role and its models, such as reader=small,large, not {bare[0]!r}")
    search = create_search(
        unitledger.Ledger(db),
        job_file,
        budget=budget,
        gold=gold,
        measure=measure,
        optimizer=optimizer,
        judge=judge,
        models=_names(models),
        allowed={role.strip(): _names(named) for role, _, named in (text.partition("=") for text in allow or ())},
        shared=[_names(group) for group in share or ()],
        without=_names(",".join(without or ())),
        goal=_goal(min_quality, max_cost),
        items=items,
        candidates=candidates,
        depths=[int(depth) for depth in _names(depths)],
        seed=seed,
        reuse=reuse or (),
        learn_from=learn_from or (),
        name=name,
        changes=parse_changes(changes),
    )
    with progress(search.name) as update:
        search.resume(on_progress=update, keep_halt=True)
    report_search(search, db, as_json=as_json, out=out)


@commands.command()
def front(
    name: Name,
    out: Out = None,
    min_quality: MinQuality = None,
    max_cost: MaxCost = None,
    prompts: Annotated[bool, typer.Option("--prompts", help="Show how each prompt changed.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show a search's quality-cost front, and pick a job from it. It makes no call."""
    _check_free(out)
    goal = None if min_quality is None and max_cost is None else _goal(min_quality, max_cost)
    report_search(open_job(name, db), db, as_json=as_json, out=out, goal=goal, prompts=prompts, halts=False)


def report_search(
    search: "unitledger.Job",
    db: str | None,
    *,
    as_json: bool,
    out: Path | None = None,
    goal: "unitledger.Goal | None" = None,
    prompts: bool = False,
    halts: bool = True,
) -> None:
    from unitledger.cli.grid import print_grid
    from unitledger.runtime.search import wording
    from unitledger.runtime.search.best import write_best
    from unitledger.runtime.search.report import search_report

    report = search_report(search, goal)
    if as_json:
        show_json(report)
    else:
        print_grid(wording.HEADS, map(wording.contender_row, report.contenders))
        for change in report.prompts if prompts else ():
            show(
                "\n".join(
                    filter(None, [f"\n{wording.change_title(change)}", change.analysis, *wording.change_lines(change)])
                )
            )
        show("\n".join(["", *wording.summary(report)]))
    to_write = command_line(db, "front", search.name, "--out", str(out or "best.toml"))
    if not report.concluded:
        if halt := search.status().halt:
            more = ["--set", f"{halt.reason.split()[0]}=MORE"] if halt.cause == "budget" else []
            tell(f"Halted by {halt.by}: {halt.reason or 'no reason was given'}")
            tell(f"To go on: {command_line(db, 'resume', search.name, *more)}\nAnd then: {to_write}")
        raise typer.Exit(HALTED if halts or out else 0)
    if report.chosen is None:
        tell(f"To pick another, at no cost: {to_write} --min-quality Q, or --max-cost USD")
        raise typer.Exit(FAILED)
    if out:
        write_best(search, out, goal)
    tell(f"Wrote {out}. Try next: {command_line(db, 'run', str(out))}" if out else f"To write the job: {to_write}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _check_free(out: Path | None) -> None:
    """Before anything is paid for."""
    if out and (out.exists() or not out.absolute().parent.is_dir()):
        raise InputError(
            f"{out} already exists: name a new file" if out.exists() else f"there is no folder {out.parent}"
        )


def _goal(min_quality: float | None, max_cost: str | None) -> "unitledger.Goal":
    from unitledger.events.search_settings import Goal

    if max_cost is None:
        return Goal(min_quality=min_quality)
    try:
        amount = float(max_cost.removesuffix("%").removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise InputError(f"--max-cost takes USD an item, such as 0.002, or a share such as 10%, not {max_cost!r}")
    if max_cost.endswith("%"):
        return Goal(min_quality=min_quality, max_share=amount / 100)
    return Goal(min_quality=min_quality, max_cost=amount)
