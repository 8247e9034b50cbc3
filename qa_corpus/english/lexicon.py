"""English word lists in lower case, and numbers as headings write them (14, XIV, fourteenth, Quarta).

The lists hold function words, nouns for people and places, and classes of verbs.
"""

import re
from typing import Literal

Gender = Literal["female", "male"]

_SMALL = "one two three four five six seven eight nine ten eleven twelve"
_SMALL_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TEENS = [f"{stem}teen" for stem in ["thir", "four", "fif", "six", "seven", "eigh", "nine"]]
_TENS = ["twent", "thirt", "fort", "fift", "sixt", "sevent", "eight", "ninet"]
_LATIN = ["prim", "secund", "terti", "quart", "quint", "sext", "septim", "octau", "non", "decim"]
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}

CARDINALS = (*_SMALL.split(), *_TEENS, *(f"{stem}y" for stem in _TENS))
ORDINALS = (*_SMALL_ORDINALS.split(), *(f"{teen}th" for teen in _TEENS), *(f"{stem}ieth" for stem in _TENS))
MULTIPLIERS = {"hundred": 100, "thousand": 1000}
_VALUES = [*range(1, 20), *range(20, 100, 10)]
_ENGLISH = dict(zip(CARDINALS + ORDINALS, _VALUES * 2, strict=True))
_WORDS = {**_ENGLISH, **{stem + end: value for value, stem in enumerate(_LATIN, 1) for end in ["us", "a"]}, "octava": 8}
_COMPOUND = rf"(?:{'|'.join(_TENS)})y[- ](?:{'|'.join(CARDINALS[:9] + ORDINALS[:9])})"

ROMAN = r"(?=[ivxlc])c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,4})(?<=[ivxlc])"
NUMBER_WORD = rf"(?:{_COMPOUND}|{'|'.join(_WORDS)})"
ORDINAL = rf"(?:{'|'.join(ORDINALS[:19])})"
# Patterns for use without regard to case. No book has a number of five digits, so none is ever converted.
NUMBER = rf"(?:[0-9]{{1,4}}(?:st|nd|rd|th)?|{NUMBER_WORD}|{ROMAN})(?![\w'’])"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def by_gender(female: str, male: str, either: str = "") -> dict[str, Gender | None]:
    groups: list[tuple[Gender | None, str]] = [("female", female), ("male", male), (None, either)]
    return {word: gender for gender, words in groups for word in words.split()}


BE = word_set("am is are was were")
DO = word_set("do does did")
HAVE = word_set("have has had")
MODALS = word_set("can cannot could may might must shall should will would")
AUXILIARIES = (BE | DO | HAVE | MODALS) | word_set("""be been being doth hath ain aren couldn didn doesn hadn hasn
    haven't isn mustn shouldn wasn weren wouldn""")
ARTICLES = word_set("a an the")
SUBJECT_PRONOUNS = word_set("i you he she it we they there")
OBJECT_PRONOUNS = word_set("him her it them")
PARTICLES = word_set("up down out off away back over around along")
PREPOSITIONS = word_set("""aboard about above across after against along amid among around as at before behind below
    beneath beside besides between beyond by concerning despite down during except for from in inside into like near of
    off on onto out outside over regarding through throughout to toward towards under unlike unto up upon with within
    without""")
DETERMINERS = ARTICLES | word_set("""all another any both each either every her his its many most my neither no our
    several some such that their these this those thy your""")
PRONOUNS = word_set("""anybody anyone anything everybody everyone everything he hers herself him himself i it itself me
    mine myself nobody none nothing one ours she somebody someone something thee theirs them themselves they thine thou
    us we ye you yours yourself""")
WH_PRONOUNS = word_set("who whom whose what which")
WH_ADVERBS = word_set("where when why how")
WH_WORDS = WH_PRONOUNS | WH_ADVERBS
COORDINATORS = word_set("and or but nor")
SUBORDINATORS = word_set("although because if once since though unless until when whenever while")
CLAUSE_OPENERS = SUBORDINATORS | WH_WORDS | word_set("that till whatever whereas whether whilst whoever")
ADVERBS = word_set("again also away else ever here instead never not now only so then together too very yes")
_OTHER_FUNCTION_WORDS = word_set("""according adieu ah alas ay aye ha hence lo meanwhile nay o oh ok than there
    therefore thus tis twas twenty wherefore yea yet""")
FUNCTION_WORDS = _OTHER_FUNCTION_WORDS.union(
    PREPOSITIONS, DETERMINERS, AUXILIARIES, CLAUSE_OPENERS, PRONOUNS, COORDINATORS, ADVERBS, CARDINALS[:12]
)
STOP_WORDS = (ARTICLES | DO | HAVE | WH_WORDS) | word_set("""about and are as at be because been being but by can could
    for from he her hers him his i if in into is it its me mr mrs my no not of on or she should so that their them then
    there these they this those to us was we were while will with would you your""")

_EXPANSIONS = word_set("""capt:captain col:colonel gen:general lt:lieutenant mlle:mademoiselle mme:madame prof:professor
    rev:reverend sgt:sergeant""")
FULL_TITLES = dict(pair.split(":") for pair in _EXPANSIONS)
ABBREVIATED_TITLES = word_set("dr mr mrs ms st").union(FULL_TITLES)
NAME_PARTICLES = word_set("da de del della der di du la le van von")
TITLES = by_gender(
    female="""aunt auntie baroness comtesse countess cousine dame donna dona doña duchess empress frau fräulein goody
    grandma grandmother granny lady ma madam madame mademoiselle marchioness marquise miss missus mistress mlle mme
    mother mrs ms princess queen señora signora sister widow""",
    male="""abbé archbishop baron bishop brother cardinal comte count czar deacon don duke earl emperor father friar
    grandfather grandpa herr king lord m maister marquis mas massa master mister monseigneur monsieur mr parson pope
    prince señor signior signor sir squire tsar uncle viscount""",
    either="""admiral capt captain citizen col colonel commander constable corporal cousin detective doctor dr gen
    general governor inspector judge lieutenant lt major mayor nurse officer president prof professor rev reverend
    senator sergeant sgt sheriff""",
)
PERSON_NOUNS = TITLES | by_gender(
    female="""actress bride daughter fiancée girl girlfriend goddess governess granddaughter heroine hostess housekeeper
    landlady maid maiden mom niece nun nymph sorceress stepdaughter stepmother waitress wife witch woman""",
    male="""boy boyfriend bridegroom butler dad fiancé footman gentleman god grandson groom hero husband knight lad
    landlord man monk nephew priest son stepfather stepson suitor valet waiter wizard""",
    either="""acquaintance agent angel apothecary assistant attorney author baby beggar boss captive cat character chief
    child clerk clown companion convict cook creature demon devil dog dragon driver dwarf elder employer enemy farmer
    fool friend gardener ghost giant guard guardian guest guide horse host hunter innkeeper interpreter lawyer leader
    lodger lover manager merchant messenger minister monster murderer narrator neighbor neighbour oracle owner parent
    partner artist barber bear boarder carpenter commoner customer fairy jailer musician passenger pedant trader victim
    peasant physician pilgrim player poet porter prisoner prophet prosecutor protagonist rival sailor scientist servant
    shepherd slave soldier speaker spirit steward stranger student teacher thief traveler traveller tutor visitor
    writer""",
)
PLACE_NOUNS = word_set("""abbey academy alley army avenue bank bay beach bridge castle cathedral chapel church city club
    college company cottage county court creek day empire farm forest garden gardens gate grange hall harbor harbour
    heath heights hill hills hospital hotel house inn island islands isle lake land library lodge manor mill ministry
    mount mountain mountains ocean palace park place prison railway river road school sea society square states station
    street tavern temple theater theatre tower town university valley village war week woods""")
NEVER_NAMES = word_set("""monday tuesday wednesday thursday saturday sunday january february september october
    november december july christmas easter god gods heaven heauen hell providence bible chapter chapters act actus
    scene scena part book books volume canto stave section prologue epilogue preface contents illustration footnote
    enter exit exeunt re-enter manet aside english french german spanish irish scottish scotch welsh dutch greek latin
    british swiss polish turkish danish swedish chinese japanese portuguese american european african asian indian
    russian italian roman christian catholic protestant jewish jew negro puritan england france germany spain italy
    russia europe america africa asia india china ireland scotland greece egypt london rome gutenberg""")
NAMES_THAT_ARE_WORDS = word_set("""amber art basil ben beth bill bob buck carol charity chuck cliff daisy dan dawn dick
    don earl eve faith fanny frank george ginger god grace grant guy harry hazel heather henry holly iris ivy jack jade
    jay jean jenny jerry jimmy joe john josh joy june ken kit kitty lee lily march maria mark martin matt max may mike
    molly nick olive pat patty pearl peg penny peter polly ray rob robin rose ruby sally sam sandy sue ted tim toby tom
    tommy tony victor viola violet wally will china turkey japan jersey august christian christianity french english
    catholic protestant puritan roman bible mr mrs ms dr""")
IRREGULAR_PLURALS = word_set("children men others people police women")

# A dictionary gives every part of speech that a word can be, but not which is usual.
USUALLY_VERBS = word_set("""act aim answer appear ask attack attempt become beg begin bet blame break bring burn buy
    call carry catch cause challenge change choose claim come compare cost cry cut deal decline demand desire die do
    draw dream drink drive drop eat end escape fail fall fear feel fight find finish flee fly force get give go grow
    hate have hear help hide hit hold hope hurt insult join jump keep kill kiss know laugh lead learn leave let lie like
    live look lose love make marry mean meet mention miss mock move murder need notice offer open order pass pay pick
    plan play prefer promise prompt pull push put reach read refuse regard remain rescue return ride run save say see
    seem sell send serve set shoot show sing sit sleep speak spend stab stand start stay steal stop strike surprise
    suspect take talk teach tell think throw travel treat trick try turn urge use view visit wait walk want watch wear
    win wish wonder work worry write""")
USUALLY_NOUNS = word_set("""age air arm author band bank battle bear bed bird boat book box brother cake captain cat
    chair character child class coach coat color colour company cook country court crew crowd dog doctor dress event
    eye face factor family farm father feature field figure fire fish floor flower food foot form friend game garden
    ghost gift girl ground group guard guest gun hand head home horse host house image instrument island issue item
    job judge king knight land letter line lord machine man master member minister money mother motive name note
    number nurse object page paper parent part party people person phrase picture piece place plant position power
    priest queen question reason ring rock role room school sentence service ship shop side sister slave soldier
    son sort state station stone store story subject table team term theme time title topic tower town toy train
    tree tutor type voice war water weather whale wife wine witch woman word""")

TAKE_INFINITIVES = word_set("""able afraid agree aim appear arrange ask attempt be beg begin bother choose claim come
    consent continue dare decide decline demand deserve determine expect fail forget get go have help hesitate hope
    intend learn like long love manage mean neglect offer plan pledge plot prefer prepare pretend promise propose
    refuse resolve return seek seem start swear tend threaten try volunteer vow want wish""")
TAKE_CLAUSES = word_set("""acknowledge add admit advise agree announce answer argue assert assume assure believe boast
    claim complain conclude confess confirm convince decide declare deduce demand demonstrate deny discover doubt dream
    expect explain fear feel find forget foretell guess hear hope imagine imply indicate infer inform insist know learn
    mean mention note notice observe overhear plead pray predict pretend promise prophesy propose prove read realise
    realize recall recommend remark remember remind reply report request resolve respond reveal say see show state
    suggest suppose suspect swear teach tell think understand vow warn wish wonder worry write""")
TAKE_TWO_OBJECTS = word_set("""ask award bring buy call charge cost deny give grant hand leave lend name nickname offer
    owe pay promise sell send serve show teach tell""")
TAKE_PERSON_AND_INFINITIVE = word_set("ask call promise teach tell")
NAMING = word_set("call consider name nickname")
LINKING = word_set("be appear become feel look seem sound")
VIEWING = word_set("""characterize classify depict describe disguise dress identify interpret introduce portray present
    refer regard see sign view""")
MOTION = word_set("""banish bring carry come drive exile flee fly go head journey lead move retreat return ride run rush
    sail send take transport travel walk""")


def value_of(numeral: str) -> int:
    """The value of a text that matches `NUMBER`."""
    if digits := re.match("[0-9]+", numeral):
        return int(digits[0])
    words = re.split("[- ]", numeral.lower())
    if words[0] in _WORDS:
        return sum(_WORDS.get(word, 0) for word in words)
    return _roman_value(words[0])


def number_of(word: str) -> int | None:
    """For any word in lower case. Outside a heading, "Septimus" is a name and "C" an initial."""
    if word.isdecimal():
        return int(word) if len(word) < 10 else None
    return _roman_value(word) if re.fullmatch(ROMAN, word) and word[0] != "c" else _ENGLISH.get(word)


def style_of(numeral: str) -> str:
    if numeral[0].isdigit():
        return "arabic"
    return "roman" if re.fullmatch(ROMAN, numeral.lower()) else "word"


def _roman_value(numeral: str) -> int:
    digits = [_ROMAN_DIGITS.get(letter, 0) for letter in numeral]
    return sum(-digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=True))
