"""Loads a part, such as a scorer or a configuration, from its package's registry.

A registry is a plain dict in a package's `__init__.py`, from a part's name to "module:Class". The module is named and
not imported, so a part's libraries load only when it is used.
"""

import pkgutil
from collections.abc import Mapping
from typing import Any

from qa_corpus.support.errors import require_known


def load_part(kind: str, name: str, registry: Mapping[str, str], package: str) -> Any:
    """What `registry[name]` names inside `package`. An unknown name is an InputError that lists the known ones."""
    require_known(kind, name, registry)
    return pkgutil.resolve_name(f"{package}.{registry[name]}")
