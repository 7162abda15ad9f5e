"""Read and write a vocabulary and its settings, in the files that transformers uses."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizer import vocabulary
from tokenizer.vocabulary import CONTROLS, PLACEHOLDERS, REMEDY, VocabularyError, check_pieces

# Our name for each setting, then its name in tokenizer_config.json and in tokenizer.json.
_SETTINGS = (
    ("lowercase", "do_lower_case", "lowercase"),
    ("strip_accents", "strip_accents", "strip_accents"),
    ("split_chinese", "tokenize_chinese_chars", "handle_chinese_chars"),
)
SPARE_ROWS = 128  # some models round their embedding table up, past the vocabulary's end

log = logging.getLogger(__name__)


def read_pieces(path: Path) -> list[str]:
    # Not splitlines(), which also breaks at characters that are pieces in some vocabularies.
    pieces = _read_text(path).replace("\r\n", "\n").removesuffix("\n").split("\n")
    check_pieces(pieces, path)
    return pieces


def read_folder(folder: Path) -> tuple[list[str], dict[str, Any]]:
    """The pieces in a model folder, and the tokenizer's keyword arguments."""
    config_path, path = folder / "tokenizer_config.json", folder / "vocab.txt"
    config = read_json(config_path)
    normalizer: dict[str, Any] = {}
    extra: dict[int, str] = {}
    if path.exists():
        pieces = read_pieces(path)
        if "piece_count" not in config:  # transformers lists the tokens that it adds elsewhere
            extra = _added_elsewhere(folder)
    elif (path := folder / "tokenizer.json").exists():
        pieces, normalizer, extra = _read_tokenizer_json(path)
    else:
        cause = "has no vocab.txt or tokenizer.json"
        raise VocabularyError(f"{folder} {cause}; name a BERT model's folder")

    _append_added_tokens(pieces, extra | _added_tokens(config, config_path), folder)
    _check_length(pieces, config, path)
    settings: dict[str, Any] = {"placeholders": read_placeholders(folder)}
    for name, config_key, normalizer_key in _SETTINGS:
        value = config.get(config_key, normalizer.get(normalizer_key))
        if isinstance(value, bool):
            settings[name] = value
        elif value is not None:
            source = config_path if config_key in config else path
            raise VocabularyError(f"{source}: {config_key} is {value!r}; set it to true or false")
    if "lowercase" not in settings:
        settings["lowercase"] = vocabulary.is_lowercase(pieces)
    return pieces, settings


def read_placeholders(folder: Path) -> list[str] | None:
    """Those that a model was saved with. Other people's folders name none."""
    path = folder / "tokenizer_config.json"
    placeholders = read_json(path).get("placeholders")
    if placeholders is not None:
        vocabulary.check_placeholders(placeholders, path)
    return placeholders


def write_folder(
    folder: Path, pieces: Sequence[str], settings: dict[str, Any], max_length: int | None
) -> None:
    """Write vocab.txt and tokenizer_config.json."""
    config = {
        "tokenizer_class": "BertTokenizer",
        **{config_key: settings[name] for name, config_key, _ in _SETTINGS},
        **({"model_max_length": max_length} if max_length else {}),
        "piece_count": len(pieces),  # ours alone: it shows when vocab.txt has been cut off
        "placeholders": settings["placeholders"],
        "added_tokens_decoder": {
            row: {"content": piece, "special": True, "normalized": False}
            for row, piece in enumerate(pieces)
            if piece in CONTROLS or piece in settings["placeholders"]
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_bytes("".join(f"{piece}\n" for piece in pieces).encode())
    (folder / "tokenizer_config.json").write_bytes(f"{json.dumps(config, indent=2)}\n".encode())


def _read_tokenizer_json(path: Path) -> tuple[list[str], dict[str, Any], dict[int, str]]:
    """The pieces, the normaliser's settings, and the added tokens by row."""
    content = read_json(path)
    try:
        model = content["model"]
        kind = model.get("type", "WordPiece")  # early files leave the type out
        if kind == "WordPiece":
            by_row = {row: piece for piece, row in model["vocab"].items()}
            pieces = [by_row[row] for row in range(len(model["vocab"]))]
        extra = {int(token["id"]): str(token["content"]) for token in content["added_tokens"]}
        normalizer = dict(content["normalizer"] or {})
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError):
        raise VocabularyError(f"{path} is corrupt: its pieces can't be listed; {REMEDY}") from None
    if kind != "WordPiece":
        remedy = "use a BERT model, which has WordPiece"
        raise VocabularyError(f"{path} holds a {kind} tokenizer; {remedy}")
    check_pieces(pieces, path)
    return pieces, normalizer, extra


def _added_tokens(config: dict[str, Any], path: Path) -> dict[int, str]:
    try:
        tokens = config.get("added_tokens_decoder", {})
        return {int(row): str(token["content"]) for row, token in tokens.items()}
    except (KeyError, TypeError, AttributeError, ValueError):
        cause = "added_tokens_decoder is damaged"
        raise VocabularyError(f"{path} is corrupt: {cause}; {REMEDY}") from None


def _added_elsewhere(folder: Path) -> dict[int, str]:
    if (folder / "tokenizer.json").exists():
        return _read_tokenizer_json(folder / "tokenizer.json")[2]
    added = read_json(folder / "added_tokens.json")
    return {row: token for token, row in added.items() if isinstance(row, int)}


def _append_added_tokens(pieces: list[str], tokens: dict[int, str], folder: Path) -> None:
    """Give their rows to the tokens that transformers keeps outside the vocabulary proper."""
    while len(pieces) in tokens:
        pieces.append(tokens[len(pieces)])
    if foreign := [token for token in tokens.values() if token not in CONTROLS + PLACEHOLDERS]:
        message = "%s has %d added tokens, such as %r; they are split like any other text"
        log.warning(message, folder, len(foreign), foreign[0])


def _check_length(pieces: list[str], config: dict[str, Any], path: Path) -> None:
    """A list cut off at any line is still a list, so compare it with the size stated elsewhere."""
    expected, slack = config.get("piece_count"), 0
    if expected is None:
        expected, slack = read_json(path.with_name("config.json")).get("vocab_size"), SPARE_ROWS
    elif path.suffix == ".txt" and not path.read_bytes().endswith(b"\n"):
        pieces = pieces[:-1]  # we end every line, so this one is not whole
    if isinstance(expected, int) and len(pieces) < expected - slack:
        cause = f"it has {len(pieces):,} pieces of {expected:,}"
        raise VocabularyError(f"{path} is cut off: {cause}; {REMEDY}")


def read_json(path: Path) -> dict[str, Any]:
    """The object in a JSON file; an empty one if there is no such file."""
    if not path.exists():
        return {}
    text = _read_text(path)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise VocabularyError(f"{path} is cut off or corrupt ({error}); {REMEDY}") from None
    if not isinstance(content, dict):
        raise VocabularyError(f"{path} is corrupt: it holds no JSON object; {REMEDY}")
    return content


def _read_text(path: Path) -> str:
    raw = path.read_bytes()
    try:
        return raw.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        cause = "not UTF-8, so the file is cut off or corrupt"
        raise VocabularyError(f"{path}, line {line}: {cause}; {REMEDY}") from None
