"""Which words say that no answer was given."""

import pytest

from morula._table.non_answers import non_answers

NON_ANSWERS = """Don't know|dont know|DO NOT KNOW|Don’t know|I don't know|dont_know|Don't know / Refused|DK/NA|Refused
Prefer not to say|I'd rather not say|I prefer not to answer this question|Declined to answer|Decline to state|No answer
No response|Not stated|Not asked|Skipped|Not ascertained|Inapplicable|-99 Refused|8. Don't know|Refused (99)|.a|.z
.d:  Do not Know/Cannot Choose|Don't know/Not sure|Don't know (VOL.)|I do not wish to disclose|Choose not to answer
(8) DK/Refused""".replace("\n", "|").split("|")
MANY_TOWNS = [f"Town {number}" for number in range(200)]


@pytest.mark.parametrize("word", NON_ANSWERS)
def test_a_non_answer_is_one_in_any_column(word):
    for others in (["Red", "Green"], ["Yes", "No"], ["Approve", "Disapprove"], ["Completed college"], MANY_TOWNS):
        assert non_answers([*others, word]) == {word}
    assert non_answers([word], beside_numbers=True) == {word}


@pytest.mark.parametrize(
    "words",
    [
        "Approved|Refused|Pending",
        "Visa granted|Refused",
        "1 - Delivered|2 - Refused",
        "Accepted|Declined",
        "Given|Refused|Held",
        "Busy|Voicemail|No answer|Refused",
        "Answered|Not answered",
        "passed|failed|skipped",
        "Done|Skipped",
        "Complete response|Partial response|No response",
        "DE|DK|NO|SE|NR",
        "DK|NO",
        "NS|ON|BC",
        "G|PG|R|NR",
        ".c|.h",
        ".c|.py|.r",
        ".c|.h|Makefile",
        "Cat|Dog|unknown|none|other|not applicable|not sure",
        "Yes|No|Unknown",
        "Red|Other / Don't know",
        "Knowledge|Refuse collection|Answering service|I don't know how to swim",
        "Know well|Know a little|Don't know",
    ],
)
def test_true_answers_stay(words):
    assert non_answers(words.split("|")) == set()


def test_a_long_list_of_outcomes_keeps_its_refusals():
    assert non_answers(["Busy", "Refused", *MANY_TOWNS]) == set()


def test_a_status_does_not_make_every_non_answer_an_answer():
    assert non_answers(["Approved", "Refused", "Don't know"]) == {"Don't know"}


@pytest.mark.parametrize("word", ["DK", "RF", "REF", "NR", "NAP", "IAP", "DNK", "PNTS", "UNK", "ns"])
def test_an_abbreviation_counts_only_beside_closed_answers(word):
    for others in (["Yes", "No"], ["Y", "N"], ["Agree", "Disagree"], ["Low", "Medium", "High"], ["1", "2"]):
        assert non_answers([word, *others]) == {word}
    assert non_answers([word], beside_numbers=True) == {word}
    assert non_answers([word, "Red", "Green"]) == set()
    assert non_answers([word, *MANY_TOWNS]) == set()


def test_beside_numbers_every_opt_out_counts_but_no_amount():
    opt_outs = {"Not sure", "Unknown", "Not applicable", "DK", ".a", ".d"}
    assert non_answers([*opt_outs, "None", "Other", "lots", "10+"], beside_numbers=True) == opt_outs
