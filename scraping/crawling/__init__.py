"""The crawler, and what a user may choose about a crawl. Only the modules in this package need the extra `crawl`."""

import math
from dataclasses import dataclass

from qa_corpus.support.errors import InputError
from scraping.pages.addresses import host_of


@dataclass(frozen=True, kw_only=True)
class CrawlSettings:
    address: str
    guides: tuple[str, ...] = ()
    delay: float = 2.0
    timeout: float = 30.0
    contact: str | None = None

    def __post_init__(self) -> None:
        if host_of(self.address) is None:
            raise InputError(
                "ADDRESS must be a whole http:// or https:// address, with no user name or password. "
                "For pages that are already saved, use `build`."
            )
        if not 0 <= self.delay < math.inf:
            raise InputError(f"--delay must be 0 or more seconds, not {self.delay:g}.")
        if not 0 < self.timeout < math.inf:
            raise InputError(f"--timeout must be more than 0 seconds, not {self.timeout:g}.")
        if self.contact and not (self.contact.isascii() and self.contact.isprintable()):
            raise InputError("--contact must be one line of ASCII, such as an email address.")
