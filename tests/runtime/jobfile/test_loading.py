import codecs

import pytest

from unitledger import InputError, load_job

from helpers.jobs import write_jsonl

JOB = """
[input]
path = "items.jsonl"

[slots.law]
ask = "Whose law governs the café's contract?"

[models.small]
url = "http://localhost:11434/v1"
model = "small"
"""


@pytest.fixture
def write(tmp_path):
    write_jsonl(tmp_path / "items.jsonl", [{"id": "a", "Question": "?", "documents": ["Text."]}])

    def to_file(text):
        (tmp_path / "job.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "job.toml"

    return to_file


@pytest.mark.parametrize(
    ("extra", "complaint"),
    [
        ("[slot.fee]\nask = 'x'", "slot: unknown key. Did you mean 'slots'?"),
        ("[slots.fee]\nquestion = 'x'", "slots.fee.question: unknown key. Did you mean 'ask'?"),
        ("[slots.fee]\nmany = true", "slots.fee.ask: missing"),
        ("[slots.fee]\nask = 'x'\ntype = 'nubmer'", "slots.fee.type: 'nubmer' is not known. Did you mean 'number'?"),
        ("[slots.fee]\nask = 'x'\nmany = 'yes'", "slots.fee.many: expected true or false, got text in quotes"),
        ("[slots.fee]\nask = 'x'\ntype = 'choice'", "slots.fee.choices"),
        ("[slots.fee]\nask = 'x'\npattern = '('", "slots.fee: the pattern is not a regular expression"),
        (
            "[slots.fee]\nask = '{qestion}'",
            "slots.fee.ask: {qestion} is not a field of every item. Did you mean 'Question'?",
        ),
        ("[roles.reader]\nmodel = 'smal'", "roles.reader.model: there is no [models.smal]. Did you mean 'small'?"),
        ("[roles.reader]\ncount = 0", "roles.reader.count: expected a whole number >= 1"),
        ("[roles.reader]\nprompt = '{slots}'", "Add {passages}"),
        ("[roles.reader]\ntools = ['web']", "roles.reader.tools: there is no [tools.web]"),
        ("[roles.late]\nfrom_round = 4", "roles.late.from_round"),
        ("[run]\ntopology = 'centralised'", "run.topology: 'centralised' is not known. Did you mean 'centralized'?"),
        ("[run]\ntopology = 'centralized'\n[roles.summariser]", "Did you mean 'summarizer'?"),
        (
            "[roles.a]\n[roles.b]\n[[graph]]\nrole='a'\nafter=['b']\n[[graph]]\nrole='b'\nafter=['a']",
            "wait for each other",
        ),
        ("[limits]\ncost = -1", "limits.cost: expected a number >= 0"),
        ("[limits]\ncost = nan", "limits.cost"),
        ("[limits]\ncost = 1", "models.small.price"),
        ("api_key = 'sk-1'", "models.small.api_key: unknown key. Did you mean 'api_key_env'?"),
        ("api_key_env = 'NO_SUCH_VARIABLE'", "NO_SUCH_VARIABLE"),
        ("fallback = 'small'", "models.small.fallback"),
        ("[models.other]\nmodel = 'gpt'", "models.other: say where the model is"),
        ("[models.other]\nfunction = 'nowhere.py:f'", "cannot import nowhere.py"),
        (
            "[[constraints]]\nrule = 'increasing'\nslots = ['law', 'end']",
            "constraints[0].slots: there is no slot 'end'",
        ),
        ("[slots.fee]\nask = “x”", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_key_before_anything_is_logged(ledger, write, extra, complaint):
    with pytest.raises(InputError) as raised:
        ledger.create(write(JOB + extra))

    assert complaint in str(raised.value)
    assert ledger.jobs() == []


@pytest.mark.parametrize(
    "line", ["api_key_env = 'sk-secret'", "[models.b]\nmodel='m'\nurl = 'http://x/v1?key=sk-secret'"]
)
def test_a_pasted_key_is_refused_and_not_repeated(write, line):
    with pytest.raises(InputError, match="api_key_env") as raised:
        load_job(write(JOB + line))

    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [codecs.BOM_UTF8 + JOB.encode(), JOB.replace("\n", "\r\n").encode(), JOB.encode("utf-16"), JOB.encode("cp1252")],
)
def test_a_file_as_people_save_it_gives_the_same_settings(write, saved):
    clean = load_job(write(JOB)).settings

    assert load_job(write(saved)).settings == clean


def test_with_no_model_named_the_embedded_one_reads_a_slot_at_a_time(write):
    settings = load_job(write(JOB.split("[models")[0])).settings

    (role,) = settings.roles.values()
    assert (settings.models[role.model].provider, role.slots_per_call) == ("embedded", 1)


def test_a_local_server_gets_few_calls_at_once(write):
    assert load_job(write(JOB)).settings.models["small"].concurrency == 2


@pytest.mark.parametrize("topology", ["independent", "debate", "dynamic", "critic", "authored"])
def test_resolved_settings_load_as_themselves(write, topology):
    job = load_job(write(JOB), {"run.topology": topology, "limits.calls": 5})

    assert load_job(job, {"limits.calls": 5}).settings == job.settings


def test_instructions_that_name_a_field_of_passages_are_still_given_the_questions(write):
    settings = load_job(write(JOB), {"roles.reader.prompt": "Answer from {top_passages}."}).settings

    assert settings.roles["reader"].shows("slots")
