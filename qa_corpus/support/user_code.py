"""A user's own function or object: loading it from a file, naming it, and reporting its failures."""

import inspect
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from qa_corpus.support.errors import InputError

_REFERENCE = re.compile(r"(?P<file>.+\.py)(?::(?P<name>[^:/\\]*))?", re.IGNORECASE)


def is_reference(text: object) -> bool:
    """Whether it has the form `mine.py:name`. A hub id may end in .py too, so a bare one must be a file."""
    found = _REFERENCE.fullmatch(str(text)) if isinstance(text, str | Path) else None
    return bool(found and (found["name"] is not None or Path(found["file"]).expanduser().is_file()))


def load_reference(reference: str | Path) -> Any:
    """What `mine.py:name` names. A class gives an instance."""
    found = _REFERENCE.fullmatch(str(reference))
    assert found is not None
    path, name = Path(found["file"]).expanduser(), found["name"]
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give its path from the current folder, as in mine.py:answer.")
    module = ModuleType(f"_user_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    # Last on the path, so that a neighbour such as evaluate.py hides no library.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    # From the source, because cached bytecode misses an edit that keeps the file's size and second.
    code = call_user_code(compile, path.read_bytes(), module.__file__, "exec", failure=f"{path} is not valid Python.")
    call_user_code(exec, code, vars(module), failure=f"{path} failed as it was loaded.")
    if not name or not hasattr(module, name):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        cause = f"{path} has no {name!r}" if name else f"Say what to use from {path}"
        raise InputError(f"{cause}. Write {path}:NAME, with one of its names: {', '.join(own) or 'it has none'}.")
    return instance_of(getattr(module, name))


def instance_of(value: Any) -> Any:
    if not inspect.isclass(value):
        return value
    return call_user_code(value, failure=f"Cannot make a {value.__name__} with no arguments. Give an instance of it.")


def name_of(value: Any) -> str:
    """For runs and manifests, so it holds no folder."""
    if is_reference(value):
        return Path(value).name
    if isinstance(value, partial):
        return name_of(value.func)
    return str(getattr(value, "__name__", type(value).__name__))


def location_of(function: Any) -> str:
    """A line as in a traceback, or nothing for a callable that is not written in Python."""
    code = getattr(inspect.unwrap(function), "__code__", None) or getattr(function.__call__, "__code__", None)
    return f'\n  File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}' if code else ""


def call_user_code(function: Callable[..., Any], *arguments: Any, failure: str) -> Any:
    """An exception becomes an InputError that has `failure`, and the traceback from the user's code onward."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        raise user_code_error(error, failure) from error


def user_code_error(error: BaseException, failure: str) -> InputError:
    """For an error that was caught one call above the user's code."""
    lines = traceback.format_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
    return InputError(f"{failure}\n{''.join(lines).rstrip()}")
