import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from unitledger.runtime.inputs import PassageIndex

PASSAGES = ["The term is two years.", "Ohio law governs.", "The law of the sea.", "", "The law of the sea."]


def test_passages_rank_by_stems_with_ties_by_index():
    index = PassageIndex(PASSAGES)
    assert index.rank("What are the governing laws?", 10) == [1, 2, 4]
    assert index.rank("What are the governing laws?", 2) == [1, 2]


def test_a_term_in_every_passage_still_matches():
    assert PassageIndex(["Ohio law"]).rank("law", 5) == [0]


@pytest.mark.parametrize("passages", [PASSAGES, [], [""], ["the of"]])
@pytest.mark.parametrize("query", ["", "what is the", "unrelated"])
def test_nothing_ranks_without_a_shared_term(passages, query):
    assert PassageIndex(passages).rank(query, 5) == []


@pytest.mark.parametrize(
    ("query", "other", "match"),
    [
        ("契約の期間", "東京都に所在する", "本契約の期間は二年"),
        ("СРОК", "стороны договора", "срок действия"),
        ("zurich", "in Bern", "in Zürich"),
        ("किताब", "कातिब", "यह किताब है"),
        ("기간", "계약 당사자", "계약 기간"),
    ],
)
def test_other_scripts_case_and_accents_match(query, other, match):
    assert PassageIndex([other, match]).rank(query, 5) == [1]


def test_threads_share_an_index_in_silence(caplog, capsys):
    caplog.set_level(logging.DEBUG)
    index = PassageIndex([f"clause number{number}" for number in range(200)])
    with ThreadPoolExecutor(8) as pool:
        ranked = list(pool.map(lambda number: index.rank(f"number{number}", 3), range(200)))
    assert ranked == [[number] for number in range(200)]
    assert (caplog.text, *capsys.readouterr()) == ("", "", "")
