"""A number or a date as the format of its cell in an .xlsx workbook shows it."""

import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext

# A workbook names these by number alone. The others are general, or depend on the country of whoever opens it.
BUILT_IN_FORMATS = {
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "9": "0%",
    "10": "0.00%",
    "11": "0.00E+00",
    "12": "# ?/?",
    "13": "# ??/??",
    "15": "d-mmm-yy",
    "16": "d-mmm",
    "17": "mmm-yy",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "37": "#,##0;(#,##0)",
    "38": "#,##0;(#,##0)",
    "39": "#,##0.00;(#,##0.00)",
    "40": "#,##0.00;(#,##0.00)",
    "45": "mm:ss",
    "46": "[h]:mm:ss",
    "48": "##0.0E+0",
}

_DIGITS = re.compile(r"(?P<whole>[0#?]+(?:,[0#?]+)*)?(?:\.(?P<fraction>[0#?]+))?")
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|am/pm", re.IGNORECASE)
_TOKEN = re.compile(
    rf'"[^"]*"|[\\_*].|\[[^\]]*\]|general|{_DATE_PART.pattern}|\.?[0#?][0#?,]*(?:\.[0#?]+)?|.', re.IGNORECASE
)
_CONDITION_OR_DURATION = re.compile(r"\[(?:[<>=].*|h+|m+|s+)\]", re.IGNORECASE)


def as_shown(value: object, code: str) -> str | None:
    """None for a format that is not followed here: a fraction, an exponent, a duration or a condition."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if _CONDITION_OR_DURATION.fullmatch(token):
            return None
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, time):
        return _shown_date(datetime.combine(date.min, value), sections[0])
    if isinstance(value, date):
        return _shown_date(value if isinstance(value, datetime) else datetime.combine(value, time()), sections[0])
    if not isinstance(value, int | float):
        return None
    # The second section is for negative numbers, and the third for zero.
    if value < 0 and len(sections) > 1:
        return _shown_number(-value, sections[1])
    return _shown_number(value, sections[2 if value == 0 and len(sections) > 2 else 0])


def _shown_number(value: float, tokens: list[str]) -> str | None:
    number = Decimal(f"{abs(value) * 100 ** tokens.count('%'):.15g}")
    places = [token for token in tokens if token.lower() == "general" or token.lstrip(".")[:1] in ("0", "#", "?")]
    if len(places) > 1:
        return None
    digits = f"{number:f}"
    if places and places[0].lower() != "general":
        if not (pattern := _DIGITS.fullmatch(places[0])):
            return None
        digits = _digits(number, pattern["whole"] or "", pattern["fraction"] or "")
    text = "".join(digits if token in places else _literal(token) for token in tokens).strip()
    return f"-{text}" if value < 0 else text


def _digits(number: Decimal, whole: str, fraction: str) -> str:
    """A 0 in the pattern is a digit that is always shown."""
    with localcontext(rounding=ROUND_HALF_UP):
        before, _, after = format(number, f"{',' if ',' in whole else ''}.{len(fraction)}f").partition(".")
    before, after = before.lstrip("0").zfill(whole.count("0")), after.rstrip("0").ljust(fraction.count("0"), "0")
    return f"{before}.{after}" if after else before


def _shown_date(moment: datetime, tokens: list[str]) -> str:
    parts = [token.lower() for token in tokens if _DATE_PART.fullmatch(token)]
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in parts else moment.hour
    numbers = {"y": moment.year % 100, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    names = {"y": str(moment.year), "m": f"{moment:%B}", "d": f"{moment:%A}"}
    shown = []
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if part == "am/pm":
            shown.append("AM" if moment.hour < 12 else "PM")
        elif len(part) > 2 and part[0] in names:
            shown.append(names[part[0]][:3] if part in ("mmm", "ddd") else names[part[0]])
        else:
            is_minute = part[0] == "m" and (before.startswith("h") or after.startswith("s"))
            shown.append(str(moment.minute if is_minute else numbers[part[0]]).zfill(len(part)))
    return "".join(shown.pop(0) if _DATE_PART.fullmatch(token) else _literal(token) for token in tokens).strip()


def _literal(token: str) -> str:
    """[$£-809] is a currency sign. Colours and padding are no part of the text."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token.removeprefix("\\").strip('"')
