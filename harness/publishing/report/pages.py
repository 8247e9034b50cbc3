"""Pages that need no other file. All that goes into them is escaped."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from harness.publishing.report import explanations, figures
from qa_corpus.support.formatting import counted, format_p_value

GENERATOR = '<meta name="generator" content="sparknotes-qa">'


def render(package: str, template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """`scripts` are joined into the one script that the page's security policy lets run."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("harness.publishing.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": lambda share: f"{share:.2%}", "counted": counted, "p_value": format_p_value}
    environment.globals |= {"figures": figures, "explanations": explanations, "generator": GENERATOR}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    sources = [(files(package) / "templates" / name).read_text(encoding="utf-8") for name in scripts]
    code = "\n".join(['"use strict";', *sources]) if sources else ""
    script_hash = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return environment.get_template(template).render(script=code, script_hash=script_hash, **values)
