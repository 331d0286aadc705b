"""Values and column names that point to one person. However often they repeat, they are not clustered on."""

import re
from collections.abc import Iterable

import numpy as np

from morula._table.cells import Value
from morula._types import Array

PERSONAL_COLUMN_SHARE = 0.5  # a column is left out whole if at least this share of it is personal

_MOST = 0.8  # the share of a column's distinct values that must agree
_MIN_PEOPLE = 8  # under a bare heading such as "subject", fewer values are more likely to be groups
# Under a heading such as "phone", this share of the values must have this many digits.
_MIN_CONTACT_SHARE = 0.5
_MIN_CONTACT_DIGITS = 6

_MIN_CARD_DIGITS = 13
_MAX_CARD_DIGITS = 19
_CARDS_TRIED = 100  # the most numbers of a column whose check digit is tested
_NATIONAL_DIGITS = 9  # the fewest digits of a phone, card or national number
_MIN_LONG_CODES = 5  # fewer are more likely to stand for groups
# Long numbers are quantities if more than this share of them are multiples of a round number.
_MAX_ROUND_SHARE = 0.5
_ROUND_NUMBER = 1000

_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_HEX = "[0-9a-f]"
_EMAIL = r"(?<=[\w.+-])@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}"
_PERSONAL_NUMBERS = {
    "international phone": r"\+(?!\d+\.\d+(?![\d.]))\d(?:[ ().-]{0,2}\d){7,14}",
    "phone with an area code": r"\(\d{2,5}\)[ .-]?\d{3,5}[ .-]?\d{3,4}",
    "American phone": r"(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}",
    "phone with a trunk zero": r"0\d{1,4}[ /-](?:\d[ -]?){5,9}\d|0\d(?:\.\d\d){4}|0[1-9]\d{8,10}",
    "Indian phone": r"[6-9]\d{4} \d{5}",
    "IPv4": rf"(?:{_BYTE}\.){{3}}{_BYTE}",
    "IPv6": rf"(?:{_HEX}{{1,4}}:){{7}}{_HEX}{{1,4}}|(?:{_HEX}{{1,4}}:){{1,6}}:(?:{_HEX}{{1,4}}:?){{1,6}}",
    "MAC address": rf"(?:{_HEX}{{2}}[:-]){{5}}{_HEX}{{2}}",
    "card or Aadhaar number": r"\d{4}(?:[ -]\d{4}){2,3}|\d{4}[ -]\d{6}[ -]\d{4,5}|(?:[*x]{4}[ -]?){2,3}\d{4}",
    "IBAN": r"[a-z]{2}\d\d ?[a-z\d]{4}(?: ?\d{4}){2}(?: ?[a-z\d]{1,4}){0,4}",
    "American or Canadian number": r"\d{3}[ -]\d\d[ -]\d{4}|\d{3}-\d{3}-\d{3}",
    "British number": r"[a-z]{2} ?\d\d ?\d\d ?\d\d ?[a-d]",
    "Brazilian or Chilean number": r"\d{1,3}\.\d{3}\.\d{3}-[\dk]\d?",
    "Nordic number": r"(?:\d\d)?\d{6}[-+]\d{3}[\da-z]",
    "Spanish or Chinese number": r"\d{8}-?[a-z]|\d{17}x",
    "Italian or Indian tax code": r"[a-z]{6}\d\d[a-z]\d\d[a-z]\d{3}[a-z]|[a-z]{5}\d{4}[a-z]",
}
_NOT_A_DATE = r"(?!\d\d?[-/]\d\d?[-/]\d\d)"
_PERSONAL_NUMBER = "|".join(_PERSONAL_NUMBERS.values())
_PERSONAL = re.compile(rf"{_EMAIL}|(?<![\w.,:+-]){_NOT_A_DATE}(?:{_PERSONAL_NUMBER})(?![\w-]|[.,]\d)", re.IGNORECASE)
_CARD_DIGITS = re.compile(rf"(?<![\w.,])\d{{{_MIN_CARD_DIGITS},{_MAX_CARD_DIGITS}}}(?![\w.,])")
# A quick test that spares most text the patterns above.
_WORTH_A_SEARCH = re.compile(r"@|::|\d{4}|\d(?:\D{0,2}\d){3}|(?:\w\w[:-]){5}")

# The words of column names.
_PEOPLE = frozenset(
    "patient pat pt customer cust client user member respondent resp participant subject subj student pupil "
    "employee emp staff person individual visitor account acct donor subscriber caller guest buyer shopper "
    "driver player applicant candidate borrower policyholder contact panelist worker child household hh".split()
)
_PEOPLE_ALONE = frozenset("patient customer client user respondent participant subject person visitor id".split())
_NUMBERED_BY = frozenset("id ids no nr num number key code ref uuid guid hash identifier #".split())
_PERSON_CODES = frozenset({"pid", "uid", "mrn", "usubjid", "recordid"})
_CONTACT_WORDS = frozenset(
    "phone telephone tel mobile cell cellphone fax msisdn whatsapp ssn sin nino bsn cpf pesel aadhaar nhs "
    "passport iban pan ip".split()
)
_DOCUMENT_WORDS = frozenset("card cc national tax security insurance licence license identity personal".split())
_NAME_COLUMNS = frozenset(
    "firstname lastname fullname givenname middlename maidenname surname forename username".split()
)
_FLAG_VALUES = frozenset("0 1 true false yes no y n".split())


def is_personal(value: Value | None) -> bool:
    """Whether it holds an e-mail or network address, or a phone, card or national number."""
    if not isinstance(value, str) or not _WORTH_A_SEARCH.search(value):
        return False
    return _PERSONAL.search(value) is not None or any(map(_is_card, _CARD_DIGITS.findall(value)))


def personal_among(values: Iterable[Value | None], name_words: list[str]) -> set[str]:
    """The values that are personal, in a column whose name has these words."""
    words = [value for value in values if isinstance(value, str)]
    if not _WORTH_A_SEARCH.search("   ".join(words)):
        return set()
    if "version" in name_words:  # where 1.2.3.4 is no address
        words = [word for word in words if not word.replace(".", "").isdecimal()]
    return set(filter(is_personal, words))


def quotable(value: Value) -> Value:
    """A cell as a note may quote it."""
    return "(withheld)" if is_personal(value) else value


def _is_card(digits: str) -> bool:
    """By its length and Luhn's check digit."""
    if not _MIN_CARD_DIGITS <= len(digits) <= _MAX_CARD_DIGITS:
        return False
    # From the right, every second digit is doubled, and the digits of the product are added.
    checksum = sum(map(int, digits[::-2]))
    for digit in digits[-2::-2]:
        checksum += sum(divmod(2 * int(digit), 10))
    return checksum % 10 == 0


def _is_named_for_people(name_words: list[str]) -> bool:
    """Whether a column's name says that it numbers or names people, as patient_id and surname do."""
    if not name_words:
        return False
    last = name_words[-1]
    if last in _NAME_COLUMNS or "".join(name_words[-2:]) in _NAME_COLUMNS:  # surname, first_name
        return True
    if "".join(name_words) in _PERSON_CODES:  # mrn
        return True
    if last.endswith("id") and last.removesuffix("id") in _PEOPLE:  # userid
        return True
    if len(name_words) < 2:
        return False
    previous = name_words[-2]
    if previous in ("id", "identifier") and last in _PEOPLE:  # id_client
        return True
    return previous in _PEOPLE and (last in _NUMBERED_BY or last == "name")  # member_no


def may_be_personal(name_words: list[str]) -> bool:
    """Whether the name calls for a look at every row."""
    return _is_named_for_people(name_words) or _is_named_for_contact(name_words) or _is_bare_person(name_words)


def identifies_people(name_words: list[str], values: list[str]) -> bool:
    """Whether the name and the distinct values together show a person's identifier. A flag never is one."""
    if len(values) < 2 or {value.lower() for value in values} <= _FLAG_VALUES:
        return False
    if _is_named_for_people(name_words):
        return True
    n_digits = np.array([_count_code_digits(value) for value in values])
    if _is_named_for_contact(name_words):
        return bool((n_digits >= _MIN_CONTACT_DIGITS).mean() >= _MIN_CONTACT_SHARE)
    if not _is_bare_person(name_words) or len(values) < _MIN_PEOPLE:
        return False
    return bool((n_digits > 0).mean() >= _MOST)


def _count_code_digits(value: str) -> int:
    """Zero for a number with decimals, which is a measurement."""
    if "." in value and not is_personal(value):
        return 0
    return sum(map(str.isdigit, value))


def _is_named_for_contact(name_words: list[str]) -> bool:
    """As "phone" and "card_no" are, but not "mobile_revenue"."""
    last = name_words[-1] if name_words else ""
    if last in _NUMBERED_BY or last == "address":
        return not (_CONTACT_WORDS | _DOCUMENT_WORDS).isdisjoint(name_words[-2:-1])
    return last in _CONTACT_WORDS or last in ("card", "phonenumber", "cardnumber")


def _is_bare_person(name_words: list[str]) -> bool:
    return len(name_words) == 1 and name_words[0] in _PEOPLE_ALONE


def are_long_codes(distinct: Array, have_repeats: bool) -> bool:
    """Whether whole numbers are phone, card or national numbers. Quantities vary in width, or are rounded."""
    sizes = np.abs(distinct[np.isfinite(distinct) & (distinct != 0)])
    if not len(sizes) or sizes.max() < 10 ** (_NATIONAL_DIGITS - 1):
        return False
    if (sizes % _ROUND_NUMBER == 0).mean() > _MAX_ROUND_SHARE:
        return False

    tried = sizes[:: len(sizes) // _CARDS_TRIED + 1]
    if np.mean([_is_card(f"{size:.0f}") for size in tried]) >= _MOST:
        return True

    widths = np.log10(sizes).astype(int) + 1
    usual_width = int(np.bincount(widths).argmax())
    if len(sizes) < _MIN_LONG_CODES or (widths == usual_width).mean() < _MOST:
        return False
    # Quantities of nine digits are common enough, but they would not repeat to the last digit.
    return usual_width > _NATIONAL_DIGITS or (usual_width == _NATIONAL_DIGITS and have_repeats)
