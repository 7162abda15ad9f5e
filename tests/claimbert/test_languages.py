"""Choosing a model by the language of the posts. The texts are invented."""

import json
import logging
import shutil
from pathlib import Path

import pytest

import claimbert
from claimbert import ready
from claimbert.analyst.digest.models import Choice, Models
from claimbert.analyst.digest.sentences import words_of
from claimbert.analyst.store.models import stored_choice
from claimbert.analyst.store.opening import opened
from claimbert.models.languages import (
    choose_for_records,
    choose_model,
    english_vocabulary,
    foreign_share,
)
from data import Record, read_records, starter
from tests import stand_ins, toy
from tokenizer import split_sentences
from tokenizer.language import is_english

SPANISH, ENGLISH = "El gobierno subió los impuestos otra vez.", "The council doubled the tolls."


@pytest.fixture(autouse=True)
def vocabulary(e5_folder):
    english_vocabulary.cache_clear()
    yield english_vocabulary()
    english_vocabulary.cache_clear()


@pytest.mark.parametrize(
    "text",
    [
        *(SPANISH, "Buenos días", "LA VACUNA CAUSA LA MUERTE", "Le vaccin est dangereux"),
        *("Die Mieten haben sich verdoppelt.", "Het is een leugen", "O preço do pão subiu"),
        *("Il ponte è crollato ieri", "Selamat pagi semuanya", "Aşı kanser yapıyor"),
        *("Buenos días a todos", "Das ist eine Lüge", "La vacuna es peligrosa"),
        *("Добро утро", "صباح الخير", "टीका खतरनाक है", "疫苗很危险", "วัคซีนอันตราย"),
    ],
)
def test_one_sentence_shows_another_language(text, vocabulary):
    assert not is_english(text, vocabulary)


@pytest.mark.parametrize(
    "text",
    [
        *(ENGLISH, "", "12:30", "lol smh fr fr", "hydroxychloroquine cures coronavirus"),
        *("Zelenskyy meets Erdoğan in Kyiv", "Jair Bolsonaro de Souza resigns", "jalapeño"),
        "RT @josé_luis: #yosoy #terremoto #quedateencasa 😷 https://t.co/qué pic.x.com/azxqu",
    ],
)
def test_names_tags_and_slang_are_english(text, vocabulary):
    assert is_english(text, vocabulary)


def test_the_starter_set_is_english(vocabulary):
    texts = (starter.FOLDER / "examples.txt").read_text("utf-8").splitlines()
    for path in starter.FOLDER.glob("*.jsonl"):
        for row in map(json.loads, path.read_text("utf-8").splitlines()):
            texts += [row.get(key, "") for key in ("text", "text_pair", "claim")]
    assert [text for text in texts if not is_english(text, vocabulary)] == []


def test_a_named_model_downloads_no_vocabulary(e5_folder, claim_model, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("a request")
    )
    assert foreign_share([SPANISH, ENGLISH], str(e5_folder)) == 0.5  # by its own vocabulary
    for named in (claim_model, "ready-multi", tmp_path / "missing"):
        assert foreign_share([SPANISH, ENGLISH], str(named)) == 0


def test_public_corpora_fall_on_their_side(corpora):
    for name, low, high in [
        ("lesa/Twitter.csv", 0, 0.02),
        ("events/2013_queensland_floods.csv", 0, 0.02),
        ("events/small/2013_brazil_nightclub_fire.csv", 0.5, 0.7),
        ("checkthat-multi/CT22_dutch_1B_claim_dev.tsv", 0.9, 1),
    ]:
        assert low <= foreign_share([each.text for each in read_records(corpora / name)]) <= high


@pytest.mark.parametrize(
    ("named", "share", "chosen", "said"),
    [
        (None, 0.02, None, ""),
        (None, 0.08, None, "the only language that ready reads"),
        (None, 1 / 6, None, "the only language that ready reads"),
        (None, 0.5, "ready-multi", "so using ready-multi, which downloads 480 MB"),
        ("ready-tiny", 0.5, "ready-tiny", "the only language that ready-tiny reads"),
        ("ready-multi", 0.5, "ready-multi", ""),
    ],
)
def test_the_choice_is_explained(caplog, named, share, chosen, said):
    caplog.set_level(logging.INFO, "claimbert")
    assert choose_model(named, share) == chosen
    assert said in caplog.text and len(caplog.records) == bool(said)


def test_a_language_that_begins_after_the_choice_is_warned_of(caplog):
    records = [Record(text, {}, "posts", 1) for text in [ENGLISH] * 50 + [SPANISH] * 50]
    model, again = choose_for_records(None, iter(records), look_ahead=20)
    assert model is None and not caplog.text
    assert list(again) == records and "about 50% of the text is not in English" in caplog.text


def test_an_english_model_warns_once_in_python(claim_model, caplog):
    detector = claimbert.ClaimDetector.load(claim_model)
    detector.predict([SPANISH])
    detector.predict([SPANISH])
    assert caplog.text.count("not in English") == 1


@pytest.fixture
def loaded(claim_model, tmp_path, monkeypatch):
    """The names of the ready models that get used. Toy models stand in for them."""
    monkeypatch.chdir(tmp_path)
    for name in ("ready", "ready-multi"):
        shutil.copytree(claim_model, name)
    names, find = set(), ready.find
    monkeypatch.setattr(ready, "find", lambda name: names.add(str(name)) or find(name))

    def read(models, texts):
        names.add(models.choice.rumour_model)
        return stand_ins.read(models, texts)

    stand_ins.use(monkeypatch)
    monkeypatch.setattr(Models, "read", read)
    monkeypatch.setattr(Choice, "fingerprint", lambda choice: str(choice))
    for name, text in (("es", SPANISH), ("en", ENGLISH)):
        toy.write_jsonl(tmp_path / f"{name}.jsonl", [{"text": text, "label": "claim"}])
    return names


def test_commands_follow_the_language(cli, loaded, claim_model):
    def models_of(*command):
        loaded.clear()
        cli(*command)
        return {name for name in loaded if name.startswith("ready")}

    english, multi = {"ready-rumours"}, {"ready-multi-rumours"}
    assert models_of("predict", "--text", SPANISH) == {"ready-multi"}
    assert models_of("predict", "en.jsonl") == {"ready"}
    assert "ready-multi" in models_of("evaluate", "--data", "es.jsonl")
    assert models_of("digest", "es.jsonl") == multi
    assert models_of("digest", "es.jsonl", "--model", "ready") == {"ready", *english}
    assert models_of("digest", "es.jsonl", "--model", claim_model) == multi
    assert models_of("digest", "en.jsonl", "--checked", "en.jsonl") == english
    assert models_of("match", "es.jsonl", "--checked", "en.jsonl") == multi
    assert models_of("match", "en.jsonl", "--checked", "es.jsonl") == multi
    assert models_of("match", "en.jsonl", "--checked", "en.jsonl") == english
    assert models_of("match", "en.jsonl", "--checked", "es.jsonl", "--model", "ready") == english
    loaded.clear()
    assert claimbert.make_digest([{"text": SPANISH}])["posts"] == 1 and loaded == multi


def test_a_database_keeps_the_models_of_its_first_posts(cli, loaded):
    for first, then, family in (("es", "en", "ready-multi"), ("en", "es", "ready")):
        cli("digest", f"{first}.jsonl", "--db", f"{first}.db")
        said = cli("digest", f"{then}.jsonl", "--db", f"{first}.db").err
        assert ("not in English" in said) == (then == "es")
        with opened(Path(f"{first}.db")) as database:
            assert stored_choice(database) == Choice(f"{family}-rumours")


@pytest.mark.parametrize(
    "sentences",
    [
        ["物价涨了。", "真的吗?", "是的！"],
        ["दाम बढ़े।", " क्या सच है?"],
        ["هل ارتفع السعر؟", " نعم."],
        ["قیمت بڑھ گئی۔", " ہاں۔"],
    ],
)
def test_sentences_end_in_other_scripts(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == [*map(str.strip, sentences)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It isn't 1,000.5 m² covidー19", "it isn't 1,000.5 m² covidー 19"),
        ("हिन्दी में टीका", "हिन्दी में टीका"),
        ("جاء مُحَمَّد", "جاء مُحَمَّد"),
        ("疫苗危险ok 好", "疫苗 苗危 危险 ok 好"),
        ("วัคซีน", "วัค คซี ซีน"),
    ],
)
def test_words_in_other_scripts(text, words):
    assert words_of(text) == words.split()
