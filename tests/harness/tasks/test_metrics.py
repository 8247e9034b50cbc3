import subprocess
import sys

from tests.support import write

SCRIPT = """
import sys

print("started")
MINE = True

def main():
    from harness import run_evaluation

    print(run_evaluation("baseline:overlap", data=sys.argv[1], limit=4)["metrics"]["chance"])

if __name__ == "__main__":
    main()
    import evaluate

    print(evaluate.MINE)
"""


def test_a_users_script_may_be_named_evaluate(sample_build):
    printed = subprocess.check_output([sys.executable, write("evaluate.py", SCRIPT), sample_build], text=True)
    # The script runs once more, but only when it imports itself.
    assert printed.split() == ["started", "0.25", "started", "True"]


def test_a_users_package_of_a_librarys_name_is_left_in_its_place(monkeypatch, tmp_path):
    from harness.tasks.metrics import _import_installed

    write("filelock/__init__.py", "from . import _api")
    write("filelock/_api.py", "MINE = True")
    for name in [name for name in sys.modules if name.partition(".")[0] == "filelock"]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.syspath_prepend(tmp_path)
    import filelock

    assert _import_installed("filelock").FileLock("a.lock").is_locked is False
    assert sys.modules["filelock"] is filelock and sys.modules["filelock._api"].MINE
