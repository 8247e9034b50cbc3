"""Fits a text to what a system can read. An input loses context, never its question or an option.

`fitter.Fitter` does that for a run, and notes which spans of the text each question was given. It calls one of the
functions in `overflows`. `around_section` narrows a book beforehand, since it needs to know where the answer is.
"""
