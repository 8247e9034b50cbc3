"""`sparknotes-qa crawl`."""

import shlex
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qa_cli.printing import printable
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted
from scraping.crawling import CrawlSettings

if TYPE_CHECKING:
    from scraping.crawling.job import CrawlReport

_CRAWL_EXTRA = ("scrapy", "protego")
_EXAMPLES = 3
_KINDS = {"index": "index page", "guide": "guide page", "section": "section page", "quiz": "quiz page"}


def crawl(
    address: Annotated[
        str,
        Argument(
            metavar="ADDRESS",
            help="The web address of an index of guides, or of one guide, on a site or archive that you may read.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the pages, or the folder of a crawl to resume.")],
    guide: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Save only this guide, named by its title or as in its address. Repeat it for several."
        ),
    ] = None,
    delay: Annotated[float, Option(metavar="SECONDS", help="The pause between requests.")] = CrawlSettings.delay,
    timeout: Annotated[float, Option(metavar="SECONDS", help="How long to wait for a page.")] = CrawlSettings.timeout,
    contact: Annotated[
        str | None,
        Option(metavar="TEXT", help="Your email or web address, which is sent to the site in the User-Agent header."),
    ] = None,
) -> None:
    """Save study-guide pages for `build`, obeying robots.txt.

    SparkNotes's terms are reported to allow only personal, non-commercial use and to forbid crawlers. Check that you
    may read what you name. This command needs the extra `crawl`.
    """
    settings = CrawlSettings(address=address, guides=tuple(guide or ()), delay=delay, timeout=timeout, contact=contact)
    if missing := [name for name in _CRAWL_EXTRA if find_spec(name) is None]:
        raise InputError(
            f"crawl needs {' and '.join(missing)}. Install the extra 'crawl': in the project's folder, run "
            'pip install ".[crawl]". Pages that are already saved can be built without it.'
        )
    from scraping.crawling.job import run_crawl

    report = run_crawl(settings, out)
    if report.visits:
        print(printable(_describe(report, out)))
    if report.failure:
        raise InputError(printable(report.failure))
    print(f"Next: sparknotes-qa build {shlex.quote(str(out))}")


def _describe(report: "CrawlReport", out: Path) -> str:
    from scraping.pages.crawl_folder import LOG_NAME

    stored = [visit.located for visit in report.visits if not visit.problem]
    kinds = Counter(_KINDS.get(address.kind if address else "", "other page") for address in stored)
    listed = ", ".join(counted(count, kind) for kind, count in kinds.items()) or "no pages"
    lines = [f"Saved in {out}: {listed}. This run fetched {report.fetched:,}."]
    for reason in sorted({visit.problem for visit in report.visits if visit.problem}):
        visits = [visit for visit in report.visits if visit.problem == reason]
        lines.append(f"Left out {counted(len(visits), 'page')}: {reason}")
        for visit in visits[:_EXAMPLES]:
            lines.append(f"  {visit.address} ({visit.detail})" if visit.detail else f"  {visit.address}")
    if len(lines) > 1:
        lines.append(f"{out / LOG_NAME} lists them all. The same command tries failed pages again.")
    return "\n".join(lines)
