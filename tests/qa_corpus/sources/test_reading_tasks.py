import csv
import io
import json
import tarfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus import InputError
from qa_corpus.english.text import clean
from qa_corpus.merging import merge
from qa_corpus.sources import read_source, source_file
from qa_corpus.sources.passages import html_paragraphs, plain_paragraphs
from qa_corpus.splits import SPLITS
from scraping.gathering import gather_corpus
from tests.support import write

PARAGRAPHS = ("Zoë keeps the lamp.", "Analysis: the oil is low.", "Tobias swims ashore.")
ASKED = [("Who swims?", ("Zoë", "Tobias", '"Nobody"', "A"), 1), ("What is low?", ("Tide", "Sun", "Oil", "1850"), 2)]
TEXT = "\n".join(PARAGRAPHS)
HTML = "<!DOCTYPE html><html><title>Lamp</title><p>Zo&euml; <i>keeps</i><br/>\n the lamp.</p><p>{}<br> <br>{}</html>"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def race(article=TEXT, **changes):
    texts, options, _ = zip(*ASKED, strict=True)
    return json.dumps({"article": article, "questions": texts, "options": options, "answers": ["B", "C"]} | changes)


def hub_rows():
    return [{"article": TEXT, "question": q, "options": options, "answer": "ABCD"[n]} for q, options, n in ASKED]


def quality(article=TEXT, labelled=True, **changes):
    asked = [{"question": q, "options": o} | ({"gold_label": n + 1} if labelled else {}) for q, o, n in ASKED]
    return lines({"article": article, "questions": asked} | changes)


def numbered_quality():
    record = {"article": HTML.format(*PARAGRAPHS[1:]).splitlines(keepends=True)}
    for number, (text, options, label) in enumerate(ASKED, start=1):
        record |= {f"question{number}": text, f"question{number}_gold_label": label + 1}
        record |= {f"question{number}option{index}": option for index, option in enumerate(options, start=1)}
    return lines(dict(reversed(record.items())))


def leval(**changes):
    instructions = ["{}\n\n (A) {} \n (B) {}\n(C) {}\n(D) {}".format(text, *options) for text, options, _ in ASKED]
    outputs = ["(B) Tobias", "(C) Oil\n"]
    return lines({"input": "<!-- header -->\n" + TEXT, "instructions": instructions, "outputs": outputs} | changes)


def mctest_cells():
    asked = [cell for text, options, _ in ASKED for cell in [f"one: {text}", *options]]
    return ["mc1.0", "Author: 1;Work Time(s): 2", "\\tab" + "\\newline".join(PARAGRAPHS), *asked]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def swag(**dialect):
    context = "\n\n".join(PARAGRAPHS)
    header = ["id", "question", "contexts", "ending0", "ending1", "ending2", "ending3", "label"]
    return table([header, *([7, text, context, *options, label] for text, options, label in ASKED)], **dialect)


def parquet(rows):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content)
    return content.getvalue()


def archive(name, files):
    with tarfile.open(name, "w:gz") as tar:
        for member, content in files.items():
            tar.add(write("packed", content), member)
    return Path(name)


def contents(source):
    return [(quiz.paragraphs, [(q.text, q.options, q.label) for q in quiz.questions]) for quiz in source.quizzes]


def sizes(corpus):
    return Counter(work.split for work in corpus.works for section in work.sections for _ in section.questions)


MCTEST = "\t".join(mctest_cells()) + "\r\n"
SAME_PASSAGE = {
    "1.txt": race(),
    "race.jsonl": race() + "\n",
    "rows.jsonl": lines(*hub_rows()),
    "rows.json": json.dumps(hub_rows()),
    "rows.parquet": parquet(hub_rows()),
    "QuALITY.v1.0.1.dev": quality(HTML.format(*PARAGRAPHS[1:])),
    "stripped.jsonl": quality(),
    "numbered.jsonl": numbered_quality(),
    "leval.jsonl": leval(),
    "mc.tsv": MCTEST,
    "mc.txt": table([mctest_cells()], delimiter="\t").encode("utf-16"),
    "swag.csv": swag(),
    "semicolons.csv": ("My data\n\n" + swag(delimiter=";")).encode("cp1252"),
}


@pytest.mark.parametrize("name", SAME_PASSAGE)
def test_every_layout_gives_the_same_passage_with_nothing_cut_as_analysis(name):
    write("mc.ans", "B\tC\r\n")
    source = read_source(write(name, SAME_PASSAGE[name]))
    assert contents(source) == [(PARAGRAPHS, ASKED)]
    assert source.info.rights == "restricted"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("1.txt", race()[:-9], "1.txt, line 1, column .*not valid JSON"),
        ("1.txt", race(answers=["B"]), "the lists differ in length"),
        ("1.txt", race(answers=["B", "E"]), "question 2: the answer is outside the 4 options"),
        ("1.txt", race(answers=["B", "2"]), "question 2: the answer '2' is not a letter"),
        ("1.txt", race(article=None), r"wrong shape \(article"),
        ("rows.jsonl", lines(*hub_rows(), []), "line 3: wrong shape"),
        ("rows.parquet", parquet(hub_rows())[:-9], "not a whole Parquet file"),
        ("QuALITY.test", quality(labelled=False), "QuALITY.test has no gold labels"),
        ("leval.jsonl", leval(instructions=["Why?", "How?"]), "question 1: cannot find the options"),
        ("mc.tsv", MCTEST, "ends in .ans, and there is none"),
        ("mc.tsv", MCTEST + "mc1.1\tstory\n", "line 2: wrong shape"),
        ("mc.csv", table([mctest_cells()]), "line 1: wrong shape. A line of MCTest"),
        ("swag.csv", swag() + "8,Why?,Text,a,b,c,d,4\n", "the answer '4' is outside"),
        ("swag.csv", "question,contexts,label\nWhy?,Text,0\n", "the table has no options"),
        ("train_dev.csv", swag(), "says both train and validation"),
        ("race.tar", "not an archive", "not a whole tar archive"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_faulty_file_names_the_place_and_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read_source(write(name, content))


@pytest.mark.parametrize("answers", ["B\tC\nA\tA\n", "B\n", "B\tE\n"])
def test_mctest_answers_must_match_the_stories(answers):
    write("mc.ans", answers)
    with pytest.raises(InputError, match=r"mc\.ans.* does not match mc\.tsv"):
        read_source(write("mc.tsv", MCTEST))


def test_the_hash_of_mctest_covers_its_answers():
    write("mc.tsv", MCTEST)
    hashes = {write("mc.ans", key) and read_source(Path("mc.tsv")).info.sha256 for key in ["B\tC", "A\tC"]}
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("file", "named", "split"),
    [
        ("RACE/dev/high/1.txt", "RACE", "validation"),
        ("RACE/dev/high/1.txt", "RACE/dev", "validation"),
        ("RACE/dev/high/1.txt", "RACE/dev/high", "validation"),
        ("RACE/dev/high/1.txt", "RACE/dev/high/1.txt", "validation"),
        ("test/Train-00000.txt", "test", "train"),
        ("val.txt", "val.txt", "validation"),
        ("mctest/contest.txt", "mctest", None),
        ("dev/data/1.txt", "dev/data", None),
    ],
)
def test_the_split_is_a_whole_word_in_the_sources_own_names(file, named, split):
    write(file, race())
    assert [quiz.split for quiz in read_source(Path(named)).quizzes] == [split]


def test_an_ordinary_table_is_read_as_before_whatever_its_name_and_other_columns():
    rows = write("test.jsonl", lines(*(row | {"title": "The Lamp"} for row in hub_rows())))
    with_context = write("test.csv", swag().replace("contexts", "context"))
    read = [(quiz.split, quiz.paragraphs) for path in [rows, with_context] for quiz in read_source(path).quizzes]
    assert read == [(None, ())] * 2 + [(None, PARAGRAPHS[:1])] * 2


def test_an_archive_reads_as_its_folder_and_passes_over_what_is_not_data():
    files = {
        "set/train/middle/1.txt": race("Another passage."),
        "set/train/middle/._1.txt": b"\0\5",
        "set/mc.dev.tsv": MCTEST,
        "set/mc.dev.ans": "B\tC",
        "set/statements/mc.dev.statements.tsv": MCTEST,
        "set/LICENSE.txt": "For research.",
        "set/notes.txt": "To do.",
    }
    for name, content in files.items():
        write(name, content)
    for path in [archive("set.tar.gz", files), Path("set")]:
        corpus = gather_corpus(path)
        assert sizes(corpus) == {"train": 2, "validation": 2}
        assert [Path(drop.place.source).name for drop in corpus.drops.items] == ["notes.txt"]


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_SOURCE_BYTES"])
def test_an_archive_has_limits(monkeypatch, limit):
    monkeypatch.setattr(source_file, limit, 1)
    with pytest.raises(InputError, match=r"race\.tgz is past the limit"):
        read_source(archive("race.tgz", {"1.txt": race(), "2.txt": race()}))


def test_a_folder_of_other_files_is_refused():
    with pytest.raises(InputError, match="quizzes is a folder with no RACE"):
        read_source(write("quizzes/one.csv", "title,question,a,b,answer\nLamp,Who?,x,y,a\n").parent)


def test_quality_keeps_its_title_and_a_licence_that_every_article_states():
    stated = quality(title="The Lamp", author="Quill, Ada", license="CC BY 4.0")
    source = read_source(write("one.jsonl", stated))
    assert (source.quizzes[0].title, source.info.rights) == ("The Lamp", "CC BY 4.0")
    assert read_source(write("two.jsonl", stated + quality())).info.rights == "restricted"


def test_the_thesis_label_for_no_answer_is_a_drop():
    corpus = gather_corpus(write("swag.csv", swag() + "8,Why?,Text,a,b,c,d,1000\n"))
    assert corpus.drops.counts() == {"question": {"no marked answer": 1}}


@given(copies=st.lists(st.tuples(st.sampled_from(SPLITS), st.sampled_from([".", "!", " ."])), min_size=1, max_size=4))
def test_a_passage_in_several_splits_stays_in_the_last(copies):
    paths = [write(f"{split}-{n}.txt", race(f"The lamp{stop}")) for n, (split, stop) in enumerate(copies)]
    corpus = merge([read_source(path) for path in paths])
    last = max((split for split, _ in copies), key=SPLITS.index)
    dropped = corpus.drops.counts().get("question", {}).get("passage is also in a later split", 0)
    assert (set(sizes(corpus)), dropped) == ({last}, 2 * sum(split != last for split, _ in copies))


json_values = st.recursive(
    st.none() | st.integers(-2, 5) | st.sampled_from(["", "A", "(B) x", "<p>x", "<![x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["question", "options"]), inner),
    max_leaves=4,
)


@given(text=st.sampled_from([race(), quality(), numbered_quality(), leval(), lines(hub_rows()[0])]), data=st.data())
def test_any_value_in_any_field_is_read_or_refused_by_name(text, data):
    record = json.loads(text)
    record[data.draw(st.sampled_from(sorted(record)))] = data.draw(json_values)
    try:
        assert len(read_source(write("odd.jsonl", lines(record))).quizzes) == 1
    except InputError as error:
        assert "odd.jsonl" in str(error)


def test_hard_wraps_are_joined_and_a_short_last_line_ends_a_paragraph():
    wrapped = (
        "Mara keeps the lamp on\nGull Rock all winter.\nShe trims it and sings\nto it.\nA storm comes in from\nSkye."
    )
    assert list(map(clean, plain_paragraphs(wrapped))) == [
        "Mara keeps the lamp on Gull Rock all winter. She trims it and sings to it.",
        "A storm comes in from Skye.",
    ]


@given(text=st.text("aB .\n", max_size=60))
def test_finding_paragraphs_loses_no_word(text):
    for paragraphs in [plain_paragraphs(text), html_paragraphs(f"<p>{text}</p>")]:
        assert " ".join(paragraphs).split() == text.split()


def test_the_real_files_have_their_published_sizes(real_data):
    assert sizes(gather_corpus(real_data / "mctest")) == {"train": 1480, "validation": 320, "test": 840}
    expected = {"race/test_middle.hub_rows.jsonl": 1436, "quality/leval_quality.jsonl": 202}
    for name, count in expected.items():
        assert sum(len(quiz.questions) for quiz in read_source(real_data / name).quizzes) == count
