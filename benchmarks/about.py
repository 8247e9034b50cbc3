"""How well the rule for `about` agrees with the model's labels of classics. It was written on the other splits."""

import sys
from collections import Counter

from datasets import load_dataset

from qa_corpus.english.question_kinds import subject_of
from qa_corpus.records import ABOUT


def main(data: str) -> None:
    for split, books in load_dataset(data, name="gutenberg").items():
        pairs = Counter(
            (each["about"], subject_of(each["question"], book["title"], book["author"]))
            for book in books
            for each in book["questions"]
        )
        print(f"{split}: accuracy {sum(pairs[name, name] for name in ABOUT) / pairs.total():.3f} of {pairs.total()}")
        for name in ABOUT:
            labelled, ruled = (sum(count for pair, count in pairs.items() if pair[side] == name) for side in (0, 1))
            print(f"  {name}: {labelled} labelled, {ruled} by rule, {pairs[name, name]} by both")


if __name__ == "__main__":
    main(sys.argv[1])
