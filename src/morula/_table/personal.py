"""Values and column names that point to one person. However often they repeat, they are not clustered on."""

import re
from collections.abc import Iterable

import numpy as np

from morula._table.cells import Value
from morula._types import Array

_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_HEX = "[0-9a-f]"
_EMAIL = r"(?<=[\w.+-])@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}"
_NUMBERS = {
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
_PERSONAL = re.compile(
    rf"{_EMAIL}|(?<![\w.,:+-]){_NOT_A_DATE}(?:{'|'.join(_NUMBERS.values())})(?![\w-]|[.,]\d)", re.IGNORECASE
)
_LONG_DIGITS = re.compile(r"(?<![\w.,])\d{13,19}(?![\w.,])")
_WORTH_A_SEARCH = re.compile(r"@|::|\d{4}|\d(?:\D{0,2}\d){3}|(?:\w\w[:-]){5}")

_PEOPLE = frozenset(
    "patient pat pt customer cust client user member respondent resp participant subject subj student pupil "
    "employee emp staff person individual visitor account acct donor subscriber caller guest buyer shopper "
    "driver player applicant candidate borrower policyholder contact panelist worker child household hh".split()
)
_PEOPLE_ALONE = frozenset("patient customer client user respondent participant subject person visitor id".split())
_NUMBERED_BY = frozenset("id ids no nr num number key code ref uuid guid hash identifier #".split())
_PERSON_CODES = frozenset({"pid", "uid", "mrn", "usubjid"})
_CONTACT_WORDS = frozenset(
    "phone telephone tel mobile cell cellphone fax msisdn whatsapp ssn sin nino bsn cpf pesel aadhaar nhs "
    "passport iban pan ip".split()
)
_DOCUMENT_WORDS = frozenset("card cc national tax security insurance licence license identity personal".split())
_NAME_COLUMNS = frozenset(
    "firstname lastname fullname givenname middlename maidenname surname forename username".split()
)
_LEAST_PEOPLE = 8  # under a bare heading such as "subject", fewer values are more likely to be groups
_LEAST_CONTACT_DIGITS = 6
_MOST = 0.8  # the share of a column's distinct values that must agree
_NATIONAL_DIGITS = 9
_LEAST_LONG_CODES = 5  # fewer are more likely to stand for groups


def is_personal(value: Value | None) -> bool:
    """Whether it holds an e-mail or network address, or a phone, card or national number."""
    if not isinstance(value, str) or not _WORTH_A_SEARCH.search(value):
        return False
    return _PERSONAL.search(value) is not None or any(map(_is_card, _LONG_DIGITS.findall(value)))


def personal_among(values: Iterable[Value | None], name_words: list[str]) -> set[str]:
    words = [value for value in values if isinstance(value, str)]
    if not _WORTH_A_SEARCH.search("   ".join(words)):
        return set()
    if "version" in name_words:  # where 1.2.3.4 is no address
        words = [word for word in words if not word.replace(".", "").isdecimal()]
    return set(filter(is_personal, words))


def shown(value: Value) -> Value:
    """A cell as a note may quote it."""
    return "(withheld)" if is_personal(value) else value


def _is_card(digits: str) -> bool:
    """By its length and Luhn's check digit."""
    doubled = [sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2]]
    return 13 <= len(digits) <= 19 and (sum(doubled) + sum(map(int, digits[::-2]))) % 10 == 0


def is_named_for_people(name_words: list[str]) -> bool:
    """Whether a column's name says that it numbers or names people, as patient_id and surname do."""
    if _NAME_COLUMNS.intersection(["".join(name_words[-1:]), "".join(name_words[-2:])]):
        return True
    if "".join(name_words) in _PERSON_CODES or any(
        word.endswith("id") and word[:-2] in _PEOPLE for word in name_words[-1:]
    ):
        return True
    if len(name_words) < 2:
        return False
    person, ending = name_words[-2:]
    is_id_of_person = person in ("id", "identifier") and ending in _PEOPLE
    return is_id_of_person or (person in _PEOPLE and (ending in _NUMBERED_BY or ending == "name"))


def may_be_personal(name_words: list[str]) -> bool:
    """Whether the name calls for a look at every row."""
    return is_named_for_people(name_words) or _is_named_for_contact(name_words) or _is_bare_person(name_words)


def identifies_people(name_words: list[str], values: list[str]) -> bool:
    """Whether the name and the distinct values together show a person's identifier. A flag never is one."""
    if len(values) < 2 or {value.lower() for value in values} <= {"0", "1", "true", "false", "yes", "no", "y", "n"}:
        return False
    if is_named_for_people(name_words):
        return True
    digits = np.array([sum(map(str.isdigit, value)) * ("." not in value or is_personal(value)) for value in values])
    if _is_named_for_contact(name_words):
        return bool((digits >= _LEAST_CONTACT_DIGITS).mean() >= 0.5)
    return _is_bare_person(name_words) and len(values) >= _LEAST_PEOPLE and bool((digits > 0).mean() >= _MOST)


def _is_named_for_contact(name_words: list[str]) -> bool:
    """As "phone" and "card_no" are, but not "mobile_revenue"."""
    last = name_words[-1] if name_words else ""
    if last in _NUMBERED_BY or last == "address":
        return not (_CONTACT_WORDS | _DOCUMENT_WORDS).isdisjoint(name_words[-2:-1])
    return last in _CONTACT_WORDS or last in ("card", "phonenumber", "cardnumber")


def _is_bare_person(name_words: list[str]) -> bool:
    return len(name_words) == 1 and name_words[0] in _PEOPLE_ALONE


def are_long_codes(distinct: Array, repeat: bool) -> bool:
    """Whether whole numbers are phone, card or national numbers. Amounts vary in width, or are rounded."""
    sizes = np.abs(distinct[np.isfinite(distinct) & (distinct != 0)])
    if not len(sizes) or sizes.max() < 10 ** (_NATIONAL_DIGITS - 1) or (sizes % 1000 == 0).mean() > 0.5:
        return False
    widths = np.log10(sizes).astype(int) + 1
    if np.mean([_is_card(f"{size:.0f}") for size in sizes[:: len(sizes) // 100 + 1]]) >= _MOST:
        return True
    width = int(np.bincount(widths).argmax())
    if len(sizes) < _LEAST_LONG_CODES or (widths == width).mean() < _MOST:
        return False
    # Amounts of nine digits are common enough, but they would not repeat to the last digit.
    return width > _NATIONAL_DIGITS or (width == _NATIONAL_DIGITS and repeat)
