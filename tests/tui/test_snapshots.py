"""How the screens look. After a deliberate change, look at the report of `pytest tests/tui --snapshot-update`."""

import pytest

from unitledger.events.codec import encode
from unitledger.events.messages import Reply, Usage
from unitledger.tui.app import LedgerApp

from helpers.jobs import job, read_marks
from helpers.screens import Operator, settle


async def fake_model(request):
    return Reply(encode(read_marks(request)).decode(), Usage(900, 40))


@pytest.mark.parametrize(
    ("keys", "size", "theme"),
    [
        pytest.param(["right"], (80, 24), "textual-dark", id="table"),
        pytest.param(["right"], (130, 30), "textual-light", id="wide_light_table"),
        pytest.param(["3"], (80, 24), "textual-dark", id="rounds"),
        pytest.param(["escape"], (80, 24), "textual-light", id="jobs"),
    ],
)
def test_screen(snap_compare, ledger, tmp_path, keys, size, theme):
    tables = job(tmp_path, {"function": fake_model, "price": {"input": 3, "output": 15}}, limits={"cost": 2})
    ledger.run(tables, name="contracts").override("south", "date", "set", "2020-01-31", reason="stamped", by="ada")

    async def prepare(pilot):
        pilot.app.theme = theme
        await settle(pilot)
        await Operator(pilot).press(*keys)

    assert snap_compare(LedgerApp(ledger, "contracts"), terminal_size=size, run_before=prepare)
