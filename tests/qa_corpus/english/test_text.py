from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.english.text import paragraph_spans, sentence_spans, sentences, texts_of
from qa_corpus.support.formatting import escape_markdown

texts = st.text("aB .?”\n\r\t\xa0", max_size=60)


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Pike meets Dr. J. Lowe at St. Ives.", "They talk."],
        ["“Who goes there?” he asks.", "“It is I.”", "Nobody moves!"],
        ["no end at all"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_blank_line_ends_a_paragraph_and_a_wrap_does_not():
    text = "one\ntwo \n \n\n  three\n"
    assert texts_of(text, paragraph_spans(text)) == ["one\ntwo", "three"]


@given(texts, st.sampled_from([paragraph_spans, sentence_spans]))
def test_spans_keep_every_word_in_order(text, cut):
    spans = cut(text)
    assert " ".join(texts_of(text, spans)).split() == text.split()
    assert all(first[1] < second[0] for first, second in pairwise(spans))


@given(st.text("a <>[]()|*`\n!#$"))
def test_escaped_text_has_no_markup(text):
    assert not set(escape_markdown(text)) & set("<>[]|*`\n!$")


def test_an_at_sign_is_escaped_only_where_it_could_name_somebody():
    assert escape_markdown("P@1, P@5. a@1.org @1 a@b") == "P@1, P@5. a&#64;1.org &#64;1 a&#64;b"
