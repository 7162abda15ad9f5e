"""The Unigram tokenizer against its definition, and against the tokenizers library."""

import json
import random
import sys
import unicodedata

import pytest
import tokenizers
import transformers

from tests.conftest import multilingual_tokenizer
from tokenizer import load_tokenizer
from tokenizer.unigram import UnigramTokenizer
from tokenizer.vocabulary import PLACEHOLDERS, VocabularyError

HARD = [
    *("", "  ", "Buenos días, SEÑOR İz! ẞ ǅ ﬁn ½ ™ Ⅻ", "a\tb\r\nc\0d\x1ce\x85f\u2028g\xa0h ▁i▁▁j"),
    *("مُحَمَّد ﷺ ﻻ می\u200cخواهم", "क्\u200dष क़ क़ हिन्दी।", "ｶﾞｷﾞ 你好，世界。한국어 \u1112\u1161\u11ab"),
    *(
        "e\u0301 e\u0301\u0323\u0302 \u0301 ²\u0301 ™\ufe0f",
        "วัคซีนน้ำ",
        "𒀀𒀁x𒀂 👩🏽\u200d🔬 🇫🇷 \ufffd",
    ),
    *("x" * 300, "a[URL]b [RT][MEN] : [TAG]", "[MASK] [url]", "a\r\nb"),
]


@pytest.fixture(scope="module")
def ours():
    return load_tokenizer(multilingual_tokenizer())


@pytest.fixture(scope="module")
def reference():
    theirs = tokenizers.Tokenizer.from_file(str(multilingual_tokenizer() / "tokenizer.json"))
    theirs.add_special_tokens(list(PLACEHOLDERS))
    theirs.no_padding()
    theirs.no_truncation()
    return theirs


def assert_same(ours, reference, texts):
    expected = reference.encode_batch(texts)
    for text, ids, theirs in zip(texts, ours.encode_ids(texts), expected, strict=True):
        assert ids == ours.encode(text).ids == theirs.ids, ascii(text)


def test_ids_on_hard_strings_and_on_random_characters(ours, reference):
    old = [c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.ucd_3_2_0.name(c, "")]
    draw = random.Random(0)
    noise = [
        "".join(draw.choices([*draw.sample(old[:14000], 4), " ", "e"], k=9)) for _ in old[:2000]
    ]
    assert_same(ours, reference, HARD + noise)


def test_ids_on_a_sample_of_the_corpora(ours, reference, corpora):
    for path in [*corpora.glob("checkthat-multi/*1B*dev.tsv"), *corpora.glob("normalised*/dev*")]:
        assert_same(ours, reference, path.read_text("utf-8").split("\n")[:50])


@pytest.mark.parametrize("length", [None, 4, 9, 12])
def test_pairs_and_their_truncation(ours, reference, length):
    pair = "Die Mieten haben sich verdoppelt, sagt sie.", "Los alquileres se duplicaron."
    reference.enable_truncation(length or 99)
    theirs, found = reference.encode(*pair), ours.encode(*pair, length)
    reference.no_truncation()
    assert (found.ids, found.type_ids, found.offsets) == (
        theirs.ids,
        theirs.type_ids,
        theirs.offsets,
    )


def test_offsets_point_into_the_original_text(ours):
    text = "  Ｈｏｌａ\u200b ﬁn [URL] cafe\u0301 𒀀𒀁"
    found = ours.encode(text)
    assert found.tokens[1:-1] == ["▁Hola", "▁fin", "[URL]", "▁café", "▁", "<unk>"]
    spelt = [text[start:end] for start, end in found.offsets[1:-1]]
    assert spelt == ["Ｈｏｌａ", "ﬁn", "[URL]", "cafe\u0301", "𒀀", "𒀀𒀁"]
    assert ours.decode(found.ids) == "Hola fin [URL] café <unk>"


def test_a_typed_control_token_is_ordinary_text(ours):
    assert ours.special_ids.isdisjoint(ours.encode("<s> a</s> <mask> <pad> [MASK]").ids[1:-1])
    assert ours.encode("a [MASK]", allow_mask=True).ids[2] == ours.mask_id


def test_viterbi_finds_the_best_of_all_spellings(ours):
    def spellings(word):
        starts = [word[:end] for end in range(1, len(word) + 1) if word[:end] in ours.ids]
        for start in starts:
            yield from ([ours.ids[start], *rest] for rest in spellings(word[len(start) :]))
        yield from [[]] * (not word)

    for word in ("▁desmentido", "▁halved", "▁ваксината"):
        best = max(spellings(word), key=lambda ids: sum(ours._scores[row] for row in ids))
        assert [row for row, _ in ours.spell(word)] == best


def test_a_saved_tokenizer_loads_here_and_in_transformers(small_unigram, tmp_path):
    (first := load_tokenizer(small_unigram)).save_pretrained(tmp_path)
    again, theirs = load_tokenizer(tmp_path), transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert [*first.added] == [*PLACEHOLDERS] and not again.added and again.pieces == first.pieces
    pair = "[MEN] rent ｒose [URL]", "tax"
    assert theirs(*pair)["input_ids"] == again.encode(*pair).ids == first.encode(*pair).ids


@pytest.mark.parametrize(
    "damage",
    [{"normalizer": {"type": "Lowercase"}}, {"normalizer": None}, {"model": {"vocab": [["a", 0]]}}],
)
def test_another_kind_of_unigram_is_refused(small_unigram, tmp_path, damage):
    stored = json.loads((small_unigram / "tokenizer.json").read_bytes()) | damage
    with pytest.raises(VocabularyError, match=r"tokenizer\.json is corrupt, or is not a tokenizer"):
        UnigramTokenizer.from_json(stored, tmp_path / "tokenizer.json")
