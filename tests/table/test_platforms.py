"""A survey platform's own columns are known by their names, and those of other tables are left alone."""

import re

import pytest

from morula._table.platforms import bookkeeping_columns, platform_of

# The platform, its bookkeeping, and other columns of the same export.
EXPORTS = [
    (
        "Qualtrics",
        "StartDate,Status,Progress,Duration (in seconds),Finished,RecordedDate,LocationLatitude,UserLanguage,"
        "Q3_First Click,Q3_Page Submit,Q4_DO_1,FL_6_DO,Q5_Browser,Q5_Version,Q5_Resolution,Q_RecaptchaScore",
        "ResponseId,Q1,Q2_1,Country,Duration,what_do_you_do,Q9_Version",
    ),
    ("Qualtrics", "Response Type,Recorded Date,Timing - Last Click,Rate us - Display Order", "Response ID,Age"),
    ("Qualtrics", "ResponseSet,StartDate,Finished,LocationAccuracy", "ResponseID,Q1"),
    ("SurveyMonkey", "Collector ID,Start Date,End Date,IP Address", "Respondent ID,Status"),
    ("LimeSurvey", "submitdate,lastpage,startlanguage,seed,interviewtime,groupTime12,G1Q01Time", "id,G1Q01"),
    ("REDCap", "redcap_event_name,intake_timestamp,intake_complete", "record_id,age,visit_timestamp"),
    ("Kobo or ODK", "start,end,deviceid,_submission_time,_validation_status,_status", "_uuid,status,duration"),
    ("Typeform", "Start Date (UTC),Submit Date (UTC),Network ID", "Your age"),
    ("Alchemer", "Time Started,Date Submitted,Status,Latitude,Country,User Agent", "Response ID,Your age"),
    ("Microsoft Forms", "Start time,Completion time", "ID,Email,Name,Your age"),
    ("Decipher", "qtime,status,vos,vlist", "uuid,q1"),
    ("Prolific", "Status,Time taken,Total approvals,Completion code", "Age,Language"),
    ("MTurk", "HITId,WorkTimeInSeconds,Reward,AssignmentStatus", "WorkerId,Answer.age"),
]
SPELLINGS = {
    "as exported": str,
    "R": lambda name: re.sub(r"^_", "X_", re.sub(r"\W", ".", name)),
    "SPSS": lambda name: re.sub(r"\W", "_", name),
    "snake case": lambda name: re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name).lower().rstrip("_"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("platform", "own", "others"), EXPORTS)
def test_a_platform_and_its_columns(platform, own, others, spelling):
    own, others = ([SPELLINGS[spelling](name) for name in names.split(",")] for names in (own, others))
    assert platform_of(others + own) == platform
    assert list(bookkeeping_columns(others + own)) == own


def test_google_forms():
    assert bookkeeping_columns(["Timestamp", "Age?", "Why?"]) == {"Timestamp": "Google Forms timing"}


@pytest.mark.parametrize(
    "names",
    [
        "shop,Latitude,Longitude,Country,City,Status",
        "Project,Start Date,End Date,Status,Progress,Finished,Duration",
        "call_id,start_date,duration_in_seconds,recorded_date,status,user_language",
        "sku,distribution_channel,location_latitude,location_longitude,status",
        "visitor,ad_first_click,ad_last_click,ad_click_count,user_browser,user_version,user_resolution",
        "Timestamp,temperature,humidity",
        "task,to_do,percent_complete,TO_DO,Display Order",
        "id,start,end,status,version",
    ],
)
def test_other_tables_have_no_bookkeeping(names):
    assert platform_of(names.split(",")) is None
    assert bookkeeping_columns(names.split(",")) == {}
