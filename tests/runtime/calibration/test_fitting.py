"""Calibration, on simulated workers whose faults are known."""

import pytest

from unitledger import InputError, load_job
from unitledger.runtime.calibration.fitting import calibrate, save_calibration

from helpers.jobs import assert_sound, job, values, write_jsonl

ITEMS = {f"item-{n}": {"topic": ("botany", "geology")[n % 2]} for n in range(24)}
GOLD = {id: {"answer": "right"} for id in ITEMS}


def tables(folder, workers, items=ITEMS, **more):
    models = {name: {"function": lambda r, say=say: {"answer": say(int(r.item[5:]))}} for name, say in workers.items()}
    defaults = {"slots": {"answer": {"ask": "?"}}, "roles": {}, "run": {"rounds": 1}}
    return job(folder, items=items, models=models, **defaults | more)


def rerun(ledger, tmp_path, source, calibration, **merge):
    save_calibration(calibration, tmp_path / "fit.json")
    changes = {f"merge.{key}": value for key, value in merge.items()}
    return ledger.run(source, changes={"merge.calibration": tmp_path / "fit.json"} | changes)


def test_labels_let_a_good_model_outvote_two_that_err_together(ledger, tmp_path):
    def careless(n):
        return "right" if n % 3 == 0 else "wrong"

    source = tables(tmp_path, {"good": lambda n: "right", "bad": careless, "worse": careless})
    pilot = ledger.run(source)

    done = rerun(ledger, tmp_path, source, calibrate(pilot, GOLD))
    (tmp_path / "fit.json").unlink()

    assert ["wrong"] in values(pilot).values()
    assert list(values(done).values()) == [["right"]] * len(ITEMS)
    winner = done.why("item-1", "answer").contenders[0]
    assert winner.signals["agreement"] == pytest.approx(winner.sources[0].vote / 3, abs=0.01)
    assert "of the votes" in winner.detail
    assert load_job(source).settings.merge.score != done.settings.merge.score == "calibrated"
    assert_sound(done)


def test_each_group_gets_its_own_trust_and_the_settings_quote_no_item(ledger, tmp_path):
    experts = {"even": lambda n: ("right", "wrong")[n % 2], "odd": lambda n: ("wrong", "right")[n % 2]}
    source = tables(tmp_path, experts)

    done = rerun(ledger, tmp_path, source, calibrate(ledger.run(source), GOLD, by="topic"))

    assert list(values(done).values()) == [["right"]] * len(ITEMS)
    started = next(iter(done.log.records())).body
    assert not any(word in started for word in (b"botany", b"geology", b"item-1"))


def test_without_labels_samples_of_one_model_do_not_vouch_for_each_other(ledger, tmp_path):
    workers = {"one": lambda n: "right", "two": lambda n: "right", "loud": lambda n: "wrong" if n % 2 else "right"}
    roles = {name: {"model": name, "count": 6 if name == "loud" else 1} for name in workers}

    fit = calibrate(ledger.run(tables(tmp_path, workers, roles=roles))).slots["answer"]

    assert fit.trust.models["loud"] < 0.8 < fit.trust.models["one"] == fit.trust.models["two"]
    assert fit.curves is None


def test_a_bad_worker_is_told_from_others_on_the_same_model(ledger, tmp_path):
    source = tables(tmp_path, {}, roles={"reader": {"count": 3}})
    source["models"] = {"m": {"function": lambda r: {"answer": "wrong" if r.worker == 2 else "right"}}}
    pilot = ledger.run(source)

    for gold in (GOLD, None):
        workers = calibrate(pilot, gold).slots["answer"].trust.workers
        assert workers["reader#3"] < 1 < workers["reader#1"]


@pytest.mark.parametrize("signal", ["in_passages", "checked"])
def test_a_signal_that_tells_right_from_wrong_breaks_the_tie(ledger, tmp_path, signal):
    workers = {"one": lambda n: ("right", "bogus")[n % 2], "two": lambda n: ("bogus", "right")[n % 2]}
    items = {id: ["The right one."] if signal == "in_passages" else {"n": 1} for id in ITEMS}
    source = tables(tmp_path, workers, items, slots={"answer": {"ask": "?", "support": "none"}})
    source["roles"] = {name: {"model": name} for name in workers}
    if signal == "checked":
        source["models"]["judge"] = {"function": lambda r: "no" if "bogus" in r.prompt else "yes"}
        source["roles"]["judge"], source["merge"] = {"model": "judge"}, {"checker": "judge"}

    done = rerun(ledger, tmp_path, source, calibrate(ledger.run(source), GOLD))

    winner, loser = done.why("item-0", "answer").contenders
    assert (winner.value, winner.signals[signal], loser.signals[signal]) == ("right", True, False)
    assert winner.score > 0.75 > 0.25 > loser.score
    assert_sound(done)


def test_the_price_rule_learns_when_the_empty_answer_is_best(ledger, tmp_path):
    workers = {"shy": lambda n: "right" if n % 2 else None, "bold": lambda n: "right" if n % 2 else "made up"}
    source, gold = tables(tmp_path, workers), {id: {"answer": ["right"] * (n % 2)} for n, id in enumerate(ITEMS)}

    done = rerun(ledger, tmp_path, source, calibrate(ledger.run(source), gold), price="f1")

    assert list(values(done).values()) == [["right"]] * 12
    assert "the empty answer" in done.row("item-0")["answer"].detail


def test_a_calibration_for_another_job_is_refused(ledger, tmp_path):
    calibration = calibrate(ledger.run(tables(tmp_path, {"m": str})), GOLD, by="topic")
    others = {
        "without the slot": {"workers": {"m": str}, "slots": {"other": {"ask": "?"}}},
        "other models": {"workers": {"renamed": str}},
        "not a field": {"workers": {"m": str}, "items": {"item-0": {"subject": "botany"}}},
    }

    for complaint, other in others.items():
        with pytest.raises(InputError, match=complaint):
            rerun(ledger, tmp_path, tables(tmp_path, **other), calibration)


def test_the_command_writes_the_file_and_spares_the_gold(ledger, tmp_path, cli):
    ledger.run(tables(tmp_path, {"silent": lambda n: None}), name="pilot")
    gold = write_jsonl(tmp_path / "gold.jsonl", [{"item": id, "gold": labels} for id, labels in GOLD.items()])

    written = cli("calibrate", "pilot", "--gold", gold, "--out", "fit.json")

    assert (written.status, written.out.splitlines()[0]) == (0, "answer: 24 labelled items")
    assert (tmp_path / "fit.json").is_file()
    assert cli("calibrate", "pilot", "--gold", gold, "--out", gold).status == 2
    assert "Did you mean" in cli("calibrate", "pilot", "--by", "topics", "--out", "fit.json").err
