import json
import re
from collections import Counter

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gutenberg_qa
from harness import run_evaluation
from qa_corpus.books.files import MarkedText
from qa_corpus.quizzes.editions import draw_edition, draw_keys, unwrapped
from qa_corpus.sources.quiz_files import quiz_of
from tests.quizzes import BOOK, VALUES, edit, question, quiz, write_quiz
from tests.support import predictions, read_json, snapshot, write

QUESTIONS = quiz_of(quiz(), "bell.json").questions
IDS = [each.text for each in QUESTIONS]


def rows(config="gutenberg", **settings):
    write_quiz()
    return gutenberg_qa.load(config, sources="bell.json", books="books", split="test", **settings).to_list()


@given(st.integers(0, 2**63 - 1))
def test_every_span_holds_its_words_and_nothing_else_changes(seed):
    edition, drawn = draw_edition(MarkedText(BOOK), QUESTIONS, IDS, seed)
    for each in drawn:
        assert {edition.text[a:b] for a, b in each.evidence} == {each.edits[0].versions[each.label], *each.quotes}
        assert {edition.text[a:b] for a, b in each.decoys} == {own.versions[each.label] for own in each.edits[1:]}
    assert re.sub(r", eating a \w+,", "", edition.text).split() == BOOK.split()
    assert Counter(each.label for each in drawn) == dict.fromkeys(range(4), 2)


@given(st.lists(st.integers(2, 5), min_size=1, max_size=40), st.integers(0, 1000))
def test_keys_are_spread_evenly_whatever_the_order_of_the_questions(counts, seed):
    ids = list(map(str, range(len(counts))))
    keys = draw_keys(ids, counts, seed)
    assert draw_keys(ids[::-1], counts[::-1], seed) == keys[::-1]
    for count in set(counts):
        used = Counter(key for key, own in zip(keys, counts, strict=True) if own == count)
        assert max(used.values()) - min(used[option] for option in range(count)) <= 1


def test_the_draw_is_frozen():
    assert [draw_keys(list("abcdef"), [4] * 6, seed) for seed in (0, 1)] == [[2, 0, 3, 3, 1, 1], [2, 0, 0, 3, 1, 3]]


def test_no_line_is_longer_for_an_edit_but_verse_keeps_its_lines():
    verse = "    Ring the bell,\n    and ring it well,\n    for all to hear."
    book = unwrapped(MarkedText(f"{BOOK}\n{verse}\n", ((BOOK.index("CHAPTER 9"), 1, "Nine"),)))
    assert [each for each in book.text.split("\n\n") if "\n" in each.strip()] == [f"{verse}\n"]
    assert book.text[book.headings[0][0] :].startswith("CHAPTER 9")


def test_ids_and_options_are_the_same_in_every_edition():
    [first], [second] = rows(), rows(edition=1)
    same = [[(each["id"], each["options"]) for each in book["questions"]] for book in (first, second)]
    assert same[0] == same[1]
    assert [each["label"] for each in first["questions"]] != [each["label"] for each in second["questions"]]
    for each in second["questions"]:
        assert (each["kind"], each["edition"]) == ("plot", 1)
        assert VALUES[each["label"]] in second["text"][slice(*each["evidence"][0])]


def test_the_excerpts_are_the_evidence_with_its_decoys_and_its_chapters():
    [book], evidence, chapters = rows(), rows("gutenberg_evidence")[0], rows("gutenberg_chapters")[0]
    assert all(evidence["context"].count(value) == 1 for value in VALUES)
    assert evidence["context"].endswith("[...]\n\nIt was Tobias who rang bell 2.")
    assert chapters["context_chapters"] == ["CHAPTER 1", "CHAPTER 2"]
    assert chapters["context"] == book["text"][: book["text"].index("CHAPTER 3")]
    assert evidence["evidence"] == chapters["evidence"] == book["questions"][0]["evidence"]


def test_swapped_names_leave_the_offsets_right():
    [book] = rows(swap_names=True)
    assert all(VALUES[each["label"]] in book["text"][slice(*each["evidence"][0])] for each in book["questions"])


def changed(**fields):
    return quiz(questions=[question(1), question(2) | fields])


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (changed(edits=[edit(2, "Maria")]), ["question 2, edit 1", "nearest text", "On day 2 Mara walked down"]),
        (changed(quotes=["The tide came in"]), ["question 2, quote 1", "more than once"]),
        (changed(quotes=["rang bell 1. CHAPTER 2"]), ["question 2, quote 1", "paragraph"]),
        (changed(edits=[edit(1, "Odo")]), ["question 2, edit 1 overlaps edit 4 of question 1", "Odo walked"]),
        (changed(quotes=["day 1 Tobias"]), ["question 2, quote 1 overlaps edit 1 of question 1"]),
        (changed(edits=[edit(2, "Odo", 1)]), ["question 2", "only decoys"]),
        (changed(edits=[edit(2, "Odo") | {"versions": ["a", "b"]}]), ["question 2, edit 1", "2 versions"]),
        (changed(edits=[edit(2, "Odo") | {"versions": ["a", "b", "c", "a"]}]), ["question 2", "same versions"]),
        (changed(edits=[edit(2, "Odo") | {"decoi": True}]), ["question 2, edit 1", "decoi"]),
        (changed(options=["A fish", "a  fish", "A root", "A cake"]), ["question 2", "options are the same"]),
        (changed(quotes=["x" * 6000]), ["question 2", "5000"]),
        (quiz(format_version=2), ["format version 2"]),
    ],
)
def test_a_fault_is_refused_with_its_place_and_the_earlier_build_stands(cli, document, said):
    assert cli("build", *write_quiz(), "--config", "gutenberg").status == 0
    before, outcome = snapshot("sparknotes_qa"), cli("build", *write_quiz(document))
    assert (outcome.status, snapshot("sparknotes_qa")) == (1, before)
    assert all(words in outcome.err for words in ["bell.json", *said]), outcome.err


def test_a_folder_of_quizzes_is_a_source_and_the_card_says_that_the_books_are_altered(cli):
    write_quiz()
    write("quizzes/bell.json", json.dumps(quiz(model_written=True)))
    outcome = cli("build", "quizzes", "--books", "books")
    assert list(read_json("sparknotes_qa/manifest.json")["configs"]) == [
        f"gutenberg{ending}" for ending in ["", "_chapters", "_passages", "_evidence"]
    ]
    card = snapshot("sparknotes_qa")["README.md"].decode()
    assert "books in this build are altered" in card and "not a benchmark" not in card + outcome.out


def test_an_edition_is_refused_where_there_is_no_quiz_file(cli):
    write("quiz.csv", "title,question,a,b,answer,summary\nT,Who?,Odo,Mara,A,Odo rows.\n")
    assert "--edition is for quiz files" in cli("build", "quiz.csv", "--edition", 2).err


def test_a_run_is_broken_down_by_kind_and_the_system_sees_no_evidence(cli):
    cli("build", *write_quiz(), "--edition", 3)
    seen = []
    results = run_evaluation(lambda asked: seen.append(asked) or 0)
    assert not any(hasattr(seen[0], name) for name in ["kind", "evidence", "decoys", "edits", "label"])
    assert (results["breakdown"]["kind"]["plot"]["n"], results["build"]) == (8, {"edition": 3})
    assert "| plot" in cli("table", results["run_folder"], "--by", "kind").out.replace("**", "")


def test_the_context_grows_around_the_evidence_and_the_decoys(cli):
    cli("build", *write_quiz())
    [book] = datasets.load_dataset("sparknotes_qa", split="test")
    sizes = []
    for length in [500, 1500]:
        seen = {}
        keep = lambda asked, seen=seen: seen.update({asked.id: asked.context}) or 0  # noqa: E731
        results = run_evaluation(keep, overflow="around-section", max_length=length)
        for each, predicted in zip(book["questions"], predictions(results), strict=True):
            assert all(book["text"][a:b] in seen[each["id"]] for a, b in each["evidence"] + each["decoys"])
            assert seen[each["id"]].split("\n\n[...]\n\n") == [book["text"][a:b] for a, b in predicted["context_spans"]]
        sizes.append(min(map(len, seen.values())))
    assert 1300 < sizes[0] <= 1500 and 4200 < sizes[1] <= 4500
