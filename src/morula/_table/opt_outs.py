"""The wordings with which a respondent gives no answer, and the neighbours beside which they are answers after all."""

import re
from collections.abc import Collection
from enum import Enum, auto

from morula._table.labels import bare_words, split_code

MAX_OPT_OUT_LENGTH = 100  # characters: a longer cell is prose


class OptOut(Enum):
    NON_ANSWER = auto()  # in any column: "Don't know"
    ABBREVIATION = auto()  # a non-answer only where it can be nothing else: "DK" is also Denmark
    OFF_SCALE = auto()  # has no rank on a scale, but is an answer among categories: "Not applicable"


_SPEAKER = r"(?:(?:i|respondent|patient|participant) )?(?:(?:am|would|have) |i[md] |ive )?"
_TO_TELL = r"(?:to )?(?:say|answer|respond|disclose|state|specify|tell|share|reply|identify|comment|provide)"
_THE_QUESTION = r"(?: (?:this|that|it|(?:this |the )?question))?"
_IT = r"(?: (?:of|about))?(?: (?:it|them|him|her|this|that|(?:this|the) \w+))?(?: (?:yet|before))?"

_NON_ANSWER = re.compile(
    rf"{_SPEAKER}(?:(?:do|does|did) not know|refus(?:ed|al|e)|(?:web )?refused|skipped(?: on web)?|inapplicable"
    rf"|(?:(?:prefer(?:s|red)?|rather|cho+se) not|prefer to not|(?:do|does|did) not (?:wish|want)|refused?|declined?)"
    rf" {_TO_TELL}|no (?:answer|response|reply)(?: given| provided)?|non ?response|unanswered|did not answer"
    rf"|not (?:answered|stated|asked|ascertained)|(?:legitimate|valid) skip|question not asked){_THE_QUESTION}"
)
_ABBREVIATIONS = frozenset(
    "dk|rf|ref|nr|nap|iap|dnk|pnts|pnta|unk|nask|asku|navu|ns|idk|dkna|dk na|dk ref|declined".split("|")
)
_HESITATION = rf"{_SPEAKER}(?:not sure|unsure|no opinion|can not (?:say|choose|decide|tell)|(?:hard|difficult) to say)"
_NOT_DECIDED = rf"{_SPEAKER}not (?:yet )?decided(?: yet)?"
_NEVER_HEARD = rf"{_SPEAKER}(?:never|not) heard(?: enough)?{_IT}"
_NEVER_USED = rf"{_SPEAKER}(?:(?:do|did) )?(?:never|not) (?:used?|tried|try|seen|visited|attend(?:ed)?){_IT}"
_OFF_SCALE = re.compile(
    rf"{_HESITATION}|{_NOT_DECIDED}|{_NEVER_HEARD}|{_NEVER_USED}"
    rf"|{_SPEAKER}(?:unfamiliar|na|unknown|missing|no idea|no comment|no data"
    r"|not (?:applicable|available|known|specified|reported|recorded|provided|given|disclosed|rated|assessed)"
    r"|unspecified|undisclosed|unrated|(?:it |this )?(?:does|did) not apply|no basis (?:to judge|for judge?ment)"
    r"|(?:can not|unable to|do not know enough to) (?:rate|judge|assess|answer|say)"
    r"|(?:do|can) not (?:remember|recall)|do not know enough)(?: to me)?"
)
HESITATION = re.compile(_HESITATION)
NEVER_USED = re.compile(_NEVER_USED)

# Stata's and SAS's missing values, with or without a label.
_LETTERED_CODE = re.compile(r"\.[a-z](?:[: =].*)?")
_FILE_ENDING = re.compile(r"\.\w{2,}")
_NOT_APPLICABLE = re.compile(r"\bn[/.]a\b")
_INTERVIEWER_NOTE = re.compile(r"\b(?:vol|volunteered|spontaneous|do not read(?: out)?)\b")
_BETWEEN_PARTS = re.compile(r"[/,;:()\[\]]| or | - ")

# What became of an application, a parcel, a call, a test or a treatment.
_STATUS = (
    r"\b(?:approved|accepted|granted|delivered|rejected|denied|cancell?ed|withdrawn|pending|authori[sz]ed|consented"
    r"|busy|voice ?mail|answered|answering machine|wrong number|call ?back|connected|hung up|left message|bounced"
    r"|passed|failed|succeeded|success|in progress|responded|replied|response|remission|improved|increased)\b"
    r"|^(?:complete|completed|done|pass|fail|failure|error|ok|running|open|closed|issued|paid|given|taken|sent|returned"
    r"|shipped|signed|administered|vaccinated|enrolled|admitted|attended|agreed|correct|incorrect|played|interested"
    r"|contacted|reached|interview|interviewed|stable disease|asked|stated|applicable"
    r"|sale|no sale|sold|won|lost|converted|booked|appointment(?: set| booked)?)$"
)
_OUTCOME = (
    r"refus(?:ed|al|e)|declined|skipped|no (?:answer|response|reply)|non ?response|unanswered|inapplicable"
    r"|not (?:answered|asked|stated)|did not answer"
)
# An opt-out that matches the first is a true answer if another level holds the second.
_ANSWER_BESIDE = [
    (re.compile(opt_out), re.compile(neighbour))
    for opt_out, neighbour in (
        (_OUTCOME, _STATUS),
        (r".*not know", r"^(?:i )?knows?\b"),
        (r".*sure", r"\b(?:un)?sure$"),
        (r"unfamiliar", r"familiar\b"),
        (r"not applicable", r"applicable$"),
        (r"not available", r"available$"),
        (r"unknown|not known", r"known$"),
        (_NEVER_HEARD, r"familiar\b|aware\b|\bheard\b|\bknow\b"),
        (_NEVER_USED, r"\b(?:used?|daily|weekly|monthly|often|rarely|sometimes|occasionally|once|times)\b"),
    )
]


def find_opt_outs(texts: Collection[str], neighbours: Collection[str] = ()) -> dict[str, OptOut]:
    """Those of some plain texts that opt out. The other texts, and `neighbours`, are the column's other levels."""
    found = {text: kind for text in texts if (kind := _kind_of_opt_out(text))}
    if not found:
        return found
    others = [text for text in (*texts, *neighbours) if text not in found]
    if _are_file_endings(found, others):
        found = {text: kind for text, kind in found.items() if not text.startswith(".")}
    labels = [_label_of(text) for text in others]
    return {text: kind for text, kind in found.items() if not _is_answer_beside(text, labels)}


def _kind_of_opt_out(text: str) -> OptOut | None:
    if len(text) > MAX_OPT_OUT_LENGTH:
        return None
    if _LETTERED_CODE.fullmatch(text):
        return OptOut.NON_ANSWER
    label = _NOT_APPLICABLE.sub("na", _INTERVIEWER_NOTE.sub("", split_code(text).label))
    parts = filter(None, map(bare_words, _BETWEEN_PARTS.split(label)))
    kinds = [_kind_of_part(part) for part in parts]
    if not kinds or None in kinds:  # "Other / Don't know" holds a true answer
        return None
    if OptOut.NON_ANSWER in kinds:
        return OptOut.NON_ANSWER
    if OptOut.ABBREVIATION in kinds:
        return OptOut.NON_ANSWER if len(kinds) > 1 else OptOut.ABBREVIATION  # "DK/NA" is no country
    return OptOut.OFF_SCALE


def _kind_of_part(part: str) -> OptOut | None:
    if part in _ABBREVIATIONS:
        return OptOut.ABBREVIATION
    if _NON_ANSWER.fullmatch(part):
        return OptOut.NON_ANSWER
    return OptOut.OFF_SCALE if _OFF_SCALE.fullmatch(part) else None


def _label_of(text: str) -> str:
    return bare_words(split_code(text).label)


def _are_file_endings(found: Collection[str], others: Collection[str]) -> bool:
    is_c_source = ".h" in found and ".b" not in found  # lettered codes are handed out from .a on
    return is_c_source or any(map(_FILE_ENDING.match, others))


def _is_answer_beside(text: str, labels: Collection[str]) -> bool:
    if _NOT_APPLICABLE.search(text):  # "Unfamiliar (N/A)" says what it is
        return False
    label = _label_of(text)
    return any(opt_out.fullmatch(label) and any(map(beside.search, labels)) for opt_out, beside in _ANSWER_BESIDE)
