"""The English words of which scales are made, as `labels.bare_words` spells them."""

from morula._table.spans import Span


def _steps(scale: str) -> dict[str, Span]:
    """Each word's span, with the scale's middle at zero.

    Bars part the steps, from low to high, and commas the words of one step. A word that stands in several steps has
    no agreed order with the others in them.
    """
    steps = scale.split("|")
    spans: dict[str, Span] = {}
    for place, step in enumerate(steps):
        low = place - len(steps) / 2
        for word in map(str.strip, step.split(",")):
            spans[word] = Span(spans[word].low if word in spans else low, low + 1)
    return spans


MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
NUMBER_WORDS = {word: number for number, word in enumerate(_NUMBERS)} | {"once": 1, "twice": 2}

_DAY = 24 * 3600
_YEAR = 365 * _DAY
SECONDS_IN = {
    **dict.fromkeys(("second", "sec"), 1),
    **dict.fromkeys(("minute", "min"), 60),
    **dict.fromkeys(("hour", "hr", "h"), 3600),
    "day": _DAY,
    **dict.fromkeys(("week", "wk"), 7 * _DAY),
    "fortnight": 14 * _DAY,
    **dict.fromkeys(("month", "mth", "mo"), _YEAR // 12),
    "quarter": _YEAR // 4,
    **dict.fromkeys(("year", "yr", "y"), _YEAR),
}

# Scales with words of their own, each under what it measures.
LISTED_SCALES = [
    (name, _steps(scale))
    for name, scale in (
        (
            "agreement",
            "strongly disagree|disagree|somewhat disagree|slightly disagree|neutral|neither|undecided"
            "|neither agree nor disagree|slightly agree|somewhat agree|agree|strongly agree",
        ),
        (
            "satisfaction",
            "very dissatisfied|very unsatisfied|dissatisfied|unsatisfied|somewhat dissatisfied|neutral"
            "|neither satisfied nor dissatisfied|somewhat satisfied|satisfied|very satisfied",
        ),
        (
            "low to high",
            "none, no, zero, not a|extremely low, lowest|negligible|very low, minimal|vlow, v low, minimal|low, lower"
            "|below average, below normal, medium low, low medium, lower middle, moderately low, somewhat low"
            "|mid, middle, normal, average|med, normal, average|medium, normal, average|moderate, normal, average"
            "|above average, above normal, medium high, upper middle, moderately high, somewhat high"
            "|high, higher, upper|very high|vhigh, v high"
            "|extremely high, highest, extreme, critical, urgent, essential",
        ),
        (
            "frequency",
            "never, no, not at all, none of the time, at no time, rarely never, rarely or never, never or rarely"
            "|almost never, hardly ever, very rarely, very seldom"
            "|rarely, a little of the time, infrequently, not often, not very often"
            "|seldom, a little of the time, infrequently, not often, not very often, once in a while"
            "|occasionally, once in a while, some of the time, from time to time"
            "|sometimes, some of the time, from time to time|less than half the time, less than half of the time"
            "|about half the time, about half of the time, half the time, half of the time"
            "|fairly often, quite often, a good bit of the time, more than half the time, more than half of the time"
            "|often, regularly, a lot of the time|frequently, regularly, a lot of the time"
            "|usually, most of the time, mostly|very often, very frequently, most of the time"
            "|almost always, nearly always, almost all of the time|always, all of the time, all the time, constantly",
        ),
        ("frequency", "not at all|several days|more than half the days, over half the days|nearly every day"),
        ("frequency", "no|sometimes|yes"),
        (
            "quality",
            "terrible, awful, horrible, extremely poor, extremely bad|very poor|very bad|poor|bad"
            "|below average, not good, not so good, not very good, mediocre"
            "|fair, only fair, ok, okay, acceptable, adequate, satisfactory, so so, neutral"
            "|average, ok, okay, acceptable, adequate, satisfactory, neutral, neither good nor bad,"
            "neither good nor poor|above average|good|very good, great|excellent|outstanding, exceptional",
        ),
        ("quality", "unacceptable, unacc|acceptable, acc|good|very good, vgood|excellent"),
        (
            "quality",
            "far below, well below, much below|below|meets, met, at"
            "|above, exceeds, exceeded|far above, well above, far exceeds",
        ),
        (
            "quality",
            "far below average, well below average, much below average|below average, moderately below average,"
            "somewhat below average|slightly below average|average, about average|slightly above average"
            "|above average, moderately above average, somewhat above average"
            "|far above average, well above average, much above average",
        ),
        (
            "severity",
            "none, no, normal, absent|minimal, very mild, trivial, negligible, insignificant|mild, slight, minor"
            "|moderate|moderately severe|severe, serious, major|very severe"
            "|extreme, critical, profound, catastrophic|fatal",
        ),
        ("difficulty", "very easy|easy|medium, moderate, normal|hard, difficult|very hard, very difficult"),
        ("activity", "sedentary, inactive|lightly active|moderately active|active|very active|extremely active"),
        ("amount", "not enough, too little, too few|about right, just right, enough|too much, too many"),
        ("class", "lower|working|lower middle|middle|upper middle|upper"),
        ("seniority", "intern|entry, entry level|junior|mid, mid level|senior, senior level|executive"),
        ("loyalty", "detractor, detractors|passive, passives|promoter, promoters"),
        ("strength", "very weak|weak|moderate, medium, average|strong|very strong"),
        (
            "size",
            "tiny, micro|very small, extra small, x small|small|med|medium, mid, midsize, mid size|big|large"
            "|very large, very big, extra large, x large|huge, xx large, enterprise",
        ),
        ("size", "xxs|xs|s|m|l|xl|xxl, 2xl|xxxl, 3xl|4xl"),
        ("length", "very short|short|medium, average|long, tall|very long, very tall"),
        (
            "amount",
            "none|very few, almost none|few, a few|some, several|about half, half|many|most|almost all, nearly all|all",
        ),
        (
            "weight",
            "underweight|normal, normal weight, healthy, healthy weight|overweight|obese|severely obese,morbidly obese",
        ),
        ("temperature", "very cold, freezing|cold|cool|mild, neutral|warm|hot|very hot"),
        ("doneness", "blue|rare|medium rare|medium|medium well|well, well done"),
        ("tiers", "none, basic, standard|bronze|silver|gold|platinum|diamond"),
        (
            "skill",
            "none, no experience|beginner, novice, basic|advanced beginner, elementary|intermediate, competent"
            "|upper intermediate|advanced, proficient, fluent|expert, native",
        ),
        ("places", "first, 1st|second, 2nd|third, 3rd|fourth, 4th|fifth, 5th|sixth, 6th"),
        ("school years", "freshman|sophomore|junior|senior"),
    )
]

# These have an order, but it is seldom what a column of them is about, so the user must say that it is.
SEQUENCES = [
    (name, _steps(scale))
    for name, scale in (
        ("no and yes", "no, n, false, f|yes, y, true, t"),
        ("months", "|".join(f"{month}, {month[:3]}, {month[:4]}" for month in MONTHS)),
        ("weekdays", "|".join(f"{day}, {day[:3]}, {day[:4]}, {day[:5]}" for day in _WEEKDAYS)),
    )
]
LETTER_GRADES = _steps("f|e|d-|d|d+|c-|c|c+|b-|b|b+|a-|a|a+, a*")

# How strongly an adjective holds, as in "not very useful". Zero is the neutral middle, and "" the bare adjective.
DEGREES = {
    word.strip(): Span(*span)
    for span, words in {
        (-14, -13): "not at all, none at all, nothing at all, to no extent",
        (-8, -7): "not, no, none, nothing",
        (-7, -1): "not very, not too, not so, not that, not really, not particularly, not much, not very much,"
        "not too much, not quite",
        (
            1,
            2,
        ): "very little, hardly, hardly any, barely, very slightly, to a very small extent,very slightly or not at all",
        (2, 3): "slightly, slight, a little, little, a little bit, a bit, only a little, just a little, mildly, minor,"
        "a minor, a small amount, to a small extent, to a little extent, lean, leaning, possibly",
        (
            3,
            4,
        ): "somewhat, some, only some, to some extent, partly, partially, partial, semi,tend to, kind of, sort of",
        (4, 5): "moderately, moderate, a moderate, a moderate amount, to a moderate extent, a fair amount",
        (4, 6): "fairly, reasonably, rather, pretty",
        (6, 7): "mostly, mainly, largely, generally, probably",
        (5, 8): "quite",
        (7, 8): ", yes",
        (8, 9): "quite a bit, quite a lot, considerably, very probably",
        (9, 10): "much, a lot, lots, major, a major, to a large extent, significantly",
        (9, 11): "very, highly, strongly, strong, really, far, way, greatly, to a great extent",
        (10, 11): "very much, very much so, a great deal, to a very large extent",
        (11, 12): "extremely, extreme, very strongly, to a very great extent",
        (12, 13): "completely, complete, totally, entirely, absolutely, fully, definitely, certainly, perfectly",
    }.items()
    for word in words.split(",")
}
MIDDLES = frozenset(
    "neutral|undecided|uncertain|indifferent|mixed|maybe|average|about average|fair|ok|okay|so so|middle|in between"
    "|middle of the road|center|centre|centrist|same|the same|about the same|stayed the same|stay the same|unchanged"
    "|stayed about the same|remained the same|no change|no difference|no effect|no impact|about right|just right"
    "|just about right|the right amount|about the right amount|as expected|about as expected|equal".split("|")
)

# The low pole, then the high one. Any other adjective has an opposite if a prefix makes one.
POLES = [
    (low, high)
    for lows, highs in (
        pair.split("/")
        for pair in (
            "disagree/agree|dissatisfied unsatisfied/satisfied|unlikely/likely|unimportant/important|unhappy sad/happy"
            "|disapprove/approve|oppose opposed against/support favor favour supportive|difficult hard/easy"
            "|worse/better|bad poor/good|badly poorly/well|negative/positive|negatively/positively|false untrue/true"
            "|liberal/conservative|left/right|dislike/like|less fewer/more|lower/higher|low/high|weak/strong"
            "|decrease/increase|decreased/increased|worsened declined/improved|slow/fast|slower/faster|short/long"
            "|small/large big|cheap/expensive|pessimistic/optimistic|boring/interesting|unfavorable/favorable"
            "|unfavourable/favourable|inaccurate/accurate|uncomfortable/comfortable|cold/hot|little few/much many"
        ).split("|")
    )
    for low in lows.split()
    for high in highs.split()
]
NEGATING_PREFIXES = ("un", "dis", "in", "im", "ir", "il", "non")

# The first pattern that a level holds gives its span.
_SCHOOL = r"(?:high ?school|secondary|hs\b)"
_COLLEGE = r"(?:college|university|undergrad)"
EDUCATION = [
    (pattern, Span(*span))
    for pattern, span in (
        (
            r"^(?:none$|uneducated|illiterate|no (?:formal )?(?:education|schooling|qualification))",
            (0, 1),
        ),
        (r"^(?:some|incomplete|less than) (?:primary|elementary)", (1, 2)),
        (r"^less than 9th|^8th grade or less", (2, 4)),
        (rf"^(?:less than|below|no|did not (?:complete|finish|graduate)(?: from)?) (?:a )?{_SCHOOL}", (2, 5)),
        (rf"^(?:some|incomplete) {_SCHOOL}|{_SCHOOL}.* (?:incomplete|no diploma|dropout)|^9th.* 1[12]th", (5, 6)),
        (r"\b(?:primary|elementary|grade school)\b", (2, 3)),
        (r"middle school|junior high|lower secondary", (3, 4)),
        (r"^some (?:post ?)?grad", (11, 12)),
        (rf"^(?:some|incomplete) (?:{_COLLEGE}|post ?secondary)", (7, 8)),
        (r"\bassociates?\b|\b(?:2|two) year|(?:junior|community) college", (8, 9)),
        (r"\b(?:vocational|trade school|technical school|post ?secondary)\b", (7, 9)),
        (rf"\b{_SCHOOL}|\bged\b", (6, 7)),
        (r"\bbachelors?\b|\b(?:4|four) year", (10, 11)),
        (r"\bmasters?\b|\bpost ?grad|^advanced degree", (13, 14)),
        (rf"\b{_COLLEGE}|^tertiary|^higher(?: education)?$", (9, 11)),
        (r"^graduate\b|^grad school", (12, 13)),
        (r"\bdoctora(?:te|l)\b|\bph ?d\b|^professional (?:school )?degree", (14, 15)),
    )
]
