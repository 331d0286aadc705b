"""Nothing that points to a person reaches a model or a report. All the values are made up."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import morula
from tests.conftest import kinds, two_groups


def card(number):
    digits = f"411111{number * 7919:09}"
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[::-2]) + sum(map(int, digits[-2::-2]))
    return digits + str(-doubled % 10)


# Each is told by its values, under a name that says nothing.
BY_VALUE = {
    "e-mail": lambda n: f"p{n}@corp.example",
    "named e-mail": lambda n: f"Person {n} <p.{n}@mail.corp.example>",
    "international phone": lambda n: f"+44 20 7946 0{n:03}",
    "packed phone": lambda n: f"+1202555{n + 100:04}",
    "American phone": lambda n: f"(202) 555-0{n + 100}",
    "dotted phone": lambda n: f"202.555.0{n + 100}",
    "trunk zero": lambda n: f"07700 900{n:03}",
    "phone as a number": lambda n: 2025550101 + 3 * n,
    "IPv4": lambda n: f"192.0.2.{n + 101}",
    "IPv6": lambda n: f"2001:db8::{n + 256:x}",
    "MAC": lambda n: f"00:00:5e:00:53:{n:02x}",
    "social security": lambda n: f"900-12-{3000 + n}",
    "national number as a number": lambda n: 900123001 + 17 * n,
    "national insurance": lambda n: f"QQ 12 34 {n + 10} C",
    "card": lambda n: " ".join(card(n)[at : at + 4] for at in range(0, 16, 4)),
    "card as a number": lambda n: int(card(n)),
    "IBAN": lambda n: f"DE00 1234 5678 0000 0000 {n + 10}",
}
BY_NAME = {
    "patient_id": lambda n: 71001 + n,
    "CustomerID": lambda n: f"C-{n + 500}",
    "userid": lambda n: f"u{n}x",
    "Member No": lambda n: 88001 + n,
    "respondent": lambda n: f"R{n + 700}",
    "mrn": lambda n: f"00{n + 4100}",
    "phone": lambda n: f"555-01{n:02}",
    "last_name": lambda n: f"Family{'abcdefghijklmnopqrstuvwxyz'[n % 26]}",
}


def with_people(name, make, layout):
    rows = {"repeated": 240, "sparse": 6_000, "mostly declined": 6_000}[layout]
    people = [make(number % 40) for number in range(rows)]
    if layout != "repeated":
        declined = 0 if isinstance(people[0], int) else "declined"
        filler = None if layout == "sparse" else declined
        people = [person if row % 197 == 0 else filler for row, person in enumerate(people)]
        people[1:31] = [make(number % 10) for number in range(30)]
    return two_groups(rows).with_columns(pl.Series(name, people)), {str(make(number)) for number in range(40)}


def everything_shared(result, folder):
    result.save(folder / "m.morula")
    result.report(folder / "r.html")
    model = (folder / "m.morula").read_bytes().decode(errors="ignore")
    return model + (folder / "r.html").read_text() + str(result) + str(result.to_dict())


@pytest.mark.parametrize("layout", ["repeated", "sparse", "mostly declined"])
@pytest.mark.parametrize("form", [*BY_VALUE, *BY_NAME])
def test_it_is_left_out_however_often_it_repeats(form, layout, tmp_path):
    name = form if form in BY_NAME else "z"
    table, values = with_people(name, (BY_VALUE | BY_NAME)[form], layout)
    table.write_csv(tmp_path / "t.csv")
    assert kinds(table)[name] == kinds(table.to_pandas())[name] == "id"
    result = morula.cluster(tmp_path / "t.csv", 2, method="kmodes")
    assert f"Left out as identifiers or names: {name!r}." in result.notes
    shared = everything_shared(result, tmp_path)
    assert [value for value in values if re.search(rf"(?<![\d.]){re.escape(value)}", shared)] == []


def test_categories_lists_and_described_columns_are_no_exception(tmp_path):
    table, _ = with_people("z", BY_VALUE["e-mail"], "repeated")
    ranked = table.to_pandas().astype({"z": pd.CategoricalDtype(sorted(set(table["z"])), ordered=True)})
    for data, options in [(ranked, {}), (table.rows(), {}), (table, {"describe": "z"})]:
        assert "@corp" not in everything_shared(morula.cluster(data, 2, **options), tmp_path)
    assert kinds(table, categorical="z")["z"] == "categorical"


def test_a_few_addresses_are_withheld_and_the_columns_kept(tmp_path):
    channel = ["web", "store", "post"] * 100
    spend = [str(number) for number in two_groups()["u"]]
    channel[5] = "write to p1@corp.example"
    channel[9] = "call 202-555-0101"
    spend[7] = "p2@corp.example"
    table = two_groups().with_columns(channel=pl.Series(channel), spend=pl.Series(spend))
    for method in ("auto", "kmodes", "latent-class"):
        result = morula.cluster(table, 2, method=method)
        shared = everything_shared(result, tmp_path)
        assert ("@corp" in shared, "555-0101" in shared) == (False, False)
        assert result.model.schema.by_name["channel"].levels == ("post", "store", "web")
        assert np.array_equal(result.predict(table), result.labels)
    assert morula.read(table)["channel"].to_list() == channel


@pytest.mark.parametrize(("people", "said"), [(40, "40 people in 240 rows"), (30_000, "about 30,")])
def test_a_note_counts_the_people(people, said):
    table = two_groups(6 * people).with_columns(patient_id=1001 + pl.int_range(6 * people) % people)
    (note,) = (note for note in morula.cluster(table, 2, method="kmodes").notes if "people" in note)
    assert said in note.replace("about 29,", "about 30,")


RNG = np.random.default_rng(0)
NOT_PERSONAL = {
    "store_id": ("categorical", list(range(101, 121))),
    "customer_type_id": ("categorical", [1, 2, 3, 4]),
    "member_no": ("categorical", [0, 1]),
    "phone": ("categorical", ["yes", "none"]),
    "email": ("categorical", ["weekly", "never"]),
    "mobile": ("categorical", ["Model 12", "Model 15"]),
    "subject": ("categorical", [*"Art Maths Music French Latin Physics Biology History Drama".split()]),
    "income": ("ordinal", ["0-9999", "10000-19999", "100000-149999", "1 000 000+"]),
    "app_version": ("categorical", ["1.2.3.4", "10.0.0.1"]),
    "zip": ("categorical", ["01234-5678", "90210-1234"]),
    "years": ("categorical", ["2019-2020", "2020-2021"]),
    "handle": ("categorical", ["@home", "work@9"]),
    "customers": ("numeric", RNG.integers(900, size=60).tolist()),
    "revenue": ("numeric", RNG.lognormal(19, 2, 60).astype(int).tolist()),
    "budget": ("numeric", (RNG.integers(1_000, 9_999, 60) * 10**6).tolist()),
    "change": ("numeric", [f"{value:+.8f}" for value in RNG.normal(size=60) * 100]),
    "grouped": ("numeric", [f"{value:_}".replace("_", " ") for value in RNG.lognormal(17, 2, 60).astype(int)]),
    "stamp": ("date", [f"0{day}-0{day}-2024 10:{day}0" for day in range(1, 6)]),
}


def test_what_only_looks_personal_is_kept():
    table = {name: (values * 120)[:240] for name, (_, values) in NOT_PERSONAL.items()}
    assert kinds(table) == {name: kind for name, (kind, _) in NOT_PERSONAL.items()}
    assert not [note for note in morula.cluster(table, 2).notes if "personal" in note]
