"""Commands that start work: init, doctor, run, resume."""

import shutil
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import unitledger
from unitledger.cli.app import (
    FAILED,
    AsJson,
    By,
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
from unitledger.cli.bridging import Via, resume_via
from unitledger.errors import InputError

commands = typer.Typer()

JobFile = Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job file.")]
UnusedDb = Annotated[str | None, typer.Option(hidden=True)]  # so that a script can give --db to every command
Detach = Annotated[bool, typer.Option("--detach", help="Leave it running in the background.")]
On = Annotated[Literal["here", "ray"], typer.Option(help="Where items run. Ray needs a Postgres log.")]
Address = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The Ray cluster. Default: a local one.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Ray workers. Default: one for each CPU.")]


@commands.command()
def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Write an example job to start from."""
    example = Path(unitledger.__file__).with_name("example")
    parts = [example / "job.toml", *sorted(example.glob("contracts/*"))]
    targets = [folder / part.relative_to(example) for part in parts]
    if taken := [target for target in targets if target.exists()]:
        raise InputError(f"{taken[0]} already exists, so nothing was written. Name an empty folder")
    for part, target in zip(parts, targets, strict=True):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(part, target)
        show(str(target))
    tell(f"Try next: {command_line(None, 'run', str(targets[0]))}")


@commands.command()
def doctor(job_file: JobFile, changes: Changes = None, db: UnusedDb = None, as_json: AsJson = False) -> None:
    """Check a job, try each model with one small call, and say what is wrong."""
    from unitledger.cli.previews import print_diagnosis

    diagnosis = unitledger.doctor(job_file, parse_changes(changes))
    show_json(diagnosis) if as_json else print_diagnosis(diagnosis)
    raise typer.Exit(0 if diagnosis.ok else FAILED)


@commands.command()
def run(
    job_file: JobFile,
    name: Annotated[str | None, typer.Option(help="Default: the file's name, or for job.toml its folder's.")] = None,
    input: Annotated[Path | None, typer.Option(metavar="PATH", help="Read this in place of input.path.")] = None,
    changes: Changes = None,
    reuse: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Take unchanged replies from a job.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate it, and show its first prompts.")] = False,
    detach: Detach = False,
    on: On = "here",
    address: Address = None,
    workers: Workers = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Run a job, and print its table."""
    changed = parse_changes(changes) | ({"input.path": input.absolute()} if input else {})
    changed |= {"reuse.jobs": reuse} if reuse else {}
    if dry_run:
        from unitledger.cli.previews import print_estimate

        (show_json if as_json else print_estimate)(unitledger.estimate(job_file, changed))
        return
    ledger, ray = unitledger.Ledger(db), _placement(on, address, workers)
    job = ledger.create(job_file, name=name, changes=changed, on=ray)
    _mention_unfinished(ledger, job, db)
    if detach:
        _detach(job, db, _options(on=on, address=address, workers=workers))
    else:
        work_on(job, db, as_json=as_json, on=ray, keep_halt=True)


@commands.command()
def resume(
    name: Name,
    job_file: Annotated[
        Path | None, typer.Option("--job", metavar="JOB.toml", help="Take limits and models from this file.")
    ] = None,
    changes: Changes = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Ask again for the failed calls.")] = False,
    detach: Detach = False,
    on: On = "here",
    address: Address = None,
    workers: Workers = None,
    db: Db = None,
    as_json: AsJson = False,
    by: By = None,
    via: Via = None,
) -> None:
    """Carry on after a halt or a crash. No reply is bought twice."""
    if via is not None:
        resume_via(via, db, name, by, changed=bool(job_file or changes or retry_failed or on != "here"))
        return
    job, ray = open_job(name, db), _placement(on, address, workers)
    if detach:
        options = [f"--set={change}" for change in changes or ()] + ["--retry-failed"] * retry_failed
        _detach(job, db, options + _options(job=job_file, by=by, on=on, address=address, workers=workers))
    else:
        changed = parse_changes(changes)
        work_on(job, db, as_json=as_json, job=job_file, changes=changed, retry_failed=retry_failed, by=by, on=ray)


def _placement(on: str, address: str | None, workers: int | None) -> "unitledger.Ray | None":
    if on != "ray" and (address or workers):
        raise InputError("--address and --workers go with --on ray")
    return unitledger.Ray(address, workers) if on == "ray" else None


def _options(**values: object) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value]


def work_on(started: "unitledger.Job", db: str | None, *, as_json: bool, **how: Any) -> None:
    """Run a job in this process, with progress, and end the command with its table."""
    from unitledger.cli.outcome import report_outcome
    from unitledger.cli.progress import progress

    _allow_many_sockets()
    with progress(started.name) as update, redirect_stdout(sys.stderr):  # what users' functions print is no result
        status = started.resume(on_progress=update, **how)
    if started.log.header().started.search:
        from unitledger.cli.optimizing import report_search

        report_search(started, db, as_json=as_json)
    else:
        report_outcome(started, status, db, as_json=as_json)


def _allow_many_sockets() -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10_240 if hard < 0 else min(hard, 10_240)), hard))


def _mention_unfinished(ledger: "unitledger.Ledger", job: "unitledger.Job", db: str | None) -> None:
    """Running a file again pays again, which is seldom meant if its last run was cut short."""
    stem, _, number = job.name.rpartition("-")
    earlier = {stem, f"{stem}-{int(number) - 1}"} if number.isdecimal() else set()
    for other in [other for other in ledger.jobs() if other.name in earlier][-1:]:
        if (state := other.status().state) != "finished":
            tell(f"This is a new job. {other.name} is {state}. To go on: {command_line(db, 'resume', other.name)}")


def _detach(job: "unitledger.Job", db: str | None, options: list[str]) -> None:
    from unitledger.runtime.detach import detach

    notices = detach(job.ledger.location, job.log, options)
    show(job.name)
    tell(f"It runs in the background, with its warnings in {notices}. Watch it: {command_line(db, 'status', job.name)}")
