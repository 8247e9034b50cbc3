"""Kinds of question, told from their words.

A question has categories (Mishra et al. 2021), a question word, and a subject: the story, its interpretation, or
something outside the work.
"""

import re

from qa_corpus.english.text import plain_words

_PATTERNS = {
    "main idea": r"\b(?:mainly|title|purpose|topic)\b",
    "negation": r"\b(?:not|except)\b|\bwhich of the following is wrong\b",
    "math": r"\bhow (?:many|old|much)\b",
    "deductive": r"\btrue\b",
}
CATEGORIES = (*_PATTERNS, "dialogue")
QUESTION_WORDS = ("who", "what", "where", "when", "why", "how", "which", "other")

_MOST_QUOTATION_MARKS = 10
_ASKING = re.compile(r"\b(who(?=m\b|se\b|\b)|(?:what|where|when|why|how|which)\b)")
_VERB = r"(?:is|are|was|were|do|does|did|has|have|had|will|would|can|could|must|should)\b"
_INVERTED = re.compile(rf"\b(where|when) {_VERB}")
_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”')

_WORK = r"(?:novel|novella|play|poem|epic|book|story|stories|work|text|narrative|tragedy|comedy)"
_TITLE, _AUTHOR = "thetitle", "theauthor"
_IT = rf"(?:{_TITLE}|(?:the|this) {_WORK})"
_OUTSIDE = re.compile(
    rf"\b(?:(?:was|is) {_IT}|{_IT} was) (?:\w+ ){{0,4}}(?:published|written|composed|performed|seriali[sz]ed|banned)\b"
    rf"|\b{_AUTHOR} (?:\w+ )?(?:born|die|died|writes?|wrote|publish(?:ed)?|marry|married|grow up|live|work|study|win)\b"
    rf"|\b{_AUTHOR} s (?:\w+ )?(?:name|life|birth|death|father|mother|wife|husband|career|other|first|last|sources?)\b"
    rf"|\bwho (?:wrote|is the author of) {_IT}|\b(?:writing|publication|sequels?) (?:of|to) {_IT}"
    r"|\b(?:pen name|pseudonym|publication|elizabethan|source material|first published|first performed)\b"
)
_INTERPRETATION = re.compile(
    r"\b(?:symbol\w*|themes?|thematic\w*|motifs?|allegor\w+|metaphor\w*|iron(?:y|ic\w*)|satir\w+|parod\w+|foreshadow\w*"
    r"|(?:sub)?genres?|imagery|(?:is|as) the (?:prot|ant)agonist|foils?|literary device|poetic"
    r"|critics?|comic relief|climax|point of view|epitomi[sz]\w+|embod(?:y|ies)|exemplif\w+|connot\w+"
    r"|represent(?:s|ed|ative of)?|portray\w*|depict\w*|illustrat(?:es?|ed)|parallels?|tone of the)\b"
    rf"|\b(?:{_IT}|{_AUTHOR}) (?:\w+ )?(?:suggests?|presents?|critici[sz]es?|explores?|raises?|uses?|impl(?:y|ies)"
    r"|conveys?|mocks?|ridicules?|emphasi[sz]es?|attributes?)\b"
    rf"|\baccording to {_AUTHOR}\b|\b(?:role|purpose|function|significance)\b.* in {_IT}"
)


def categories_of(question: str, context: str) -> tuple[str, ...]:
    """A question may be in several, or in none."""
    found = [name for name, pattern in _PATTERNS.items() if re.search(pattern, question, re.IGNORECASE)]
    dialogue = sum(map(context.count, '"“”')) > _MOST_QUOTATION_MARKS
    return (*found, "dialogue") if dialogue else tuple(found)


def question_word(question: str) -> str:
    """In "When Ann returns, what does she find?" it is "what": the first word only opens a clause."""
    text = _QUOTED.sub(" ", question.lower())
    words = list(_ASKING.finditer(text))
    for word in words:
        if word[1] not in {"when", "where"} or _INVERTED.match(text, word.start()):
            return word[1]
    return words[-1][1] if words and text.rstrip().endswith("?") else "other"


def subject_of(question: str, title: str = "", author: str = "") -> str:
    """`story`, `interpretation` or `outside`."""
    text = " ".join(plain_words(question))
    names, work = plain_words(author.partition(",")[0]), " ".join(plain_words(title))
    # An autobiography's author is its hero.
    own = [" ".join(names), names[-1]] if names and names[-1] not in work.split() else []
    text = re.sub(rf"\b(?:{'|'.join([*own, 'the author', 'the playwright', 'the novelist'])})\b", _AUTHOR, text)
    if work:  # A title is often a character's name too, so only some verbs after it count.
        text = re.sub(
            rf"\b{work}\b(?= (?:was |most |likely |first )*(?:published|written|composed|performed))", _TITLE, text
        )
        text = re.sub(rf"(?<=who wrote ){work}\b", _TITLE, text)
    return "outside" if _OUTSIDE.search(text) else "interpretation" if _INTERPRETATION.search(text) else "story"
