from hypothesis import given
from hypothesis import strategies as st

from unitledger.runtime.inputs.passages import cut_passages


def cut(text, words):
    return [text[start:end] for start, end in cut_passages(text, words)]


PIECES = ["word", "The end.", "# Title", "12.", ";", " ", "\n", "\n\n", "\u2028", "契約", "。", "x" * 150]


@given(st.lists(st.sampled_from(PIECES), max_size=80).map("".join) | st.text(), st.integers(1, 30))
def test_passages_cover_the_text_once_within_their_bounds(text, words):
    offsets = [offset for passage in cut_passages(text, words) for offset in passage]
    assert offsets == sorted(offsets)
    passages = cut(text, words)
    assert "".join("".join(passages).split()) == "".join(text.split())
    for passage in passages:
        assert passage == passage.strip()
        assert 0 < len(passage.split()) <= words
        assert len(passage) <= max(20 * words, 200)


def test_a_short_document_is_one_passage():
    assert cut("\n# Title\n\nOne two.\n\nThree four.\n", 6) == ["# Title\n\nOne two.\n\nThree four."]


def test_small_paragraphs_are_packed_and_a_paragraph_end_beats_a_sentence_end():
    text = "One two.\n\nThree four.\n\nFive six. Seven eight."
    assert cut(text, 7) == ["One two.\n\nThree four.", "Five six. Seven eight."]


def test_a_long_paragraph_is_cut_at_a_sentence_and_not_at_an_abbreviation():
    text = "The deal is now done. Acme Inc. Europe and J. Doe sign."
    assert cut(text, 11) == ["The deal is now done.", "Acme Inc. Europe and J. Doe sign."]


def test_a_long_sentence_is_cut_between_words():
    assert cut("one two three four five", 2) == ["one two", "three four", "five"]


def test_a_heading_stays_with_what_follows():
    for heading in "## Why?", "GOVERNING LAW", "7. Governing Law.":
        section = f"{heading}\n\nThe laws of Ohio govern this."
        assert cut(f"The term is two whole years.\n\n{section}", 10)[1] == section


def test_a_script_without_spaces_is_cut_at_its_sentences():
    sentence = "本契約の期間は二年間とする。"
    assert cut(sentence * 4, 20) == [sentence * 2] * 2
