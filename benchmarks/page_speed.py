"""Times reading many saved pages: copies of one real section page under new titles, a quarter of them as quizzes."""

import json
import tempfile
import time
from pathlib import Path

import typer
from measuring import own_peak_gigabytes

from qa_corpus.sources.sample import SAMPLE_FOLDER
from scraping.gathering import gather_corpus
from scraping.pages.source import read_pages

_SECTIONS_IN_A_GUIDE = 10


def main(section_page: Path, pages: int = 15_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _save_site(section_page, Path(scratch), pages // 4)
        sizes = [path.stat().st_size for path in Path(scratch).rglob("*") if path.is_file()]
        wall, cpu = time.perf_counter(), time.process_time()
        corpus = gather_corpus(scratch)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = own_peak_gigabytes()
    sections = [section for work in corpus.works for section in work.sections if section.paragraphs]
    questions = sum(len(section.questions) for section in sections)
    print(f"{len(sizes):,} pages, {sum(sizes) / 1e9:.2f} GB: {wall:.1f} s ({cpu:.1f} s of CPU), peak {peak:.2f} GB")
    print(f"{len(corpus.works):,} works, {len(sections):,} summaries, {questions:,} questions with a summary")
    print(f"Left out: {corpus.drops.counts()}")


def _save_site(section_page: Path, root: Path, sections: int) -> None:
    """Each section has three pages and a quiz. No two paragraphs or questions are alike."""
    model = read_pages([section_page])[0].quizzes[0]
    html = section_page.read_text(encoding="utf-8")
    questions = json.loads(min(SAMPLE_FOLDER.glob("*.json")).read_bytes())["data"][0]["qa_list"]
    for count in range(sections):
        guide, number = divmod(count, _SECTIONS_IN_A_GUIDE)
        own = html.replace(model.title, f"Work {guide}").replace(model.section, f"Chapter {number + 1}")
        folder = root / "lit" / f"work{guide}" / f"section{number + 1}"
        for part, place in enumerate([folder, folder / "page" / "2", folder / "page" / "3"]):
            place.mkdir(parents=True)
            (place / "index.html").write_text(own.replace("<p>", f"<p>{count}.{part} "), encoding="utf-8")
        quiz = "".join(_question(item, count) for item in questions)
        (folder / f"index.html@quickquiz_id={count}").write_text(own.replace("</body>", f"{quiz}</body>"), "utf-8")


def _question(item: dict, count: int) -> str:
    marks = ["true-answer" * (index == item["label"]) for index in range(len(item["answers"]))]
    options = "".join(map('<li class="{}">{}</li>'.format, marks, item["answers"]))
    return f'<div class="quick-quiz-question"><h3>{item["question"]} ({count})</h3><ul>{options}</ul></div>'


if __name__ == "__main__":
    typer.run(main)
