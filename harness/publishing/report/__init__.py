"""One HTML file on any number of runs."""
