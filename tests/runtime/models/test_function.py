import pytest

from unitledger import Reply, Usage

from helpers.jobs import assert_sound, questions


@pytest.mark.parametrize(
    "reply",
    [
        Reply(None),
        Reply({"answer": "A"}),
        Reply("{}", Usage(None, None)),
        Reply("{}", Usage(10.5, 2)),
        Reply("{}", Usage(-5, 0)),
        Reply("{}", Usage(1, 1, cached_tokens=9)),
        Reply("{}", Usage(1, 1, raw={"response": object()})),
    ],
)
def test_a_malformed_reply_costs_its_call_and_leaves_the_log_sound(ledger, tmp_path, reply):
    done = ledger.run(questions(tmp_path, lambda request: reply if request.item == "q0" else {"answer": "A"}, 2))

    assert "Reply or its Usage is not valid" in done.row("q0")["answer"].detail
    assert done.row("q1")["answer"].value == "A"
    assert_sound(done)
