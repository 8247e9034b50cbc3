"""A study-guide site made from the sample, in each generation of markup, with the oddities of the real one."""

import json
import textwrap
from dataclasses import dataclass
from html import escape
from pathlib import Path

from qa_corpus.ids import question_id, work_id
from scraping.gathering import gather_corpus
from scraping.named_sources import SAMPLE_FOLDER
from tests.support import write

GENERATIONS = [2012, 2019, 2021]
AD = '<div class="floatingad"><script>showAd("<p>Buy soap.</p>")</script>Advertisement</div>'
PULL_QUOTE = '<blockquote class="quotation"><p>A line worth quoting.</p></blockquote>'
PROMOTION = '<p><a href="/offers/">Read more about the narrator.</a></p>'
DENIED = "<html><head><title>Access Denied</title></head><body><h1>Access Denied</h1>No permission.</body></html>"
BROKEN = "<html><body><h2>Something bad happened. Sorry.</h2></body></html>"
STRANGE = "<html><body><main class='redesign'><p>Mara lights the lamp.</p></main></body></html>"
FULL_BOOK = {"question": "How does it end?", "answers": ["Well", "Badly", "All of the above"], "label": 0}

_HEADERS = {
    2012: '<div class="titleLeft"><h1>{}</h1></div><div class="authorRight">{}</div>',
    2019: '<h1 class="TitleHeader_title">{}</h1><a class="TitleHeader_authorLink" href="/author/">{}</a>',
    2021: '<h1 class="TitleHeader_title">\n {}</h1><div class="TitleHeader_authorName__header">by {}</div>',
}
_BODIES = {
    2012: '<div id="section" class="studyGuideText"><h3 class="innerUnderlined">{}</h3>{}</div>',
    2019: '<h2 class="interior__page__title">{}</h2><div id="section" class="studyGuideText">{}</div>',
    2021: '<span class="interior-sticky-nav__title__section">{}</span>'
    '<div class="mainTextContent main-container"><div class="mainTextContent">{}</div></div>',
}
_ENTRIES = {
    2012: '<div class="entry"><a href="{}"><span class="left">{}</span></a><span class="right">{}</span></div>',
    2019: '<div><h3 class="letter-list__filter-title"><a href="{}">\n{}</a></h3><p>By: {}</p></div>',
    2021: '<div><h3><a class="hub-AZ-list__card__title__link" href="{}">{}</a></h3>'
    '<div class="hub-AZ-list__card__secondary">{}</div></div>',
}
_NUMBERS = {2012: "{}. ", 2019: "<div>{} of 5</div>", 2021: "{} of 5\n"}


def html(body):
    return f"<!DOCTYPE html><html><head><title>Guide</title></head><body>{body}</body></html>"


def page(body, name="Chapter 1", year=2019, title="The Lamp", author="Ada Quill", after=""):
    header = _HEADERS[year].format(escape(title), escape(author))
    return html(header + _BODIES[year].format(escape(name), body) + after)


def quiz(questions, name="Chapter 1", year=2019, **work):
    def options(item):
        marks = [" true-answer" * (index == item["label"]) for index in range(len(item["answers"]))]
        return "".join(map('<li class="answer{}">{}</li>'.format, marks, map(wrapped, item["answers"])))

    listed = "".join(
        f'<div class="quick-quiz-question"><h3>{_NUMBERS[year].format(number)}{wrapped(item["question"])}</h3>'
        f"<ul>{options(item)}</ul></div>"
        for number, item in enumerate(questions, start=1)
    )
    return page("", name, year, after=listed, **work)


def wrapped(text):
    return "\n".join(textwrap.wrap(escape(text), 60, break_on_hyphens=False, break_long_words=False))


def links(*targets):
    return "".join(f'<a href="{escape(target)}">On</a>' for target in targets)


def index(entries, year=2019):
    return html("".join(_ENTRIES[year].format(*map(escape, entry)) for entry in entries))


@dataclass
class Site:
    """`pages` maps each path to its HTML."""

    start: str
    pages: dict


def sample_guides(count=None):
    guides = sorted(set(SAMPLE_FOLDER.glob("*.json")) - set(SAMPLE_FOLDER.glob("*.quiz.json")))
    return {path.stem: json.loads(path.read_bytes())["data"] for path in guides[:count]}


def sample_site(year, count=None, full_book=False):
    guides = sample_guides(count)
    entries = [(f"/lit/{slug}/", own[0]["title"], own[0]["author"]) for slug, own in guides.items()]
    if year == 2012:
        first, second = index(entries[:1], year), index(entries[1:] or entries, year)
        pages = {"/lit/index_a.html": first.replace("<body>", "<body>" + links("index_t.html"))}
        pages["/lit/index_t.html"] = second
    else:
        pages = {"/lit/": index(entries, year)}
    for number, (slug, sections) in enumerate(guides.items()):
        pages |= _guide(f"/lit/{slug}/", sections, year, 100 * number, full_book)
    return Site(next(iter(pages)), pages)


def _guide(root, sections, year, first_id, full_book):
    work = {"title": sections[0]["title"], "author": sections[0]["author"]}
    paths = [f"{root}section{n}" + (".rhtml" if year == 2012 else "/") for n in range(1, len(sections) + 1)]
    # Every page offers every quiz, as the site's menu does.
    quizzes = [f"{path}?quickquiz_id={first_id + number}" for number, path in enumerate(paths, start=1)]
    whole = [root + ("quiz.html" if year == 2012 else "quiz/")] * full_book
    menu = links(root, *paths, *quizzes, *whole, f"{root}context/", "/help/", "mailto:nobody", "#top")
    pages = {root: html(_HEADERS[year].format(*map(escape, work.values())) + menu)}
    for section, path, quiz_path in zip(sections, paths, quizzes, strict=True):
        name, parts = section["chapters_covered"], _parts(section["summary"], year)
        own = [path, *(f"{path}page/{number}/" for number in range(2, len(parts) + 1))]
        for position, part in enumerate(parts):
            pages[own[position]] = page(part, name, year, after=menu + links(*own[: position + 2]), **work)
        pages[quiz_path] = quiz(section["qa_list"], name + " Quiz" * (year == 2021), year, **work)
    return pages | {path: quiz([FULL_BOOK], "Full Book Quiz", year, **work) for path in whole}


def _parts(summary, year):
    """The second page opens within the summary, and the third within the analysis."""
    first, second, *rest = (f"<p>{wrapped(paragraph)}</p>" for paragraph in summary)
    parts = [
        f"<h4>Summary</h4>{PULL_QUOTE}{first}{AD}",
        f"{second}{PROMOTION}<h4>Analysis</h4><p>The opening sets a mood.</p>",
        f"<p>The mood deepens.</p><h4>Summary: The rest</h4>{''.join(rest)}<h4>Analyis</h4><p>It is a symbol.</p>",
    ]
    return ["".join(parts)] if year == 2012 else parts


def save_like_wget(pages, root="saved/www.sparknotes.com"):
    for path, text in pages.items():
        name, mark, query = path.partition("?")
        write(root + name + "index.html" * name.endswith("/") + mark + query, text)
    return Path(Path(root).parts[0])


def rows_of(*sources):
    return {
        work.id_of(question): (work.title, section.name, section.paragraphs, question.options, question.label)
        for work in gather_corpus(sources).works
        for section in work.sections
        for question in section.questions
    }


def sample_rows(count=None):
    return {
        question_id(work_id(section["title"], section["author"]), item["question"], item["answers"]): (
            section["title"],
            section["chapters_covered"],
            tuple(section["summary"]),
            tuple(item["answers"]),
            item["label"],
        )
        for sections in sample_guides(count).values()
        for section in sections
        for item in section["qa_list"]
    }
