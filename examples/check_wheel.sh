#!/usr/bin/env bash
# Installs a wheel outside the checkout, and goes from `build` to a report, a leaderboard and a local stand-in for the
# hub. It uses the active environment's libraries. It builds the sample, or what the arguments name, such as `novels`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir source && git -C "$checkout" ls-files -z | tar -C "$checkout" --null -T - -cf - | tar -C source -xf -
pip wheel --quiet --no-deps --wheel-dir wheel ./source
git -C "$checkout" ls-files harness qa_cli qa_corpus scraping | sort >tracked
python -c "import sys, zipfile; print(*zipfile.ZipFile(sys.argv[1]).namelist(), sep='\n')" wheel/*.whl | sort >packed
if missing=$(comm -23 tracked packed) && [ -n "$missing" ]; then
    printf 'The wheel lacks these files. Add them to package_data in setup.cfg:\n%s\n' "$missing" >&2
    exit 1
fi
cp source/examples/retrieve_then_read.py . && rm -r source
python -m venv --without-pip installed bare
pip --python installed/bin/python install --quiet --no-deps wheel/*.whl
# A plain path adds the libraries without the hooks of an editable install, so only the wheel can be imported.
packages="import sysconfig; print(sysconfig.get_path('purelib'))"
for environment in installed bare; do
    python -c "$packages" >"$($environment/bin/python -c "$packages")/libraries.pth"
done

unset PYTHONPATH
installed/bin/sparknotes-qa build "$@" --config gutenberg
installed/bin/sparknotes-qa evaluate retrieve_then_read.py:answer --config gutenberg --limit "${LIMIT:-12}" --out mine
installed/bin/sparknotes-qa evaluate google/flan-t5-small --config gutenberg --limit "${LIMIT:-12}" --out flan
installed/bin/sparknotes-qa compare mine flan
installed/bin/sparknotes-qa report mine flan
installed/bin/sparknotes-qa evaluate baseline:longest --config gutenberg --out longest
installed/bin/sparknotes-qa submit longest
installed/bin/sparknotes-qa leaderboard --strict

cat >load.py <<'PYTHON'
from importlib.util import find_spec

from datasets import load_dataset

assert not any(map(find_spec, ["harness", "qa_corpus", "qa_cli"]))
books = load_dataset("ada/books", split="test")
assert books.to_list() == load_dataset("sparknotes_qa", split="test").to_list()
print(f"Without the package, load_dataset read {len(books)} test books from the hub's stand-in.")
PYTHON
python - "$checkout" <<'PYTHON'
import subprocess
import sys
from pathlib import Path

from pytest import MonkeyPatch

sys.path.insert(0, sys.argv[1])
from tests.hub_stand_in import serving

with serving(Path("hf-home").resolve(), MonkeyPatch()) as hub:
    for command in ["installed/bin/sparknotes-qa push sparknotes_qa ada/books --public", "bare/bin/python load.py"]:
        subprocess.run(command.split(), env=hub.environment, check=True)
    assert not hub.repos["dataset", "ada/books"].private
PYTHON
