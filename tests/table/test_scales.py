"""Which words are a scale, and in what order. Each case lists its levels from low to high."""

import random
from itertools import combinations

import pytest

from morula._table.scales import rank_levels

SCALES = """
Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree
Disagree strongly|Disagree a little|Neutral; no opinion|Agree a little|Agree strongly
STRONGLY_DISAGREE| tend to disagree |Tend to agree.|StronglyAgree
I strongly disagree|I disagree|I agree|I strongly agree
Strongly disagree|Disagree|Uncertain|Agree|Strongly agree
Completely disagree|Mostly disagree|Slightly disagree|Undecided|Slightly agree|Mostly agree|Completely agree
Very unfavorably|Somewhat unfavorably|Neither favorably nor unfavorably (neutral)|Somewhat favorably|Very favorably
Extremely dissatisfied|Moderately dissatisfied|Slightly dissatisfied|Slightly satisfied|Extremely satisfied
Very impractical|Impractical|Practical|Very practical
Very unfair|Unfair|Fair|Very fair
Very uncertain|Uncertain|Certain|Very certain
Very unsure|Unsure|Sure|Very sure
Not sure|Somewhat sure|Very sure
Unfamiliar|Somewhat familiar|Very familiar
Never heard of it|Slightly familiar|Very familiar
Strongly oppose|Somewhat oppose|Somewhat support|Strongly support
Very difficult|Difficult|Neither easy nor difficult|Easy|Very easy
Much worse|Somewhat worse|About the same|Somewhat better|Much better
Much worse than expected|Worse than expected|As expected|Better than expected
Declined|Stayed the same|Improved|Improved a lot
Negative|Neutral|Positive
Definitely false|Probably false|Probably true|Definitely true
False|Mostly false|Mostly true|True
Very liberal|Liberal|Moderate|Conservative|Very conservative
Too little|About right|Too much
Far too little|Slightly too little|Neither too much nor too little|Slightly too much|Far too much
Definitely not|Probably not|Might or might not|Probably yes|Definitely yes
No, definitely not|No, probably not|Yes, probably|Yes, definitely
Definitely won't buy|Probably won't buy|Probably will buy|Definitely will buy
Dislike a great deal|Dislike somewhat|Neither like nor dislike|Like somewhat|Like a great deal
No|Maybe|Yes
Unfurnished|Semi-furnished|Furnished
Not at all important|Slightly important|Moderately important|Very important|Extremely important
Not at all|Slightly|Moderately|Very|Extremely important
Not at all|A little bit|Moderately|Quite a bit|Extremely
Not important at all|Not too important|Somewhat important|Very important
Not at all likely|Not so likely|Neutral|Likely|Very likely
Not at all difficult|Somewhat difficult|Very difficult|Extremely difficult
Not very|Fairly|Very
None at all|A little|A moderate amount|A lot|A great deal
Not a problem|Minor problem|Moderate problem|Major problem
No response|Partial response|Complete response
Never|Very rarely|Rarely|Occasionally|Frequently|Very frequently|Always
Never|Sometimes|About half the time|Most of the time|Always
None of the time|A little of the time|Some of the time|Most of the time|All of the time
No, never|Yes, sometimes|Yes, often
Not at all|Several days|More than half the days|Nearly every day
Never|Less than once a year|A few times a year|Once a month|2-3 times a month|Once a week|Several times a week|Daily
Never|Monthly or less|2-4 times a month|2-3 times a week|4 or more times a week
Less often|Every few months|Once or twice a month|1-2 days per week|Almost every day|Every day|More than once a day
Never used|Monthly|Weekly|Daily
Terrible|Poor|Average|Good|Excellent
Very poor|Fairly poor|Neither good nor poor|Fairly good|Very good
Below expectations|Meets expectations|Exceeds expectations
No pain|Mild pain|Moderate pain|Severe pain
None|Low risk|Medium risk|High risk
Low|Normal|High|Critical
Less than high school degree|High school degree|Some college or Associate degree|Bachelor degree|Graduate degree
High school or less|Some college|College
some high school|high school|some college|associate's degree|bachelor's degree|master's degree|PhD
primary|secondary|tertiary
Rare|Medium rare|Medium|Medium Well|Well
Bronze|Silver|Gold|Platinum
Easy|Medium|Hard
Not enough|About right|Too much
Working class|Middle class|Upper class
Beginner|Intermediate|Advanced|Expert
Stage 0|Stage I|Stage IIa|Stage IIb|Stage IIIC1|Stage IV
Grade 2|Grade 9|Grade 10
1 - Never|2|3|4|5 - Always
1 (Calm)|2|3|4 (Tense)
Not at all likely - 0|1|2|5|9|Extremely likely - 10
2|3|4|5 - Very satisfied
Strongly disagree (1)|Disagree (2)|Agree (4)|Strongly agree (5)
1 = Strongly agree|2 = Agree|3 = Disagree|4 = Strongly disagree
-2 Very bad|-1 Bad|0 Neutral|1 Good|2 Very good
Never|2|3|4|Always
Strongly disagree|2|3|Neutral|5|6|Strongly agree
No trust at all|1|2|3|4|5|6|7|8|9|Complete trust
1. Poor|2=Fair|(3) Good
a) Never|b) Sometimes|c) Always
1. Under 18|2. 18-24|3. 25+
1 - Very poor|2 - Meh|3 - Decent|4 - Very good
1 - Disagree|2 - Not sure|3 - Agree
2 No|3 Maybe|1 Yes
""".strip().splitlines()

NO_SCALES = """
red|green|blue
North|South|East|West
Yes|No
Yes|No|Don't know
Yes|No|Not sure
Yes|No|No internet service
Low|High
Low|Medium|High|Other
None|Some|Other
Not at all|A little|A lot|Other
Agree|Disagree|Satisfied
Very good|Very fast|Very cheap
Married|Not married|Never married
Employed|Unemployed|Retired
Verified|Not verified|Source verified
Not at all|Very|Highly
Not at all useful|Quite useful|Useful
Never|Sometimes|Some of the time
Once a week|Weekly|Daily
Bachelor's degree|Professional degree|Doctorate
Gold|Silver|Copper
Little Rock|Great Falls|High Point
A|B|C
Grade A|Grade B|Grade C
I|II|III
Jan|Feb|Mar
Level 1|Level 2|Level 10
Store 1|Store 2|Store 3
1|2|3
1|2|3|4A
1|2|3|4 m
1 - North|2 - South|3 - East
1 = Male|2 = Female|3 = Non-binary
1 Employed|2 Student|3 Retired|4 Unemployed
1 Gold|2 Oil|3 Silver
a) Cat|b) Dog|c) Fish
1 - Never|2|3|4 - Always|5 - Other
1 - Never|2|3|4 - Always|99
Cat|2|3|4|Dog
Never|17|18|Always
""".strip().splitlines()

RANKED_IF_DECLARED = """
Low|High
no|yes
N|Y
False|True
Unpaid|Paid
lt40|ge40
F|D|C|B-|B|B+|A
Jan|February|Sept|Dec
Mon|Tues|Friday|Sunday
I|II|IV|V|IX|X|XIV
Class I|Class II|Class IV
Level 2|Level 10
1 star|2 stars|10 stars
T1|T2|T10
1 - North|2 - South|3 - East
""".strip().splitlines()

OPT_OUTS = """Don't know|Not sure|Unsure|No opinion|Not applicable|Unknown|Unfamiliar (N/A)|Never heard of|Refused
Haven’t used it|Can't choose|Does not apply|9 - Don't know|99. Refused|Prefer not to say|DK|.a
N/A - I have not used this|Not sure / No opinion|I'm not sure""".replace("\n", "|").split("|")

SHORT_SCALES = [
    "strongly disagree|disagree|somewhat disagree|slightly disagree|neutral|neither|undecided"
    "|neither agree nor disagree|slightly agree|somewhat agree|agree|strongly agree",
    "very dissatisfied|very unsatisfied|dissatisfied|unsatisfied|somewhat dissatisfied|neutral"
    "|neither satisfied nor dissatisfied|somewhat satisfied|satisfied|very satisfied",
    "very unlikely|unlikely|somewhat unlikely|neutral|somewhat likely|likely|very likely",
    "none|very low|vlow|low|mid|med|medium|moderate|high|very high|vhigh",
    "never|rarely|seldom|occasionally|sometimes|often|frequently|usually|very often|always",
    "never|yearly|quarterly|monthly|weekly|daily",
    "very poor|very bad|poor|bad|fair|average|good|very good|excellent",
    "none|mild|moderate|severe",
    "very small|small|med|medium|big|large|very large",
    "xxs|xs|s|m|l|xl|xxl",
]


def order_of(words, **options):
    ranking = rank_levels(words, **options)
    return ranking and ranking.order


@pytest.mark.parametrize("scale", SCALES)
def test_a_scale_has_its_order_however_its_levels_come(scale):
    levels = scale.split("|")
    for words in (levels[::-1], random.Random(0).sample(levels, len(levels))):
        assert order_of(words) == levels
    assert order_of(levels, is_ordinal=True) == levels


@pytest.mark.parametrize("words", NO_SCALES)
def test_categories_and_words_without_an_agreed_order_are_not_ranked(words):
    assert rank_levels(words.split("|")) is None


@pytest.mark.parametrize("scale", RANKED_IF_DECLARED)
def test_more_is_ranked_once_the_user_says_so(scale):
    levels = scale.split("|")
    assert order_of(levels[::-1], is_ordinal=True) == levels
    assert rank_levels(levels) is None


@pytest.mark.parametrize("words", ["apple|banana|cherry", "P|Q|R", "a) Cat|b) Dog", "A1|B1|C2", "Low|High|Other", "x"])
def test_nothing_is_ranked_by_the_alphabet(words):
    assert rank_levels(words.split("|"), is_ordinal=True) is None


@pytest.mark.parametrize("opt_out", OPT_OUTS)
def test_an_opt_out_has_no_rank_and_leaves_the_order(opt_out):
    for levels in (["Not at all", "Slightly", "Very"], ["1 - Bad", "2", "3 - Good"], ["<18", "18-24", "25+"]):
        assert rank_levels([opt_out, *levels])[:2] == (levels, [opt_out])


def test_not_sure_at_the_end_of_the_codes_has_no_rank():
    ranking = rank_levels(["1 Low", "2 Medium", "3 High", "4 Not sure"])
    assert ranking.unranked == ["4 Not sure"]


@pytest.mark.parametrize(
    "words",
    [
        "Haven't used it|Rarely|Sometimes|Often",
        "Other / Don't know|Low|Medium|High",
        "Don't know|Know a little|Know somewhat|Know a lot",
    ],
)
def test_a_true_answer_is_never_set_aside(words):
    ranking = rank_levels(words.split("|"))
    assert ranking is None or not ranking.unranked


@pytest.mark.parametrize("scale", SHORT_SCALES)
def test_any_three_levels_of_a_familiar_scale_keep_its_order(scale):
    levels = scale.split("|")
    for some in [levels, *map(list, combinations(levels, 3))]:
        assert order_of(some[::-1]) == some


def test_spellings_of_one_level_stand_together():
    assert order_of(["low", "High", "Low", "medium"]) == ["Low", "low", "medium", "High"]


def test_the_reason_names_the_kind_of_scale():
    assert rank_levels(["Disagree", "Agree", "Agree strongly"]).reason == "a scale of agreement"
    assert rank_levels(["<5", "5-9", "10+"]).reason == "bands of numbers"
    assert rank_levels(["1. Poor", "2. Fair", "3. Good"]).reason == "codes with labels"


def test_many_levels_and_prose_are_no_scale():
    assert rank_levels([f"{n}-{n + 1}" for n in range(5_000)]) is None
    assert rank_levels(["low", "high", "very " * 1_000]) is None


def test_any_mix_of_words_gives_none_or_each_word_once():
    words = sorted({word for line in SCALES + NO_SCALES + RANKED_IF_DECLARED for word in line.split("|")})
    words += ["()", "-", "1.2.3", "inf", "more", "²", "0-0", "every 0 days", "none", "5/9/2023", "9" * 150]
    draw = random.Random(1)
    for _ in range(1_000):
        some = draw.sample(words[draw.randrange(len(words) - 12) :][:12], draw.randint(2, 5))
        is_ordinal = draw.random() < 0.5
        ranking = rank_levels(some, is_ordinal=is_ordinal)
        assert ranking == rank_levels(some[::-1], is_ordinal=is_ordinal)
        assert ranking is None or sorted(ranking.order + ranking.unranked) == sorted(some)
