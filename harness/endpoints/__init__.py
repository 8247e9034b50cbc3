"""All that talks to a model's server. Every request goes through `qa_corpus.support.connection`."""
