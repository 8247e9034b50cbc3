"""Finding a work among many editions, and choosing one of them or saying why none can be trusted."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from qa_corpus.ids import normal_title
from qa_corpus.linking.editions import Edition, is_anonymous, names_in
from qa_corpus.linking.titles import Fit, Part, Title, fit, is_other_name, parse_title, whole_run
from qa_corpus.records import Candidate

_SUBTITLE = re.compile(r"\s*[:;\n].*", re.DOTALL)

MAX_CANDIDATES = 10
ONLY_A_PART = "only a part"

AtHand = Callable[[Edition], bool]


@dataclass(frozen=True, slots=True)
class Choice:
    """The volumes in order, or else the candidates."""

    editions: tuple[Edition, ...] = ()
    candidates: tuple[Candidate, ...] = ()


@dataclass(frozen=True, slots=True)
class _Match:
    edition: Edition
    title: Title
    fit: Fit
    part: Part | None
    doubt: str
    at_hand: bool


class Catalog:
    """Indexed by name and by title, so that a work is compared with few editions."""

    def __init__(self, editions: Iterable[Edition]) -> None:
        self._editions = list(editions)
        self._by_title: dict[str, list[int]] = defaultdict(list)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for index, edition in enumerate(self._editions):
            self._by_title[_title_key(edition.title)].append(index)
            for key in _name_keys(edition.credit):
                self._by_name[key].append(index)
        self._names = list(self._by_name)
        self._unsigned = [index for index, edition in enumerate(self._editions) if edition.opening]

    def find(self, title: str, author: str, at_hand: AtHand = lambda edition: False) -> Choice:
        by_author = (index for index in self._named_alike(author) if self._editions[index].is_by(author))
        indexes = {*self._by_title.get(_title_key(title), []), *self._unsigned, *by_author}
        return choose(title, author, [self._editions[index] for index in sorted(indexes)], at_hand)

    def _named_alike(self, author: str) -> Iterator[int]:
        for key in _name_keys(author):
            slips = int(len(key) > 5)
            for name, _, _ in process.extract(
                key, self._names, scorer=Levenshtein.distance, score_cutoff=slips, limit=None
            ):
                yield from self._by_name[name]


def _title_key(title: str) -> str:
    return normal_title(_SUBTITLE.sub("", title))


def _name_keys(author: str) -> set[str]:
    if is_anonymous(author):
        return {""}
    names = names_in(author)
    first_names = {name.words[0] for name in names if not name.inverted and len(name.words[0]) > 2}
    return first_names | {surname for name in names for surname in name.surnames}


_Volumes = list[tuple[Part, _Match]]


def choose(title: str, author: str, editions: Iterable[Edition], at_hand: AtHand) -> Choice:
    wanted = parse_title(title, author)
    matches = [match for edition in editions if (match := _match(wanted, author, edition, at_hand))]
    matches.sort(key=lambda match: _rank([match]))
    trusted = [match for match in matches if not match.doubt]
    options = sorted([[match] for match in trusted if not match.part] + _sets_of_volumes(trusted), key=_rank)
    if options and not _is_ambiguous(options):
        return Choice(editions=tuple(match.edition for match in options[0]))
    matches.sort(key=lambda match: not match.edition.is_by(author))
    return Choice(candidates=tuple(map(_candidate, matches[:MAX_CANDIDATES])))


def _match(wanted: Title, author: str, edition: Edition, at_hand: AtHand) -> _Match | None:
    found = parse_title(edition.title, edition.author)
    closeness = fit(wanted, found)
    if closeness is Fit.NONE or (closeness is Fit.RELATED and (is_anonymous(author) or not edition.is_by(author))):
        return None
    doubts = {
        "author not confirmed" if is_anonymous(edition.author) or not author else "another author": not edition.is_by(
            author
        ),
        "title differs": closeness is Fit.RELATED or (closeness is Fit.LOOSE and is_anonymous(author)),
        "another part": wanted.part is not None and not _same_part(wanted.part, found.part),
        "adaptation or extract": bool(found.derived - wanted.derived),
        "not in English": not edition.english,
        "may be an audio book": edition.may_be_audio and not at_hand(edition),
    }
    doubt = next((name for name, raised in doubts.items() if raised), "")
    part = None if wanted.part or (closeness is Fit.LOOSE and is_other_name(wanted, found)) else found.part
    return _Match(edition, found, closeness, part, doubt, at_hand(edition))


def _same_part(wanted: Part, found: Part | None) -> bool:
    return found is not None and (wanted.first, wanted.last, wanted.nested) == (found.first, found.last, found.nested)


def _sets_of_volumes(matches: list[_Match]) -> list[list[_Match]]:
    """Volumes of one edition share their title, and the number of volumes where they state it."""
    sets: dict[object, _Volumes] = defaultdict(list)
    for match in matches:
        if match.part:
            sets[match.title.main, match.part.kind].append((match.part, match))
    return [run for volumes in sets.values() for run in _runs(volumes) if run]


def _runs(volumes: _Volumes) -> list[list[_Match]]:
    by_total: dict[int | None, _Volumes] = defaultdict(list)
    for part, match in volumes:
        by_total[part.total].append((part, match))
    runs = [whole_run(own) for own in by_total.values() if not _mixes_editions(own)]
    # Sometimes only one volume states the total.
    return runs if any(runs) or len(by_total.keys() - {None}) > 1 or _mixes_editions(volumes) else [whole_run(volumes)]


def _mixes_editions(volumes: _Volumes) -> bool:
    """Two first volumes and one third are of editions that divide the work differently."""
    distinct = {(part.first, match.edition.gutenberg_id) for part, match in volumes if not part.nested}
    return len(set(Counter(first for first, _ in distinct).values())) > 1


def _rank(volumes: list[_Match]) -> tuple[object, ...]:
    """The lowest number comes last of all, because abridged and illustrated editions were added later."""
    first = volumes[0]
    all_at_hand = all(match.at_hand for match in volumes)
    return not all_at_hand, first.fit, len(volumes) > 1, first.edition.gutenberg_id or 0, first.edition.file


def _is_ambiguous(options: list[list[_Match]]) -> bool:
    """Two different titles that both begin with the wanted one may be two works."""
    equals = [option[0] for option in options if _rank(option)[:2] == _rank(options[0])[:2]]
    return equals[0].fit is Fit.LOOSE and len({match.title.main for match in equals}) > 1


def _candidate(match: _Match) -> Candidate:
    doubt = match.doubt or (ONLY_A_PART if match.part else "one of several")
    return Candidate(match.edition.gutenberg_id, " ".join(match.edition.title.split()), match.edition.author, doubt)
