"""Put a new vocabulary on a trained model without throwing away what the model knows.

Row i of the embedding table is the meaning of piece i. Under a new vocabulary, piece i is some
other piece, so the rows have to follow their pieces. The masked-word head is tied to the same
table, and its bias moves in the same way.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from tokenizer import WordPieceTokenizer
from tokenizer.base import Tokenizer

# Google's BERT has never seen the placeholders, so each starts from the mean of these words.
# One that isn't listed starts from its own name.
RELATED_WORDS = {
    "[URL]": "link website web",
    "[RT]": "quote share repeat",
    "[TAG]": "tag topic #",
    "[MEN]": "user someone @",
}
Resize = Callable[[Tensor, Tokenizer, Tokenizer], Tensor]


def rows_with_placeholders(table: Tensor, old: Tokenizer, new: Tokenizer) -> Tensor:
    """`rows_by_piece` for an unchanged vocabulary. It writes into `table`, which may be 400 MB."""
    if (missing := len(new) - len(table)) > 0:
        table = torch.cat([table, table[:missing]])
    for piece, row in old.added.items():
        table[row] = table[_spell(piece, old)].mean(0)
    return table[: len(new)]


def rows_by_piece(table: Tensor, old: Tokenizer, new: Tokenizer) -> Tensor:
    """Each new row is the mean of the old pieces that spell it, so a shared piece keeps its own."""
    sources = [_spell(piece, old) or [old.unk_id] for piece in new.pieces]
    rows = table[[ids[0] for ids in sources]]
    for index, ids in enumerate(sources):
        if len(ids) > 1:
            rows[index] = table[ids].mean(0)
    return rows


def _spell(piece: str, old: Tokenizer) -> list[int]:
    if piece in old.added:
        words = RELATED_WORDS.get(piece, piece.strip("[]").lower())
        return old.encode(words).ids[1:-1]
    if piece in old.ids:
        return [old.ids[piece]]
    if not (piece.startswith("##") and isinstance(old, WordPieceTokenizer)):
        return old.encode(piece).ids[1:-1]
    return old.spell(piece[2:].lower() if old.lowercase else piece[2:], continuation=True)
