import pytest

from qa_corpus import InputError, configurations, sources
from qa_corpus.building.configuration import Configuration
from qa_corpus.sources.passages import Reader
from qa_corpus.support.registry import load_part


@pytest.mark.parametrize(
    ("package", "registry", "base"),
    [(sources, sources.READERS, Reader), (configurations, configurations.CONFIGURATIONS, Configuration)],
)
def test_every_line_of_a_registry_names_a_part(package, registry, base):
    assert all(issubclass(load_part("part", name, registry, package.__name__), base) for name in registry)


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"Unknown reader 'rase'\. Choose from: race\."):
        load_part("reader", "rase", {"race": "race:Race"}, "qa_corpus.sources")
