"""Put a new vocabulary on a trained model without throwing away what the model knows.

Row i of the embedding table is the meaning of piece i. Under a new vocabulary, piece i is some
other piece, so the rows have to follow their pieces. The masked-word head is tied to the same
table, and its bias moves in the same way.
"""

from collections.abc import Callable

from torch import Tensor

from tokenizer import WordPieceTokenizer

# Google's BERT has never seen the placeholders, so each starts from the mean of these words.
RELATED_WORDS = {
    "[URL]": "link website web",
    "[RT]": "quote share repeat",
    "[TAG]": "tag topic #",
    "[MEN]": "user someone @",
}


Resize = Callable[[Tensor, WordPieceTokenizer, WordPieceTokenizer], Tensor]


def rows_by_piece(table: Tensor, old: WordPieceTokenizer, new: WordPieceTokenizer) -> Tensor:
    """Each new row is the mean of the old pieces that spell it, so a shared piece keeps its own."""
    sources = [_spell(piece, old) or [old.unk_id] for piece in new.pieces]
    rows = table[[ids[0] for ids in sources]]
    for index, ids in enumerate(sources):
        if len(ids) > 1:
            rows[index] = table[ids].mean(0)
    return rows


def _spell(piece: str, old: WordPieceTokenizer) -> list[int]:
    if piece in old.added:
        return old.encode(RELATED_WORDS[piece]).ids[1:-1]
    if piece in old.ids:
        return [old.ids[piece]]
    if not piece.startswith("##"):
        return old.encode(piece).ids[1:-1]
    return old.spell(piece[2:].lower() if old.lowercase else piece[2:], continuation=True)
