import pytest

import morula


def test_given_labels_lead_the_names_and_rows_without_one_are_noted_last():
    table = morula.example(300)
    note = f"{table['satisfaction'].null_count()} rows have no label and are in no cluster."
    with pytest.warns(morula.MorulaWarning) as caught:
        summary = morula.explain(table, "satisfaction").summary
    assert sorted(cluster.name.partition(": ")[0] for cluster in summary.clusters) == ["high", "low", "medium"]
    assert summary.notes[-1] == note
    assert summary.note_kinds[-1] == "rows"
    assert len(summary.note_kinds) == len(summary.notes) > 1
    assert note in [str(warning.message) for warning in caught]
