import pytest

from data import Record
from data.corpora import meaning_of_claim
from data.labels import labelled

TWO = ["no_claim", "claim"]


def rows(*labels, corpus=None):
    return [
        Record("a post", source="a.csv", line=line, label=label, corpus=corpus)
        for line, label in enumerate(labels, 2)
    ]


def classes_of(*labels, corpus=None, **options):
    return [record.label for record in labelled(rows(*labels, corpus=corpus), **options)[0]]


@pytest.mark.parametrize(
    "pair",
    [
        ("0", "1"),
        ("0.0", "1.0"),
        ("0,0", "1E+00"),
        ("No", "yes"),
        ("FALSE", "TRUE"),
        ("non-claim", "Claim"),
        ("Not a claim", "１"),
    ],
)
def test_two_class_spellings(pair, caplog):
    caplog.set_level("INFO")
    records, classes = labelled(rows(*reversed(pair)))
    assert [record.label for record in records] == ["claim", "no_claim"]
    assert classes == TWO
    assert f"{pair[0]} -> no_claim (1)" in caplog.text


def test_ukp():
    spellings = ("Argument_for", "NoArgument", "Argument_against")
    assert classes_of(*spellings) == ["for", "none", "against"]
    assert classes_of(*spellings, binary=True) == ["claim", "no_claim", "claim"]
    assert classes_of(*spellings, classes=TWO) == ["claim", "no_claim", "claim"]


def test_claimbusters_zero_is_a_claim():
    assert classes_of("0", "1", corpus="claimbuster") == ["unimportant", "check_worthy"]
    assert classes_of("-1", "0", corpus="claimbuster", binary=True) == TWO
    mixed, _ = labelled(rows("0", corpus="claimbuster") + rows("0"), binary=True)
    assert [record.label for record in mixed] == ["claim", "no_claim"]


@pytest.mark.parametrize("labels", [("0", "1", "2"), ("no", "yes", "maybe"), ("0", "1", "-1")])
def test_a_third_label_leaves_the_others_as_they_are(labels, caplog):
    assert classes_of(*labels) == list(labels)
    assert f"line 4: the label {labels[2]!r} makes more than two classes" in caplog.text
    with pytest.raises(ValueError, match=f"line 4: --binary can't tell whether {labels[2]!r}"):
        classes_of(*labels, binary=True)
    with pytest.raises(ValueError, match=f"a.csv, line 4: the label {labels[2]!r} is not one of"):
        classes_of(*labels, classes=TWO)


def test_classes_do_not_depend_on_the_order_of_rows():
    labels = ["sport", "10", "Sport", "2.0", "2", "art"]
    assert (
        labelled(rows(*labels))[1]
        == labelled(rows(*labels[::-1]))[1]
        == ["Sport", "art", "2", "10"]
    )


def test_a_models_classes_are_kept_though_some_are_absent():
    assert labelled(rows("1", "0"), classes=["0", "1", "2"])[1] == ["0", "1", "2"]
    assert classes_of("1", "0", classes=["0", "1", "2"]) == ["1", "0"]
    assert classes_of("DENY", classes=["comment", "deny"]) == ["deny"]


def test_blank_labels_and_empty_texts_are_skipped_and_counted(read, caplog):
    records, classes = labelled(read("text,label\na,1\nb,\nc, N/A\n,7\ne,0\n"))
    assert ([record.text for record in records], classes) == (["a", "e"], TWO)
    assert "skipped 2 rows with a blank label" in caplog.text
    assert "skipped 1 row with an empty text" in caplog.text


def test_no_labels_at_all(read):
    with pytest.raises(
        ValueError, match=r"no column has a usual name for the label.*--label-column"
    ):
        labelled(read("text,mark\na,1\n"))
    with pytest.raises(ValueError, match="no row has both a text and a label"):
        labelled(read("text,label\na,\n"))


def test_only_a_known_corpus_has_a_meaning():
    assert "verified" in meaning_of_claim("checkthat")
    assert meaning_of_claim(None) is None
