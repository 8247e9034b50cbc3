"""Choosing which part of a text a reader sees.

`book_text` cuts a text into passages, a retriever ranks them, and `selection` takes the best that fit a budget.
`retrievers.make_retriever` makes a retriever from its name in this table, or from a user's own object.
"""

RETRIEVERS = {
    "bm25": "lexical:Bm25",
    "proximity": "proximity:Proximity",
    "learned": "learned:Learned",
    "hybrid": "hybrid:Hybrid",
    "tfidf": "lexical:Tfidf",
    "tfidf-pair": "lexical:PairTfidf",
    "bert": "neural:BertRetriever",
    "sbert": "neural:SentenceRetriever",
    "infersent": "infersent:InferSentRetriever",
    "fusion": "neural:RankFusion",
    "rerank": "neural:Reranker",
}
