"""The configurations of the dataset. A new one is one module and one line in `CONFIGURATIONS`."""

from qa_corpus.building.configuration import Configuration
from qa_corpus.support.registry import load_part

# The first that a build holds is its default.
CONFIGURATIONS = {
    "summary": "summary:Summary",
    "paragraph": "paragraph:Paragraph",
    "chunked": "chunked:Chunked",
    "coref": "coref:Coref",
    "rte": "rte:Rte",
    "gutenberg": "gutenberg:WholeBook",
    "gutenberg_chapters": "gutenberg_chapters:Chapters",
    "gutenberg_passages": "gutenberg_passages:Passages",
    "gutenberg_evidence": "gutenberg_evidence:Evidence",
    "gutenberg_open": "gutenberg_open:WholeBookOpen",
    "gutenberg_who": "gutenberg_who:Who",
    "open": "open:Open",
}


def configurations_with(**wanted: bool) -> dict[str, type[Configuration]]:
    classes = {name: load_part("configuration", name, CONFIGURATIONS, __name__) for name in CONFIGURATIONS}
    return {name: each for name, each in classes.items() if all(getattr(each, key) == wanted[key] for key in wanted)}


def how_to_build(name: str) -> str:
    """Empty for a name that no build has."""
    found = configurations_with().get(name)
    return f"To build it: sparknotes-qa build SOURCE --config {name} --out DIR. {found.remedy}" if found else ""
