"""Our ids and offsets against those of the tokenizers and transformers libraries."""

import itertools
import random
import sys
import unicodedata

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tests.conftest import pretrained
from tokenizer import WordPieceTokenizer, normalize_tweet
from tokenizer.vocabulary import PLACEHOLDERS

POSTS = [
    "Unmasking the CAFÉ's naïve claim: 3.5% (approx.) isn't $40!",
    "ΟΔΟΣ İstanbul ẞ ǅ 東京タワー 한국어 नमस्ते e\u0301 a≠b",
    "tab\there\r\nnul\0l so\xadft \ufffd vertical\x0btab nel\x85nel \u2028 " + "a" * 101,
    "",
]


def reference_for(ours):
    """The reference's own steps over the same vocabulary, with no tokens matched as typed."""
    reference = Tokenizer(models.WordPiece(ours.ids, unk_token="[UNK]"))
    reference.normalizer = normalizers.BertNormalizer(lowercase=ours.lowercase)
    reference.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    reference.post_processor = processors.BertProcessing(
        ("[SEP]", ours.sep_id), ("[CLS]", ours.cls_id)
    )
    return reference


@pytest.fixture(scope="module", params=["uncased", "cased"])
def both(request):
    ours = WordPieceTokenizer.from_pretrained(pretrained(f"google-bert/bert-base-{request.param}"))
    assert ours.lowercase == (request.param == "uncased")
    return ours, reference_for(ours)


@pytest.fixture(scope="module")
def settled_characters():
    """Those whose class is as it was in Unicode 3.2, and so in whatever version either side has."""
    return [
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if (category := unicodedata.ucd_3_2_0.category(character)) not in ("Cn", "Cs", "Co")
        and category == unicodedata.category(character)
    ]


def assert_same(ours, reference, texts):
    expected = reference.encode_batch(texts)
    for text, ids, theirs in zip(texts, ours.encode_ids(texts), expected, strict=True):
        encoding = ours.encode(text)
        assert ids == encoding.ids == theirs.ids, ascii(text)
        assert encoding.offsets == theirs.offsets, ascii(text)


def test_ids_and_offsets_on_awkward_posts(both):
    assert_same(*both, POSTS)


def test_every_settled_character_splits_alike(both, settled_characters):
    ours, reference = both
    text = "a".join(settled_characters)
    words = reference.pre_tokenizer.pre_tokenize_str(reference.normalizer.normalize_str(text))
    assert ours.splitter.split(text) == [word for word, _ in words]


def test_ids_on_generated_unicode(both, settled_characters):
    ours, reference = both
    generator = random.Random(0)
    pools = [settled_characters[:128], settled_characters[:2500], settled_characters, " ", "aeiou"]
    texts = [
        "".join(generator.choice(generator.choice(pools)) for _ in range(30)) for _ in range(2000)
    ]
    expected = [encoding.ids for encoding in reference.encode_batch_fast(texts)]
    assert ours.encode_ids(texts) == expected
    assert [ours.encode(text).ids for text in texts] == expected


def test_pairs_are_truncated_alike(small):
    reference = reference_for(small)
    for first, second, limit in itertools.product(range(14), range(14), range(5, 13)):
        reference.enable_truncation(limit)
        theirs = reference.encode("a " * first, "b " * second)
        ours = small.encode("a " * first, "b " * second, limit)
        assert (ours.ids, ours.type_ids) == (theirs.ids, theirs.type_ids), (first, second, limit)


def test_folders_pass_both_ways_between_us_and_transformers(both, tmp_path):
    from transformers import AutoTokenizer

    ours, _ = both
    texts = [
        *POSTS,
        normalize_tweet("RT @amy: Masks work😷 #covid https://t.co/x"),
        "a[URL]b [url]",
    ]
    ours.save_pretrained(tmp_path / "ours")
    theirs = AutoTokenizer.from_pretrained(tmp_path / "ours")
    assert theirs(texts)["input_ids"] == ours.encode_ids(texts)
    assert len(theirs) == len(ours)

    theirs.save_pretrained(tmp_path / "theirs")
    (tmp_path / "theirs" / "vocab.txt").unlink(missing_ok=True)
    again = WordPieceTokenizer.from_pretrained(tmp_path / "theirs")
    assert (again.pieces, again.settings) == (ours.pieces, ours.settings)


@pytest.mark.parametrize("part", range(8))  # so that the workers can share it
def test_ids_on_every_line_of_the_corpora(corpora, both, part):
    ours, reference = both
    reference.add_special_tokens(list(PLACEHOLDERS))
    paths = [p for p in corpora.rglob("*") if p.suffix in (".txt", ".tsv", ".csv", ".jsonl")]
    assert paths
    for path in sorted(paths)[part::8]:
        lines = path.read_text(encoding="utf-8").split("\n")
        expected = reference.encode_batch_fast(lines)
        for line, ids, theirs in zip(lines, ours.encode_ids(lines), expected, strict=True):
            assert ids == theirs.ids, f"{path}: {line!a}"
