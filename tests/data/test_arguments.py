import json
import shutil
from importlib import resources

import pytest

from data.graphs import ArgumentGraph, Link, Proposition
from data.graphs.reader import read_arguments


def spans(graph):
    return [(graph.text_of(span), span.type) for span in graph.propositions]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_cdcp(folder, reasons=(), evidences=(), name="00001"):
    write(folder / f"{name}.txt", "Aa. Bb. Cc. Dd.")
    annotation = {
        "prop_offsets": [[0, 3], [3, 7], [7, 11], [11, 15]],
        "prop_labels": ["fact", "value", "testimony", "policy"],
        "reasons": reasons,
        "evidences": evidences,
    }
    return write(folder / f"{name}.ann.json", json.dumps(annotation))


def read_brat(folder, text, annotation):
    write(folder / "essay.txt", text)
    return read_arguments([write(folder / "essay.ann", annotation)])[0]


def test_cdcp_links_are_pooled_and_closed_and_spans_trimmed(tmp_path):
    [graph] = read_arguments([write_cdcp(tmp_path, [[[1, 1], 3]], [[[0, 0], 1]])])
    assert [words for words, _ in spans(graph)] == ["Aa.", "Bb.", "Cc.", "Dd."]
    assert graph.links == (Link(0, 1), Link(0, 3), Link(1, 3))


def test_a_cdcp_run_becomes_one_proposition(tmp_path):
    [graph] = read_arguments([write_cdcp(tmp_path, [[[0, 1], 3], [[0, 1], 2]])])
    assert spans(graph) == [("Aa. Bb.", "value"), ("Cc.", "testimony"), ("Dd.", "policy")]
    assert graph.links == (Link(0, 1), Link(0, 2))


@pytest.mark.parametrize("other", [(1, 2), (2, 0)])
def test_a_cdcp_run_that_would_swallow_a_link_loses_its_own(tmp_path, other):
    source, target = other
    [graph] = read_arguments([write_cdcp(tmp_path, [[[0, 1], 3], [[source, source], target]])])
    assert len(graph.propositions) == 4
    assert graph.links == (Link(source, target),)


def test_the_cdcp_zip_reads_like_its_folder_and_parser_output_is_passed_over(tmp_path):
    for split in ("train", "test"):
        write_cdcp(tmp_path / "cdcp" / split, None, [[[0, 0], 1]])
        for ending in ("json", "xml", "pipe"):
            write(tmp_path / "cdcp" / split / f"00001.txt.{ending}", "{ parser output")
    archive = shutil.make_archive(str(tmp_path / "cdcp_acl17"), "zip", tmp_path, "cdcp")
    graphs = read_arguments([archive])
    assert graphs == read_arguments([tmp_path / "cdcp"])
    assert [(graph.id, graph.split) for graph in graphs] == [("00001", "test"), ("00001", "train")]


def test_a_bad_cdcp_link_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"00001\.ann\.json: the link \[\[0, 0\], 9\]"):
        read_arguments([write_cdcp(tmp_path, [[[0, 0], 9]])])


def test_cdcp_has_the_published_counts(corpora):
    graphs = read_arguments([corpora / "cdcp"])
    test = [graph for graph in graphs if graph.split == "test"]
    sizes = [len(graph.propositions) for graph in test]
    assert (len(graphs) - len(test), len(test), sum(sizes)) == (581, 150, 973)
    assert sum(size * (size - 1) for size in sizes) == 9484
    assert sum(len(graph.links) for graph in test) == 272


ESSAY = "Cats 🐈\nCats purr.\nSo get one.\nThey shed."
MARKS = """T3\tPremise {}\tThey shed.
T1\tPremise {}\tCats purr.
T2\tClaim {}\tSo get one.
A1\tStance T2 For
#1\tAnnotatorNotes T1\tnot all of them
R1\tsupports Arg1:T1 Arg2:T2\t
R2\tattacks Arg2:T1 Arg1:T3
"""


@pytest.mark.parametrize("saved", [ESSAY, "\ufeff" + ESSAY, ESSAY.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    "counted", [ESSAY, "\ufeff" + ESSAY, ESSAY.replace("\n", "\r\n"), ESSAY.replace("🐈", "xx")]
)
def test_brat_offsets_survive_how_the_text_was_counted_and_saved(tmp_path, saved, counted):
    quotes = ["They shed.", "Cats purr.", "So get one."]
    offsets = [f"{counted.index(quote)} {counted.index(quote) + len(quote)}" for quote in quotes]
    graph = read_brat(tmp_path, saved, "\ufeff" + MARKS.format(*offsets).replace("\n", "\r\n"))
    assert spans(graph) == [(quotes[1], "Premise"), (quotes[2], "Claim"), (quotes[0], "Premise")]
    assert graph.links == (Link(0, 1, "supports"), Link(2, 0, "attacks"))


@pytest.mark.parametrize(
    ("marks", "expected", "warning"),
    [
        ("T1\tClaim 12 17;18 22\tsleep much", ["sleep\nmuch"], ""),
        ("T1\tClaim 0 4;12 17\tCats sleep", ["Cats, I say,sleep"], "words between"),
        ("T1\tClaim 0 4;12 17\tCats sleep\nT2\tAside 6 11\tI say", ["I say", "sleep"], "longest"),
    ],
)
def test_a_brat_span_in_fragments_becomes_one(tmp_path, caplog, marks, expected, warning):
    graph = read_brat(tmp_path, "Cats, I say,sleep\nmuch", marks)
    assert [words for words, _ in spans(graph)] == expected
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize(
    ("marks", "complaint"),
    [
        (
            "T1\tClaim 0 4\tCats\nT2\tClaim 5 9\tbark",
            r"essay\.ann, line 2: T2 quotes 'bark'.*'purr'",
        ),
        ("T1\tClaim 0 9\tCats purr\nT2\tClaim 5 9\tpurr", r"essay\.ann: .*'Cats purr'.* overlaps"),
        ("T1\tClaim 0 4\tCats\nT1\tClaim 5 9\tpurr", "line 2: T1 is defined twice"),
        ("T1\tClaim 0 4\tCats\nR1\tsupports Arg1:T1 Arg2:T7", "T7, which is not a proposition"),
        ("T1\tClaim nought four\tCats", "line 1: .* is not a brat line"),
        ("", "nothing is marked up"),
    ],
)
def test_bad_brat_is_refused_with_its_cause(tmp_path, marks, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_brat(tmp_path, "Cats purr", marks)


def test_a_brat_folder_gives_each_marked_document_once(tmp_path, caplog):
    for name, marks in [("drug-test", "T1\tC 0 4\tCats"), ("dev_07", "T1\tC 0 4\tCats"), ("z", "")]:
        write(tmp_path / f"{name}.txt", "Cats purr")
        write(tmp_path / f"{name}.ann", marks)
    write(tmp_path / "annotation.conf", "[entities]")
    graphs = read_arguments([tmp_path])
    assert [(graph.id, graph.split) for graph in graphs] == [("dev_07", "val"), ("drug-test", None)]
    assert "nothing marked were left out: 1" in caplog.text
    assert read_arguments(sorted(tmp_path.iterdir())) == graphs  # as a shell spells out folder/*


def test_half_a_pair_and_files_of_posts_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"marks up a\.txt"):
        read_arguments([write(tmp_path / "a.ann", "")])
    with pytest.raises(ValueError, match=r"has no b\.ann"):
        read_arguments([write(tmp_path / "b.txt", "Cats purr")])
    with pytest.raises(ValueError, match="holds no marked-up arguments"):
        read_arguments([write(tmp_path / "c.csv", "text\nCats purr")])
    with pytest.raises(ValueError, match=r'line 1: the graph has no "propositions"'):
        read_arguments([write(tmp_path / "d.jsonl", '{"text": "Cats purr"}')])


GRAPH = ArgumentGraph(
    "🐈 purr. Yes. They shed. Yes.",
    [Proposition(0, 7, "fact", 0.5), Proposition(8, 12, "value"), Proposition(13, 23, "fact")],
    [Link(0, 1, "support", 0.75), Link(2, 1, "attack")],
    id="cats",
)


def read_edited(folder, edit):
    entry = GRAPH.to_json()
    edit(entry)
    return read_arguments([write(folder / "train.json", json.dumps({"graphs": [entry]}))])[0]


def test_a_person_can_delete_add_and_reword_propositions_without_counting(tmp_path):
    def edit(entry):
        del entry["propositions"][0], entry["links"][0]
        entry["propositions"][1] = {"id": 2, "text": "shed", "type": "fact"}
        entry["propositions"].append({"id": "new", "text": "Yes.", "type": "policy"})
        entry["links"].append({"source": "new", "target": "2"})

    graph = read_edited(tmp_path, edit)
    assert [(span.start, span.end) for span in graph.propositions] == [(8, 12), (18, 22), (24, 28)]
    assert graph.links == (Link(1, 0, "attack"), Link(2, 1))
    assert (graph.id, graph.split) == ("cats", "train")


def test_mending_a_typo_moves_the_propositions_after_it(tmp_path, caplog):
    def edit(entry):
        entry["text"] = "Oh! " + entry["text"].removesuffix(" Yes.")

    assert spans(read_edited(tmp_path, edit)) == spans(GRAPH)
    assert "moved from their offsets: 3" in caplog.text


def test_a_type_in_another_case_is_not_a_new_class(tmp_path, caplog):
    graph = read_edited(tmp_path, lambda e: e["propositions"][1].update(type="Fact", start=8.0))
    assert spans(graph)[1] == ("Yes.", "fact")
    assert "'Fact' is read as 'fact'" in caplog.text


def test_a_graphs_own_split_wins_over_its_files_name(tmp_path):
    assert read_edited(tmp_path, lambda entry: entry.update(split="Dev")).split == "val"


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda entry: entry["propositions"].pop(0), "names 0, which is not a proposition"),
        (lambda entry: entry["propositions"][1].update(text="No."), "offsets give 'Yes.'"),
        (lambda entry: entry["propositions"][2].update(end=22), "offsets give 'They shed'"),
        (lambda entry: entry["propositions"][1].update(id=0), "two propositions have the id 0"),
        (lambda entry: entry["propositions"][1].update(start="8"), "has to be a whole number"),
        (lambda entry: entry["propositions"][1].update(type=" "), 'blank "type"'),
        (lambda entry: entry["propositions"].append({"text": "Woof"}), "is not in the text"),
        (lambda entry: entry["links"].append([0, 2]), "has to be an object"),
        (lambda entry: entry.update(version=2), "upgrade claimbert"),
        (lambda entry: entry.update(split="spare"), "train, val or test"),
    ],
)
def test_a_bad_correction_is_refused_with_its_place(tmp_path, edit, complaint):
    with pytest.raises(ValueError, match=rf"train\.json, graph 1 \(id cats\): .*{complaint}"):
        read_edited(tmp_path, edit)


def test_the_starter_comments_cover_every_type():
    graphs = read_arguments([str(resources.files("data") / "starter" / "comments.jsonl")])
    assert len({graph.text for graph in graphs}) == len(graphs) >= 40
    assert all(graph.links and 3 <= len(graph.propositions) <= 9 for graph in graphs)
    types = {span.type for graph in graphs for span in graph.propositions}
    assert types == {"value", "policy", "fact", "testimony", "reference"}
