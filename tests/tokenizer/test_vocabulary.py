import json
import random

import pytest

from tokenizer import WordPieceTokenizer


def write_vocab(folder, pieces, newline="\n", encoding="utf-8"):
    (folder / "vocab.txt").write_bytes(newline.join([*pieces, ""]).encode(encoding))
    return folder / "vocab.txt"


def test_saving_keeps_pieces_and_settings(pieces, tmp_path):
    odd_pieces = [*pieces, "\u2028", "\x85"]  # line breaks to str.splitlines
    saved = WordPieceTokenizer(odd_pieces, False, strip_accents=True, split_chinese=False)
    saved.save_pretrained(tmp_path / "new")
    loaded = WordPieceTokenizer.from_pretrained(str(tmp_path / "new"))
    assert (loaded.pieces, loaded.settings, loaded.added) == (saved.pieces, saved.settings, {})
    assert loaded.encode("cafÉ café").tokens[1:-1] == ["[UNK]", "cafe"]


def test_casing_is_inferred_without_a_config(pieces, tmp_path):
    write_vocab(tmp_path, pieces)
    assert WordPieceTokenizer.from_pretrained(tmp_path).lowercase
    path = write_vocab(tmp_path, [*pieces, "Paris"])
    assert not WordPieceTokenizer.from_pretrained(tmp_path).lowercase
    assert not WordPieceTokenizer.from_file(path).lowercase


def test_a_file_saved_on_windows_loads(pieces, small, tmp_path):
    path = write_vocab(tmp_path, pieces, "\r\n", "utf-8-sig")
    assert WordPieceTokenizer.from_file(path).pieces == small.pieces


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.txt", b"", r"vocab.txt lacks \[PAD\]"),
        ("vocab.txt", b"<html>Not found</html>", "isn't a BERT vocabulary"),
        ("vocab.txt", b"[PAD]\n[UNK]\n\xe6\x9d", "line 3: not UTF-8"),
        ("vocab.txt", b"[PAD]\n\0\0\0", "line 2: .* zero byte"),
        ("vocab.txt", b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n", "cut off: .* pieces of 103"),
        ("tokenizer_config.json", b'{"do_lower', "tokenizer_config.json is cut off or corrupt"),
        ("tokenizer_config.json", b"[" * 100_000, "cut off or corrupt"),
        ("tokenizer_config.json", b"[]", "no JSON object"),
        ("tokenizer_config.json", b'{"do_lower_case": "false"}', "set it to true or false"),
        ("tokenizer_config.json", b'{"added_tokens_decoder": [1]}', "added_tokens_decoder"),
    ],
    ids=range(10),
)
def test_a_damaged_file_is_named(small, tmp_path, name, content, message):
    small.save_pretrained(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        WordPieceTokenizer.from_pretrained(tmp_path)


def test_a_cut_inside_the_last_piece_is_noticed(small, tmp_path):
    WordPieceTokenizer([*small.pieces, "vaccine"]).save_pretrained(tmp_path)
    path = tmp_path / "vocab.txt"
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(ValueError, match="cut off"):
        WordPieceTokenizer.from_pretrained(tmp_path)


def test_the_models_config_shows_that_a_vocabulary_is_cut_off(pieces, tmp_path):
    write_vocab(tmp_path, pieces)
    (tmp_path / "config.json").write_text(json.dumps({"vocab_size": len(pieces) + 7}))
    assert WordPieceTokenizer.from_pretrained(tmp_path).ids["ok"] == pieces.index("ok")
    (tmp_path / "config.json").write_text(json.dumps({"vocab_size": 30522}))
    with pytest.raises(ValueError, match="of 30,522"):
        WordPieceTokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"type": "BPE", "vocab": {}}, "holds a BPE tokenizer"),
        ({"type": "WordPiece", "vocab": {"[PAD]": 0, "[UNK]": 7}}, "is corrupt"),
        ({"type": "WordPiece", "vocab": None}, "is corrupt"),
    ],
)
def test_an_unusable_tokenizer_json_is_refused(tmp_path, model, message):
    content = {"model": model, "added_tokens": [], "normalizer": None}
    (tmp_path / "tokenizer.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=message):
        WordPieceTokenizer.from_pretrained(tmp_path)


def test_a_folder_without_a_vocabulary_is_refused(tmp_path):
    with pytest.raises(ValueError, match="has no vocab"):
        WordPieceTokenizer.from_pretrained(tmp_path)


def test_added_tokens_keep_their_rows_and_get_a_warning(pieces, tmp_path, caplog):
    write_vocab(tmp_path, pieces)
    config = {"added_tokens_decoder": {len(pieces): {"content": "<drug>"}}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert WordPieceTokenizer.from_pretrained(tmp_path).ids["<drug>"] == len(pieces)
    assert "split like any other text" in caplog.text


def test_a_repeated_piece_takes_its_last_row(pieces, caplog):
    assert WordPieceTokenizer([*pieces, "ok"]).ids["ok"] == len(pieces)
    assert "repeats pieces" in caplog.text


@pytest.mark.parametrize("name", ["vocab.txt", "tokenizer_config.json"])
def test_random_damage_loads_or_gives_a_message(small, tmp_path, name):
    small.save_pretrained(tmp_path)
    whole, generator, refused = (tmp_path / name).read_bytes(), random.Random(0), 0
    for _ in range(300):
        at = generator.randrange(len(whole))
        damage = generator.randbytes(generator.randrange(3))
        (tmp_path / name).write_bytes(whole[:at] + damage + whole[at + generator.randrange(9) :])
        try:
            assert WordPieceTokenizer.from_pretrained(tmp_path).encode("ok").ids
        except ValueError as error:
            assert str(tmp_path) in str(error)
            refused += 1
    assert refused > 100
