"""The manual's commands and code, run as they are written. A fake stands in for the embedded model."""

import re
import shlex
import tomllib
from contextlib import nullcontext
from pathlib import Path

import msgspec
import pytest
import typer.main

import unitledger
from unitledger.cli import app
from unitledger.events.settings import Settings
from unitledger.runtime.models.function import FunctionClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PATTERNS = {
    "party": r"between (.+?) and (.+?(?:LLC|Inc\.))",
    "jurisdiction": r"(?:laws of|apply) ([A-Z]\w+)",
    "term": r"(\d+ months|three \(3\) years)",
    "period": r"(\d+\)? days)",
}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [code for language, code in found if language in languages]


def commands(page):
    """Each command's arguments, and the exit status that its comment names."""
    for line in "".join(blocks(page, "sh", "")).replace("\\\n", "").splitlines():
        for part in line.removeprefix("uv run ").split(" && "):
            if part.startswith("unitledger "):
                status = re.search(r"# exits (\d)", part)
                yield shlex.split(part.split(" > ")[0], comments=True)[1:], int(status[1]) if status else 0


@pytest.fixture
def fake_embedded(monkeypatch):
    async def read(request):
        (slot,) = request.slots
        found = re.search(PATTERNS.get(slot, "$^"), " ".join(request.passages))
        return {slot: [group.replace("35)", "35") for group in found.groups()] if found else None}

    monkeypatch.setattr("unitledger.runtime.models.embedded.connect", lambda *_: nullcontext(FunctionClient(read)))


def test_the_tutorial_runs_from_top_to_bottom(cli, ledger, fake_embedded):
    for arguments, status in commands(ROOT / "docs" / "tutorial.md"):
        outcome = cli(*arguments)
        assert outcome.status == status, (arguments, outcome.err)

    assert ledger.job("contracts").row("supply.md")["jurisdiction"].values == ["Oregon"]
    assert ledger.job("strict").row("storage.html")["jurisdiction"].reason == "under_threshold"


def test_the_questionnaire_leaves_an_unsupported_answer_empty(ledger, fake_embedded):
    table = ledger.run(ROOT / "examples" / "questionnaire" / "job.toml").table()

    assert {id: row["period"].value for id, row in table.items()} == {
        "backups": "35 days",
        "passwords": "90 days",
        "warranty": None,
    }


@pytest.mark.parametrize("name", ["README.md", "python.md", "drop-in.md", "unit-maps.md", "what-if.md"])
def test_a_pages_python_runs(cli, ledger, fake_embedded, name):
    cli("init", "contracts")
    cli("run", "contracts/job.toml")
    (page,) = (page for page in PAGES if page.name == name)

    assert blocks(page, "python")
    for code in blocks(page, "python"):
        exec(compile(code, name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_commands_options_tables_and_files_that_exist(page):
    known = typer.main.get_command(app).commands
    for (name, *arguments), _ in commands(page):
        options = {
            spelling for parameter in known[name].params for spelling in parameter.opts + parameter.secondary_opts
        }
        assert set(re.findall(r"(?<!\S)\[?(--[a-z-]+)", " ".join(arguments))) <= options, (name, arguments)
    for code in blocks(page, "toml"):
        tables = {key for key, value in tomllib.loads(code).items() if isinstance(value, dict)}
        assert tables <= set(Settings.__struct_fields__)
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


def test_every_key_of_a_job_file_is_documented():
    manual = "".join(page.read_text() for page in PAGES)

    def keys(kind):
        for field in getattr(kind, "fields", ()):
            if field.name not in ("calibration", "reuse"):  # commands write these
                yield field.name
                yield from keys(field.type)
        for inner in (*getattr(kind, "types", ()), getattr(kind, "item_type", None), getattr(kind, "value_type", None)):
            yield from keys(inner) if inner else ()

    assert [
        key for key in keys(msgspec.inspect.type_info(Settings)) if not re.search(rf"[`\[\n.]{key}\b", manual)
    ] == []


def test_every_public_name_can_be_imported():
    assert all(getattr(unitledger, name) for name in unitledger.__all__)
