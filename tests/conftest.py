import logging
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["HF_DATASETS_DISABLE_PROGRESS_BARS"] = "1"
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

pytest_plugins = [
    "tests.tiny_models",
    "tests.open_questions",
    "tests.loopback",
    "tests.hub_stand_in",
    "tests.long_books",
    "tests.browser",
]

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def _own_datasets_cache(tmp_path_factory):
    import datasets

    datasets.config.HF_DATASETS_CACHE = os.environ["HF_DATASETS_CACHE"] = str(tmp_path_factory.mktemp("datasets"))


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARKNOTES_QA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def cli(capsys):
    from qa_cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    yield run
    for package in ["qa_corpus", "scraping", "harness", "qa_cli"]:
        logging.getLogger(package).handlers, logging.getLogger(package).propagate = [], True


@pytest.fixture(scope="session")
def sample_build(tmp_path_factory):
    import sparknotes_qa

    out = tmp_path_factory.mktemp("sample") / "sparknotes_qa"
    sparknotes_qa.build(out=out)
    return out


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the real data is copyrighted, and the folder that REAL_DATA names does not exist")
    return REAL_DATA
