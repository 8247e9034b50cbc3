import gzip
import json
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gutenberg_qa
import sparknotes_qa
from qa_corpus import InputError
from qa_corpus.sources import files, read_source, source_file
from qa_corpus.sources.nocha import title_and_author
from qa_corpus.sources.source_file import SourceFile
from tests.book_benchmarks import BOOKS, OPTIONS, infinitebench_rows, write_lines, write_nocha, write_novelqa
from tests.support import write


def books_of(source, name="gutenberg", **settings):
    built = gutenberg_qa.load(name, sources=source, **settings)
    assert list(built) == ["test"]
    return sorted(built["test"], key=lambda row: row["text"], reverse=True)


def test_infinitebench_stores_each_book_once():
    lamp, mill = books_of(write_lines("train.jsonl", infinitebench_rows()))
    assert [lamp["text"], mill["text"]] == list(BOOKS.values())
    asked = [(each["source_id"], each["options"], each["label"]) for each in lamp["questions"]]
    assert asked == [(0, OPTIONS, 1), (2, OPTIONS, 1)]
    assert "source_context" not in lamp["questions"][0]
    assert list(sparknotes_qa.build("train.jsonl")["configs"]) == ["gutenberg", "gutenberg_passages"]


def test_an_answer_that_is_no_option_is_counted():
    rows = infinitebench_rows()
    rows[1]["answer"] = ["A dog"]
    assert sparknotes_qa.build(write_lines("mc.jsonl", rows))["drops"] == {"question": {"no marked answer": 1}}


def test_open_questions_on_a_book():
    source = write_lines("qa.jsonl", infinitebench_rows(options=[]))
    assert list(sparknotes_qa.build(source)["configs"]) == ["gutenberg_open"]
    assert [each["answers"] for each in books_of(source, "gutenberg_open")[0]["questions"]] == [["Letters"]] * 2


def test_longbench():
    choices = {f"choice_{letter}": option for letter, option in zip("ABCD", OPTIONS, strict=True)}
    rows = [
        {"_id": "6f", "sub_domain": "Literary", "question": "What?", "answer": "C", "context": text} | choices
        for text in BOOKS.values()
    ]
    lamp, _ = books_of(write("data.json", json.dumps(rows, indent=4)))
    [asked] = lamp["questions"]
    assert (lamp["text"], asked["options"], asked["label"]) == (BOOKS["The Lamp"], OPTIONS, 2)
    assert (asked["_id"], asked["sub_domain"]) == ("6f", "Literary")


@pytest.mark.parametrize("keyed_by_id", [False, True])
@pytest.mark.parametrize(
    "named", ["NovelQA", "NovelQA/Data/PublicDomain", "NovelQA/Data/PublicDomain/The Lamp.json", "NovelQA.tar"]
)
def test_novelqa(keyed_by_id, named):
    with tarfile.open("NovelQA.tar", "w") as archive:
        archive.add(write_novelqa(keyed_by_id))
    lamp = books_of(named)[0]
    assert (lamp["title"], lamp["text"]) == ("The Lamp", BOOKS["The Lamp"])
    asked = [(each["QID"], len(each["options"]), each["label"]) for each in lamp["questions"]]
    assert asked == [("Q1", 3, -1), ("Q2", 2, -1)]
    assert not read_source(Path(named)).drops.items


@pytest.mark.parametrize(
    ("key", "label"),
    [({"Gold": "B", "Answer": "Mara"}, 1), ({"Answer": "(c)"}, 2), ({"Answer": "tobias."}, 1), ({"Answer": "He"}, -1)],
)
def test_novelqa_keys(key, label):
    assert read_source(Path(write_novelqa(keys=(key, {})))).quizzes[0].questions[0].label == label


def test_novelqa_refuses_a_letter_without_an_option():
    with pytest.raises(InputError, match="item 2: the answer 'C' is none of A, B"):
        read_source(Path(write_novelqa(keys=({}, {"Gold": "C"}))))


def test_novelqa_titles_and_missing_books():
    write("NovelQA/bookmeta.json", json.dumps({"The Lamp": {"title": "Gull Rock", "author": "Ada Quill"}}))
    write_novelqa()
    Path("NovelQA/Books/PublicDomain/The Mill.txt").unlink()
    assert [(row["title"], row["author"]) for row in books_of("NovelQA")] == [("Gull Rock", "Ada Quill")]
    assert sparknotes_qa.build("NovelQA")["drops"] == {"question": {"no book": 2}}


def test_a_withheld_key_is_no_answer():
    write("quiz.csv", "title,summary,question,a,b,answer\nThe Lamp,Mara rows.,Where?,Home,Away,a\n")
    with pytest.raises(InputError, match=r"answer key withheld \(4\)"):
        gutenberg_qa.load("gutenberg_who", sources=write_novelqa())
    assert list(sparknotes_qa.load("open", sources=["quiz.csv", "NovelQA"], split="all")["answers"]) == [["Home"]]
    sparknotes_qa.build("NovelQA")
    assert not list(Path("sparknotes_qa").rglob("*.yaml"))


def test_nocha():
    rows = gutenberg_qa.load("gutenberg_passages", sources=write_nocha(), books="books", split="test")
    assert {(row["question"].endswith("not so."), row["label"], *row["options"]) for row in rows} == {
        (False, 0, "True", "False"),
        (True, 1, "True", "False"),
    }
    assert (len(rows), len(set(rows["pair_id"])), set(rows["title"])) == (12, 6, set(BOOKS))
    assert all("secret" in row["false-claim-explanation"] and "secret" not in row["context"] for row in rows)
    with pytest.raises(InputError, match="--books"):
        sparknotes_qa.build("nocha")


@pytest.mark.parametrize(
    ("name", "title", "author"),
    [
        ("emma_jane_austen", "Emma", "Jane Austen"),
        ("sister_carrie_theodore_dreiser", "Sister Carrie", "Theodore Dreiser"),
        ("kidnapped_robert_louis_stevenson", "Kidnapped", "Robert Louis Stevenson"),
        ("the_war_of_the_worlds_h_g_wells", "The War of the Worlds", "H. G. Wells"),
        ("howards_end_em_forster", "Howards End", "E. M. Forster"),
        ("this_side_of_paradise_f_scott_fitzgerald", "This Side of Paradise", "F. Scott Fitzgerald"),
        ("pollyanna_eleanor_h_porter", "Pollyanna", "Eleanor H. Porter"),
        ("don_quixote_miguel_de_cervantes", "Don Quixote", "Miguel De Cervantes"),
        ("candide_voltaire", "Candide", "Voltaire"),
        ("beowulf", "Beowulf", ""),
    ],
)
def test_nocha_names(name, title, author):
    assert title_and_author(name) == (title, author)


def test_nochas_sample(real_data):
    books = books_of(real_data / "nocha", books=real_data / "gutenberg")
    assert sorted(book["gutenberg_id"] for book in books) == [45, 514, 1661, 64317]
    pairs = [(each["pair_id"], each["label"]) for book in books for each in book["questions"]]
    assert (len(set(pairs)), len(dict(pairs))) == (126, 63)


@pytest.fixture
def streaming(monkeypatch):
    monkeypatch.setattr(source_file, "STREAMED_FROM_BYTES", 4)
    monkeypatch.setattr(files, "STREAM_BLOCK", 7)


def records(path):
    return [value for value, _ in SourceFile(path, path).records]


@pytest.mark.parametrize("streamed_from", [2**12, 2**25])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["lines.jsonl", "lines.json", "lines.jsonl.gz", "array.json"])
def test_a_long_text_is_held_once(monkeypatch, name, encoding, streamed_from):
    monkeypatch.setattr(source_file, "STREAMED_FROM_BYTES", streamed_from)
    rows = infinitebench_rows()
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    data = ("\r\n".join(lines) if "lines" in name else f"[{', '.join(lines)}]").encode(encoding)
    path = write(name, gzip.compress(data) if name.endswith("gz") else data)
    file = SourceFile(path, path)
    read = [value for value, _ in file.records]
    assert read == rows and read[0]["context"] is read[2]["context"]
    assert ("text" in vars(file)) == (len(data) < streamed_from)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.dictionaries(st.text(), st.text() | st.lists(st.integers())), min_size=1), st.sampled_from([None, 1])
)
def test_a_streamed_array_is_the_array(streaming, rows, indent):
    assert records(write("data.json", json.dumps(rows, indent=indent))) == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'[{"a": 1}, {"a": "cut', "item 2: not valid JSON"),
        (b'[{"a": 1}, {"a": 2}', "item 2: not valid JSON"),
        (b'[{"a": 1}] [{"a": 2}]', "more after the end"),
        (b'[{"a": "caf\xe9"}]', "not valid utf-8"),
        (b'[{"a": "' + b"x" * 200 + b'"}]', "size limit"),
    ],
)
def test_a_damaged_stream_is_refused(streaming, monkeypatch, data, message):
    monkeypatch.setattr(files, "MAX_SOURCE_BYTES", 100)
    with pytest.raises(InputError, match=message):
        records(write("data.json", data))


def test_novelqas_demonstration_book_is_not_in_the_test_split():
    asked = {"QID": "Q9", "Question": "Who rows?", "Options": {"A": "Mara", "B": "Odo"}, "Gold": "A"}
    write("NovelQA/Demonstration/Example.json", json.dumps([asked]))
    write("NovelQA/Demonstration/Example.txt", "Mara rows.")
    quizzes = read_source(Path(write_novelqa())).quizzes
    assert {(quiz.title == "Example", quiz.split, quiz.questions[0].label) for quiz in quizzes} == {
        (True, "train", 0),
        (False, "test", -1),
    }
