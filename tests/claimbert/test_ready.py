"""The models that ship in the package."""

import json
import shutil

import numpy as np
import pytest
import torch

from benchmarks import labelled, rumours, stories
from benchmarks.ready import RECIPES, base_of
from bert.hub import find_checkpoint
from claimbert import ArgumentMiner, ClaimComparer, ClaimDetector, make_digest, ready
from claimbert.analyst.digest.models import Choice, Models, Options
from claimbert.analyst.digest.ranking import ranked
from claimbert.analyst.digest.records import Side, posts_of
from claimbert.models.rumour_model import RumourModel
from claimbert.models.text import plain
from data import read_records
from data.corpora import CORPORA
from data.starter import FOLDER
from tests import toy

# Each model's corpus, its figure there, and a floor a little below what docs/ready.md gives.
FLOORS = {
    "ready": ("checkthat", "macro_f1", 0.78),
    "ready-open": ("checkthat", "macro_f1", 0.64),
    "ready-tiny": ("checkthat", "macro_f1", 0.72),
    "ready-graph": ("cdcp", "link_f1", 0.31),
    "ready-stance": ("rumoureval", "macro_f1", 0.43),
}


@pytest.fixture(autouse=True)
def elsewhere(small_folder, e5_folder, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", FLOORS)
def test_each_stays_above_its_floor_and_needs_its_adapter_for_that(cli, corpora, monkeypatch, name):
    corpus, figure, floor = FLOORS[name]
    command = ["evaluate", "--model", name, "--data", corpora / corpus, "--json"]
    assert json.loads(cli(*command).out)[figure] > floor

    def heads_alone(weights, folder, real=ready.merged):
        return real(weights, folder) | {k: v for k, v in weights.items() if ".encoder." in k}

    monkeypatch.setattr(ready, "merged", heads_alone)
    assert json.loads(cli(*command).out)[figure] < floor


@pytest.mark.parametrize(
    "models, english, floor",
    [
        (("ready-pair", "ready-vectors"), True, 0.74),
        (("ready-multi-pair", "ready-multi-vectors"), False, 0.47),
    ],
)
def test_each_comparer_stays_above_its_floor(corpora, multi_folder, models, english, floor):
    """On the model-written test pairs, where each of the three labels has a third."""
    rows = [row for row in labelled.pairs("test", english=english) if row["source"] == "written"]
    comparer = ClaimComparer.load(*models, precision="fp32")
    found = comparer.compare([(row["text"], row["text_pair"]) for row in rows])
    right = [each.label == row["label"] for each, row in zip(found, rows, strict=True)]
    assert np.mean(right) > floor


def test_the_rumour_model_stays_above_its_floors(corpora):
    """`ready-vectors` and `ready` fall short of each, and had no notion of a denial."""
    rows, labels = stories.collection("Covid"), stories.stories_in("Covid")
    found = rumours.rumours_in(rows)
    result = rumours.result_of(ranked(found))
    assert stories.b_cubed_f1(rumours.result_of(found).groups, labels) > 0.70
    assert np.mean([each.held for each in stories.rumours_found(result.entries, labels)]) > 0.65
    shown = {post.id for each in found for post in posts_of(each.on_side(Side.DENIES))} & {*labels}
    correcting = {row["id"] for row in rows if row["stance"] == "corrects"}
    assert len(shown & correcting) > max(0.7 * len(shown), 0.35 * len(correcting))


MISSED = pytest.mark.xfail(strict=True, reason="the model gives it a check-worthiness of only 0.26")


@pytest.mark.parametrize(
    "chain_message",
    [
        "For every retweet we will give $1 to the families of the flood victims",
        pytest.param(
            "Forward this to ten friends or your account will be deleted on Friday", marks=MISSED
        ),
    ],
)
def test_the_rumour_model_knows_kinds_of_claim_that_ready_misses(chain_message):
    texts = [chain_message, "Please retweet and donate if you can, the families need our help"]
    ours = RumourModel("ready-rumours").score(texts).chance_of("check_worthy")
    theirs = [each.probabilities["check_worthy"] for each in ClaimDetector.load().predict(texts)]
    assert ours[0] > 0.5 > max(ours[1], *theirs)


def test_the_student_is_small_and_close_to_its_teacher():
    texts = [plain(record.text) for record in read_records([FOLDER / "town.jsonl"])]
    models = Models(Choice(), Options())
    assert (models.skim(texts).vectors * models.read(texts).vectors).sum(1).mean() > 0.65
    assert (ready.FOLDER / "ready-rumours/student.safetensors").stat().st_size < 8e6


def test_ready_finds_claims_and_ranks_the_check_worthy_first():
    texts = [record.text for record in read_records([FOLDER / "examples.txt"])]
    found = ClaimDetector.load().predict(texts)
    assert [n for n, each in enumerate(found) if each.label == "claim"] == [0, 2, 4, 6, 8]
    serious, trivial = ClaimDetector.load().predict(
        ["Knife crime has tripled in the city since 2020.", "I had 2 coffees this morning."]
    )
    assert serious.probabilities["check_worthy"] > 0.5 > trivial.probabilities["check_worthy"]


def test_ready_graph_links_a_reason_to_its_policy():
    [graph] = ArgumentMiner.load().mine(["Late fees should be banned, because they are unfair."])
    assert [each.type for each in graph.propositions] == ["policy", "value"]
    assert [(link.source, link.target) for link in graph.links] == [(1, 0)]


@pytest.mark.parametrize(
    "command, stage", [("predict", "claim"), ("mine", "graph"), ("threads", "stance")]
)
def test_a_command_falls_back_on_its_ready_model_and_says_so(cli, tmp_path, command, stage):
    (tmp_path / "posts.csv").write_text("id,parent_id,text\n1,,Rents doubled.\n2,1,Is that true?\n")
    said = cli(command, "posts.csv")
    assert f"so using {ready.NAMES[stage]}," in said.err and "Rents doubled." in said.out
    (tmp_path / "runs" / stage / "checkpoint").mkdir(parents=True)
    (tmp_path / "runs" / stage / "config.json").write_text("{}")
    said = cli(command, "posts.csv", status=2).err
    assert f"runs/{stage} has not finished" in said and said.count(f"using runs/{stage}") == 1


def test_a_users_own_model_of_that_name_comes_first(claim_model):
    shutil.copytree(claim_model, "ready")
    assert "check_worthy" not in ClaimDetector.load("ready").predict(["rent"])[0].probabilities


def test_training_goes_on_from_ready_into_a_whole_folder(posts_file, tmp_path):
    model = toy.train("claim", "ready", posts_file, tmp_path / "m", "--max-steps", 1, "--lr", 1e-9)
    [before], [after] = (
        ClaimDetector.load(name, precision="fp32").predict(["Rents doubled."])
        for name in ("ready", model)
    )
    odds = [
        torch.tensor([p["no_claim"], p["check_worthy"]]).log().diff()
        for p in (before.probabilities, after.probabilities)
    ]
    temperature = toy.about(model)["training"]["validation"]["temperature"]
    assert float(odds[1]) * temperature == pytest.approx(float(odds[0]), abs=1e-3)
    assert toy.about(model)["base"] is None


@pytest.mark.parametrize("name", ready.ALL)
def test_each_card_credits_its_corpora_and_each_base_is_pinned(name):
    card, info = (ready.FOLDER / name / "README.md").read_text(), toy.about(ready.FOLDER / name)
    assert {*RECIPES.get(name, ("", []))[1]} <= {
        *info["corpora"],
        *info["training"]["settings"]["data"],
    }
    for corpus in CORPORA.keys() & {*info["corpora"], *info["training"]["settings"]["data"]}:
        assert CORPORA[corpus].credit in card and CORPORA[corpus].terms in card
    assert name not in RECIPES or info["base"] == base_of(name)
    assert (
        find_checkpoint(info["base"]["name"], revision=info["base"]["revision"]).name
        == info["base"]["revision"]
    )


@pytest.mark.parametrize(
    "name", ["ready-open", "ready-pair", "ready-vectors", "ready-rumours", "ready-multi-rumours"]
)
def test_the_open_models_name_no_corpus_that_is_for_research_only(name):
    corpora = toy.about(ready.FOLDER / name)["corpora"]
    assert set(corpora) <= {"claimbuster", "claimify"}
    assert "from openly licensed sources" in (ready.FOLDER / name / "README.md").read_text()


def test_together_they_are_small():
    assert sum(path.stat().st_size for path in ready.FOLDER.glob("ready*/*")) < 37e6


def test_ready_multi_finds_claims_and_their_checks_across_languages(multi_folder):
    texts = [
        "El gobierno ocultó 300 muertes en el hospital de Valdemora.",
        "Buenos días a todos, ¡feliz lunes!",
        "Hükümet geçen yıl emekli maaşlarını yüzde 20 düşürdü.",
        "大家早上好，祝你们今天愉快！",
    ]
    found = ClaimDetector.load("ready-multi").predict(texts)
    assert [each.label for each in found] == ["claim", "no_claim"] * 2
    checks = ["Bees see ultraviolet light.", "The government hid 300 deaths at Valdemora hospital."]
    posts, checked = ([{"text": text} for text in each] for each in (texts[:2], checks))
    [entry] = make_digest(posts, checked=checked)["claims"]
    assert (entry["text"], entry["checked"]["text"]) == (texts[0], checks[1])


def test_a_rumours_wordings_and_denial_meet_across_languages(multi_folder):
    texts = [
        "El gobierno ocultó 300 muertes en el hospital de Valdemora.",
        "Die Regierung hat 300 Todesfälle im Krankenhaus von Valdemora vertuscht.",
        "Le gouvernement a caché 300 décès à l'hôpital de Valdemora.",
        "Es falso que el gobierno ocultara muertes en el hospital de Valdemora.",
    ]
    [entry] = make_digest([{"text": text} for text in texts])["claims"]
    [denial] = entry["related"]
    assert (entry["count"], denial["relation"], denial["text"]) == (3, "conflict", texts[3])
