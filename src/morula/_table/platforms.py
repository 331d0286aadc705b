"""The columns that a survey platform adds to the answers for its own bookkeeping, known by their names.

Names are compared by their letters and digits alone, in lower case, since R, pandas and SPSS each replace the other
characters in their own way. Ids, contact details and weights are not listed: other rules deal with those.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


class _Platform(NamedTuple):
    """Each set of names is a string of keys, parted by spaces."""

    name: str
    signs: tuple[str, ...]  # a table that has all the names of any one of these is from the platform
    fields: dict[str, str]  # by what they record


_PLATFORMS = (
    _Platform(
        "Qualtrics",
        signs=(
            "qtotalduration",
            "qrecaptchascore",
            "qrelevantidduplicate",
            "responseid responseset",
            "responseid recordeddate",
            "responseid startdate enddate",
            "responseid locationlatitude",
            "responseid progress finished",
            "responseid distributionchannel",
            "distributionchannel userlanguage",
            "recipientlastname externalreference",
            "recipientlastname externaldatareference",
            "startdate progress durationinseconds finished",
            "recordeddate progress durationinseconds",
            "durationinseconds q1",
            "durationinseconds q2",
        ),
        fields={
            "timing": "startdate enddate recordeddate durationinseconds duration qtotalduration",
            "progress": "progress finished lastseenflowelementid lastseenquestionids",
            "status": "status responsetype responseset qterminateflag",
            "location": "locationlatitude locationlongitude locationaccuracy ipaddress",
            "language": "userlanguage qlanguage qlang",
            "collector": "distributionchannel qchl qurl",
            "quality check": "qrecaptchascore qrecaptchastatus qrecaptchaerror qrelevantidduplicate "
            "qrelevantidduplicatescore qrelevantidfraudscore qrelevantidlaststartdate qballotboxstuffing "
            "qduplicaterespondent qdatapolicyviolations qstraightliningcount qstraightliningpercentage "
            "qstraightliningquestions qunansweredpercentage qunansweredquestions qambiguoustextpresent "
            "qambiguoustextquestions",
        },
    ),
    _Platform(
        "SurveyMonkey",
        signs=(
            "respondentid collectorid",
            "respondentid startdate enddate",
            "collectorid startdate enddate ipaddress",
        ),
        fields={
            "timing": "startdate enddate datecreated datemodified",
            "location": "ipaddress",
            "collector": "collectorid",
        },
    ),
    _Platform(
        "LimeSurvey",
        signs=(
            "lastpage startlanguage",
            "lastpage submitdate",
            "lastpage datesubmitted",
            "submitdate startlanguage",
        ),
        fields={
            "timing": "submitdate startdate datestamp datesubmitted datestarted datelastaction interviewtime totaltime",
            "progress": "lastpage",
            "language": "startlanguage",
            "location": "ipaddr ipaddress",
            "collector": "refurl referrerurl",
            "display order": "seed",
        },
    ),
    _Platform(
        "REDCap",
        signs=(
            "redcapeventname",
            "redcaprepeatinstrument",
            "redcapsurveyidentifier",
            "redcapdataaccessgroup",
            "surveyidentifier surveytimestamp",
            "repeatinstrument repeatinstance",
            "recordid surveytimestamp",
            "recordid eventname complete",
        ),
        fields={
            "timing": "surveytimestamp",
            "status": "complete",
            "event": "redcapeventname redcaprepeatinstrument redcaprepeatinstance eventname repeatinstrument "
            "repeatinstance",
            "collector": "redcapdataaccessgroup dataaccessgroup redcapsurveyidentifier surveyidentifier",
        },
    ),
    _Platform(
        "Kobo or ODK",
        signs=(
            "metainstanceid",
            "formhubuuid",
            "metarootuuid",
            "xformidstring",
            "uuid submissiontime validationstatus",
            "uuid submissiontime index",
            "attachmentspresent attachmentsexpected",
            "start end deviceid today",
        ),
        fields={
            "timing": "start end starttime endtime today submissiontime submissiondate",
            "status": "status validationstatus reviewstate edits attachmentspresent attachmentsexpected tags index",
            "device": "deviceid simserial subscriberid devicephonenum",
            "location": "geolocation",
            "collector": "submittedby submitterid submittername username version formversion formdefversion "
            "xformidstring",
        },
    ),
    _Platform(
        "Typeform",
        signs=(
            "submitdateutc networkid",
            "startdateutc submitdateutc",
        ),
        fields={
            "timing": "startdateutc submitdateutc stagedateutc",
            "status": "responsetype ending tags",
            "device": "networkid",
        },
    ),
    _Platform(
        "Alchemer",
        signs=(
            "responseid timestarted datesubmitted",
            "timestarted legacycomments",
        ),
        fields={
            "timing": "timestarted datesubmitted",
            "status": "status legacycomments tags",
            "location": "ipaddress longitude latitude country city stateregion postal",
            "device": "useragent extendeduseragent sessionid",
            "language": "language",
            "collector": "referer extendedreferer linkname",
        },
    ),
    _Platform(
        "Microsoft Forms",
        signs=("id starttime completiontime email name",),
        fields={"timing": "starttime completiontime lastmodifiedtime", "language": "language"},
    ),
    _Platform(
        "Decipher",
        signs=(
            "qtime uuid",
            "qtime record",
            "vlist vos",
            "vos vbrowser",
        ),
        fields={
            "timing": "qtime date startdate",
            "progress": "vdropout",
            "status": "status markers vterm record",
            "location": "ipaddress",
            "device": "vos vosr15oe vbrowser vbrowserr15oe vmobiledevice vmobileos useragent dcua session",
            "language": "declang",
            "collector": "vlist list url source",
        },
    ),
    _Platform(
        "Prolific",
        signs=("prolificpid",),
        fields={"study": "studyid sessionid"},
    ),
    _Platform(
        "Prolific",  # its own export of the participants, which unlike a survey has no other use for these names
        signs=(
            "completioncode totalapprovals",
            "completioncode timetaken submissionid",
            "prolificscore numapprovals",
        ),
        fields={
            "timing": "startedat completedat reviewedat archivedat timetaken customstudytncsacceptedat "
            "starteddatetime completeddatetime reviewedatdatetime",
            "status": "status completioncode enteredcode totalapprovals numapprovals numrejections prolificscore",
        },
    ),
    _Platform(
        "MTurk",
        signs=(
            "hitid workerid",
            "hitid hittypeid",
            "worktimeinseconds assignmentstatus",
        ),
        fields={
            "timing": "creationtime accepttime submittime autoapprovaltime approvaltime rejectiontime expiration "
            "worktimeinseconds assignmentdurationinseconds autoapprovaldelayinseconds lifetimeinseconds",
            "status": "assignmentstatus requesterfeedback lifetimeapprovalrate last30daysapprovalrate "
            "last7daysapprovalrate approve reject",
            "study": "hitid hittypeid assignmentid title description keywords reward maxassignments "
            "requesterannotation numberofsimilarhits",
        },
    ),
)

# Columns that a platform adds for each question or page.
_TIMER = re.compile(r"(firstclick|lastclick|pagesubmit|clickcount)\d*$")
_BROWSER = re.compile(r"(browser|version|operatingsystem|resolution|flashversion|javasupport|useragent)$")
_MIN_SIBLINGS = 3  # of those endings after one question's id, for them to be Qualtrics' in any table
_DISPLAY_ORDER = re.compile(
    r"[_.]DO(?:[_.]|$)|^DO[-_.](?:Q|BR|BL)[-_.]|^(?:q|fl_)\d[\d_.]*_do(?:_|$)|Display.Order|_display_order"
)
_NUMBERED_DISPLAY_ORDER = re.compile(r"(?i)(?:q|fl_)\d[\d_.]*_do(?:_|$)")
_NPS_GROUP = "_NPS_GROUP"
_REDCAP_STATUS_LABEL = re.compile(r"Complete\?(?:[_.]\d+)?")  # numbered, where the table has several forms
_LIMESURVEY_TIMER = re.compile(r"^(?:grouptime|questiontime)|\dtime$")

_MIN_QUESTIONS = 2  # beside a first column named Timestamp, for a table to be from Google Forms


def platform_of(names: Sequence[str]) -> str | None:
    """The survey platform that wrote a table with these column names, if they show one."""
    platforms = _platforms_among(set(map(_key, names)))
    if platforms:
        return platforms[0].name
    if _redcap_forms(names):
        return "REDCap"
    return "Google Forms" if _is_google_form(names) else None


def bookkeeping_columns(names: Sequence[str]) -> dict[str, str]:
    """A short reason for each column that is a survey platform's own, such as "Qualtrics timing".

    An ordinary name such as Status or Latitude counts only where other names show the platform.
    """
    keys = list(map(_key, names))
    platforms = _platforms_among(set(keys))
    shown = {platform.name for platform in platforms}
    reasons = _question_fields(names, keys, shown) | _redcap_forms(names, is_shown="REDCap" in shown)
    for platform in platforms:
        reasons = _fields_of(platform, names, keys) | reasons
    if not platforms and _is_google_form(names):
        reasons[names[0]] = "Google Forms timing"
    return {name: reasons[name] for name in names if name in reasons}


def _key(name: str) -> str:
    """R puts an X before a name that starts with an underscore."""
    return _NOT_ALPHANUMERIC.sub("", name.removeprefix("X_").lower())


def _platforms_among(keys: set[str]) -> list[_Platform]:
    """A survey may have been hosted on one platform, and have found its respondents on another."""
    return [platform for platform in _PLATFORMS if any(keys.issuperset(sign.split()) for sign in platform.signs)]


def _fields_of(platform: _Platform, names: Sequence[str], keys: list[str]) -> dict[str, str]:
    """Of two names with one key, such as `_status` and a question `status`, the platform's is marked or first."""
    topics = {key: topic for topic, fields in platform.fields.items() for key in fields.split()}
    if "durationinseconds" in keys:  # then a column named Duration is a question
        topics.pop("duration", None)
    name_by_key: dict[str, str] = {}
    for name, key in zip(names, keys, strict=True):
        if key in topics and (key not in name_by_key or name.startswith(("_", "X_"))):
            name_by_key[key] = name
    return {name: f"{platform.name} {topics[key]}" for key, name in name_by_key.items()}


def _question_fields(names: Sequence[str], keys: list[str], shown: set[str]) -> dict[str, str]:
    """The timers, browser details and display orders that belong to single questions."""
    reasons = _siblings(names, keys, _TIMER, "Qualtrics timing", is_shown="Qualtrics" in shown)
    if "Qualtrics" in shown:
        reasons |= _siblings(names, keys, _BROWSER, "Qualtrics device", is_shown=False)
        reasons |= {name: "display order" for name in names if _DISPLAY_ORDER.search(name)}
        reasons |= {name: "Qualtrics' grouping of a score" for name in names if _is_group_of_score(name, names)}
    else:
        reasons |= {name: "display order" for name in names if _NUMBERED_DISPLAY_ORDER.match(name)}
    if "LimeSurvey" in shown and not {"interviewtime", "totaltime"}.isdisjoint(keys):
        first_timer = next(index for index, key in enumerate(keys) if key in ("interviewtime", "totaltime"))
        for name, key in zip(names[first_timer:], keys[first_timer:], strict=True):  # the timers come last
            if _LIMESURVEY_TIMER.search(key):
                reasons[name] = "LimeSurvey timing"
    return reasons


def _is_group_of_score(name: str, names: Sequence[str]) -> bool:
    """Detractor, passive or promoter: it would count the score beside it twice."""
    return name.endswith(_NPS_GROUP) and name.removesuffix(_NPS_GROUP) in names


def _siblings(
    names: Sequence[str], keys: list[str], ending: re.Pattern[str], reason: str, *, is_shown: bool
) -> dict[str, str]:
    """The names with such an ending after a question's id. Unless the platform `is_shown`, it takes several."""
    by_question: dict[str, list[str]] = {}
    for name, key in zip(names, keys, strict=True):
        match = ending.search(key)
        if match and match.start() > 0:
            by_question.setdefault(key[: match.start()], []).append(name)
    groups = [group for group in by_question.values() if is_shown or _is_whole_group(group, ending)]
    return {name: reason for group in groups for name in group}


def _is_whole_group(names: list[str], ending: re.Pattern[str]) -> bool:
    """A web shop's table may have first and last clicks too, but no page submit."""
    has_page_submit = any("pagesubmit" in _key(name) for name in names)
    return len(names) >= _MIN_SIBLINGS and (ending is not _TIMER or has_page_submit)


def _redcap_forms(names: Sequence[str], *, is_shown: bool = False) -> dict[str, str]:
    """REDCap ends each form with `form_complete`, and starts one that is a survey with `form_timestamp`."""
    labelled = list(filter(_REDCAP_STATUS_LABEL.fullmatch, names))
    if labelled and (is_shown or names[0] == "Record ID"):
        return dict.fromkeys(labelled, "REDCap status")
    forms = [name.removesuffix("_complete") for name in names if name.endswith("_complete")]
    if not forms:
        return {}
    timestamps = {f"{form}_timestamp" for form in forms}.intersection(names)
    if not is_shown and not (names[0] == "record_id" and (timestamps or names[-1].endswith("_complete"))):
        return {}
    return {f"{form}_complete": "REDCap status" for form in forms} | dict.fromkeys(timestamps, "REDCap timing")


def _is_google_form(names: Sequence[str]) -> bool:
    """Its other columns are named by their questions."""
    return len(names) > 0 and _key(names[0]) == "timestamp" and sum("?" in name for name in names) >= _MIN_QUESTIONS
