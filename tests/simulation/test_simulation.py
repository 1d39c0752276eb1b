"""To repeat one seed: `python benchmarks/faults.py simulate --first 17 --seeds 1`."""

import os

import pytest
from simulation.checks import simulate
from simulation.scenario import draw

SEEDS = 300 if os.environ.get("CI") else 40


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_promise_holds_under_the_faults_of_a_seed(seed, tmp_path, empty_log):
    assert simulate(draw(seed), tmp_path, empty_log).complaints == {}


@pytest.mark.parametrize("seed", range(SEEDS // 10))
def test_a_seed_repeats_to_the_last_byte_of_its_log(seed, tmp_path, empty_log):
    assert simulate(draw(seed), tmp_path, empty_log) == simulate(draw(seed), tmp_path, empty_log)
