"""The outside world: downloads, and gathering the sources that a user names."""

NAMED_SOURCES = {
    "novels": "named_sources:read_novels",
    "classics": "named_sources:read_classics",
    "sample": "named_sources:read_sample",
    "thesis": "named_sources:read_thesis",
}
