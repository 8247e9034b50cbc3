"""Time and peak memory of building `novels` or `classics` after the download, and whether builds give the same bytes.

Memory is the summed proportional set size of the build and its workers, so a shared page counts once. Linux only.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import typer
from measuring import Cost

from qa_corpus.building.manifest import read_manifest
from qa_corpus.support.storage import hash_file
from scraping.named_sources import read_classics, read_novels

_SECONDS_BETWEEN_SAMPLES = 0.25


def main(benchmark: str, builds: int = 2) -> None:
    {"novels": read_novels, "classics": read_classics}[benchmark](with_books=True)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch) / str(number) for number in range(builds)]
        for folder in folders:
            print(f"Build {folder.name}: {_measure(benchmark, folder)}")
        for name, splits in (read_manifest(folders[0]) or {})["configs"].items():
            print(f"{name}: {sum(split['rows'] for split in splits.values()):,} rows")
        first, *others = map(_hashes, folders)
    if differing := sorted({name for other in others for name, _ in first.items() ^ other.items()}):
        raise SystemExit(f"The builds differ in {', '.join(differing)}.")
    if others:
        print(f"All {len(first)} files have the same bytes in each build.")


def _measure(benchmark: str, out: Path) -> Cost:
    started, peak = time.perf_counter(), 0
    build = psutil.Popen([sys.executable, "-m", "qa_cli", "build", benchmark, "--out", out], stdout=subprocess.DEVNULL)
    while build.poll() is None:
        with suppress(psutil.Error):  # A worker may end between the listing and the reading.
            peak = max(peak, sum(each.memory_full_info().pss for each in [build, *build.children(recursive=True)]))
        time.sleep(_SECONDS_BETWEEN_SAMPLES)
    if build.returncode:
        raise SystemExit("The build failed.")
    return Cost(time.perf_counter() - started, peak / 1e9)


def _hashes(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): hash_file(path) for path in folder.rglob("*") if path.is_file()}


if __name__ == "__main__":
    typer.run(main)
