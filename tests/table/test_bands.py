"""Bands of numbers, and the dates that a spreadsheet makes of them. Each case lists its levels from low to high."""

import pytest

from morula._table.bands import bands_saved_as_dates
from morula._table.scales import rank_levels

BANDS = """
Under 18|18-24|25–34|65+
< 18|18-29|30-44|45-60|> 60
≤17|18 to 64|≥65
17 or younger|25 to 34 years old|35 - 44|65 years and over
Age 0-4|Age 5-9|Age 10 and up
18-24|35-44|55-64|65 or older
18_24|25_34|65_plus
20-29|40-49|60-69
$0 - $24,999|$25,000 - $49,999|$100,000 - $149,999|$150,000+
Less than $40k|$40-75k|$75-125k|$125k or more
No income|$1 to under $10,000|$10,000 to less than $20,000
$0.00-$9.99|$10.00-$999.99|$1,000.00-$1,999.99
500-1k|1k-10k|10k-20k
$100k-$500k|$500k-$1M|$1M-$5M|Over $1B
Less than 6 months|6 months to 1 year|1 to 2 years|More than 2 years
Less than a year|One to two years|At least 3 years but less than 5 years|5+ years
< 1 year|1 year|2 years|10+ years
Under 30 minutes|30-60 min|1-2 hours
2 weeks|3 months|1 year
[0-10)|[10-20)|[90-100)
(0, 10]|(10, 20]|(20, inf]
(0,100]|(100,200]|(200,1e+03]
(-inf, -5.5]|(-5.5, 0.0]|(0.0, 2.25]
(17.999, 25.0]|(25.0, 40.125]|(40.125, 90.0]
Below -10|-10 to -5|-5 to 0|0 to 5
1-1.5|1.5-2|2-10
0,5-1,5|1,5-2,5|2,5-10
5.000-9.999 €|10.000-19.999 €|20.000-29.999 €
5 000 - 9 999|10 000 - 19 999|20 000+
0%|1-25%|26%-50%|Over 50%
None|1-2|3 or more
None|Less than 5|5-10|More than 10
0|1 child|2-3 children|4+ children
Never|Once|Twice|3-5 times|More than 5 times
2|3|4|5more
2|4|more
two|four|six|twelve
lt20|20-39|ge40
<100|100<=X<500|>=500
20s|30s|40s|50s+
Child (0-12)|Teen (13-19)|Adult (20+)
0-4|9-May|14-Oct|15-19
""".strip().splitlines()

NO_BANDS = """
2-1|1-0|0-3
0-1|0-2|1-2
1-1|2-2|3-3
555-1234|555-9876|556-0001
212-555-0100|312-555-0101|415-555-0102
123-456|789-1012|2003-4567
AB-10-20|AB-20-30|AB-30-40
A1-2|B3-4|C5-6
2020-01|2020-02|2020-03
2024-01-02|2024-03-04|2024-05-06
1-Feb|3-Apr|5-Jun
1-10|5-15|10-20
Under 18|Under 30|Under 65
18+|21+|65+
1-2 kg|3-4 lb|5-6 kg
100-500m|1-2km|2-5km
0-6m|1-2y|3-5y
6-9am|9am-12pm|1-3pm
1-2 weeks|3-4|5-6 years
lt40|ge40|premeno
18-24|25-34|Other
1.2.3|1.2.4|1.3.0
1/2|3/4|5/6
80s|90s|00s
""".strip().splitlines()


@pytest.mark.parametrize("bands", BANDS)
def test_bands_are_ranked_by_their_numbers(bands):
    levels = bands.split("|")
    assert rank_levels(levels[::-1]) == (levels, [], "bands of numbers")


@pytest.mark.parametrize("words", NO_BANDS)
def test_other_words_with_numbers_are_not_ranked(words):
    assert rank_levels(words.split("|")) is None


@pytest.mark.parametrize(
    ("dates", "others"),
    [
        ({"9-May": "5-9", "14-Oct": "10-14"}, ["0-4", "15-19", "50-54"]),
        ({"May-09": "5-9", "Oct-14": "10-14"}, ["0-4", "15-19", "Don't know"]),
        ({"5-Mar": "3-5", "8-Jun": "6-8", "11-Sep": "9-11", "14-Dec": "12-14"}, ["0-2", "15-17", "24-26"]),
        ({"01-Feb": "1-2", "03-May": "3-5"}, ["None", "6 or more"]),
        ({"01-Feb": "1-2", "03-May": "3-5"}, ["Less than 1 year", "More than 5 years"]),
        ({"Jan-10": "1-10", "Nov-50": "11-50"}, ["51-200", "201+"]),
        ({"5/9/2023": "5-9", "10/14/2023": "10-14"}, ["0-4", "15+"]),
        ({"2024-05-09": "5-9", "2014-10-01 00:00:00": "10-14"}, ["0-4", "15-19"]),
        ({"2024-01-02": "1-2", "2024-03-05": "3-5", "2024-06-10": "6-10", "2024-11-20": "11-20"}, ["21+"]),
    ],
)
def test_a_date_among_bands_is_the_band_that_fits(dates, others):
    assert bands_saved_as_dates([*others, *dates]) == dates
    order = rank_levels([*others, *dates]).order
    assert [word for word in order if word in dates] == list(dates)


@pytest.mark.parametrize(
    "words",
    [
        "2024-01-02|2024-03-05|2024-06-10",
        "2024-01-02|2024-03-05|pending",
        "2024-01-02|2024-03-05|0",
        "2024-05-09|2024-05-10|2024-05-11|21+",
        "2024-01-02|2024-03-05|21+",
        "0-4|15-19|25-Dec",
        "0-4|5-9|10-14",
        "red|green|blue",
    ],
)
def test_true_dates_stay_dates(words):
    assert bands_saved_as_dates(words.split("|")) == {}
