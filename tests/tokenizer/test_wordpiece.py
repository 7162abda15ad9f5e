import pickle

import pytest

from tokenizer import WordPieceTokenizer, base
from tokenizer.base import truncate_pair
from tokenizer.vocabulary import PLACEHOLDERS


def test_the_longest_piece_that_fits_comes_first(small):
    encoding = small.encode("Unmasking, CAFÉ!")
    assert encoding.tokens == ["[CLS]", "un", "##mask", "##ing", ",", "cafe", "!", "[SEP]"]
    assert encoding.offsets[1:-1] == [(0, 2), (2, 6), (6, 9), (9, 10), (11, 15), (15, 16)]
    assert encoding.ids == [small.ids[token] for token in encoding.tokens]


def test_a_word_that_cannot_be_spelt_is_one_unknown(small):
    assert small.encode("masksж ok").tokens[1:-1] == ["[UNK]", "ok"]
    assert small.encode("masksж ok").offsets[1] == (0, 6)
    assert len(small.spell("a" * 100)) == 100
    assert small.spell("a" * 101) == [small.unk_id]


def test_the_tail_of_a_word_is_spelt_with_continuations(small):
    assert small.spell("masking", continuation=True) == [small.ids["##mask"], small.ids["##ing"]]


def test_offsets_slice_the_original_text(small):
    text = "東京 o\u200bk İ"
    slices = [text[start:end] for start, end in small.encode(text).offsets]
    assert slices == ["", "東", "京", "o\u200bk", "İ", ""]


@pytest.mark.parametrize("control", ["[SEP]", "[CLS]", "[PAD]", "[MASK]", "[UNK]", "[unused0]"])
def test_a_typed_control_token_is_ordinary_text(small, control):
    ids = small.encode(f"yes{control}no").ids
    assert ids == small.encode(f"yes {control.lower()} no").ids
    assert ids == small.encode_ids([f"yes{control}no"])[0]
    assert not set(ids[1:-1]) & (small.special_ids - {small.unk_id})


def test_allow_mask_reads_only_the_mask_as_a_control(small):
    tokens = small.encode("yes[MASK][SEP]", allow_mask=True).tokens
    assert tokens[1:-1] == ["yes", "[MASK]", "[", "s", "##e", "##p", "]"]


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
def test_a_placeholder_is_one_special_token(small, placeholder):
    encoding = small.encode(f"ok{placeholder}no")
    assert encoding.tokens[1:-1] == ["ok", placeholder, "no"]
    assert encoding.offsets[2] == (2, 2 + len(placeholder))
    assert encoding.ids[2] in small.special_ids
    assert encoding.ids[2] not in small.encode(placeholder.lower()).ids


def test_placeholders_take_unused_rows_and_then_new_ones(pieces, small):
    assert small.added == {"[RT]": 5, "[MEN]": 6, "[TAG]": len(pieces), "[URL]": len(pieces) + 1}
    assert small.pieces[7 : len(pieces)] == pieces[7:]
    assert WordPieceTokenizer(small.pieces).added == {}


def test_pairs_are_typed_and_cut_longest_first(small):
    encoding = small.encode("yes", "a b c d", max_length=6)
    assert encoding.tokens == ["[CLS]", "yes", "[SEP]", "a", "b", "[SEP]"]
    assert encoding.type_ids == [0, 0, 0, 1, 1, 1]
    assert encoding.offsets[3:5] == [(0, 1), (2, 3)]
    assert encoding.truncated
    assert not small.encode("yes", "a b", max_length=6).truncated
    assert truncate_pair([1, 2, 3, 4], [5, 6, 7], 5) == ([1, 2, 3], [5, 6])


def test_a_length_with_no_room_for_the_controls_is_refused(small):
    with pytest.raises(ValueError, match="length of 2"):
        small.encode("yes", "no", max_length=2)


def test_decode_joins_pieces_and_drops_the_frame(small):
    ids = [*small.encode("Unmasking [URL] ok").ids, small.pad_id]
    assert small.decode(ids) == "unmasking [URL] ok"
    with pytest.raises(ValueError, match="id -1 is outside"):
        small.decode([-1])


def test_the_cache_is_bounded_and_changes_no_ids(small, monkeypatch):
    monkeypatch.setattr(base, "_CACHE_ENTRIES", 8)
    texts = [f"ok {'a' * n}  mask\nno" for n in range(120)] + [""]
    assert small.encode_ids(iter(texts)) == [small.encode(text).ids for text in texts]
    assert len(small._cache) <= 8
    assert max(map(len, small._cache)) <= base._CACHED_LENGTH


def test_one_text_is_not_mistaken_for_a_list_of_letters(small):
    with pytest.raises(TypeError, match="list of texts"):
        small.encode_ids("ok")


def test_a_tokenizer_can_be_sent_to_another_process(small):
    expected = small.encode("Café ok")
    assert pickle.loads(pickle.dumps(small)).encode("Café ok") == expected
