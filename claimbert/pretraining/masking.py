"""Hide some tokens for the model to guess. It is done afresh each time an example is seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tokenizer import WordPieceTokenizer

SHARE = 0.15


class Masked(NamedTuple):
    ids: list[int]  # what the model sees
    positions: list[int]  # where it must guess
    targets: list[int]  # what was there


class Masker:
    def __init__(self, tokenizer: WordPieceTokenizer, whole_words: bool = False) -> None:
        self._tokenizer, self._whole_words = tokenizer, whole_words
        self._ordinary = [i for i in range(len(tokenizer)) if i not in tokenizer.special_ids]

    def __call__(self, ids: Sequence[int], random: np.random.Generator) -> Masked:
        """Choose 15% of the tokens, and at least one. Special tokens are never chosen.

        Of those, 80% become [MASK], 10% a random piece, and 10% stay. [MASK] never occurs after
        pre-training, so the model must learn to doubt the tokens that it can see as well.
        """
        units = self._units(ids)
        wanted = max(1, round(SHARE * sum(map(len, units))))
        order = [units[index] for index in random.permutation(len(units))]
        positions: list[int] = []
        for unit in order:
            if len(positions) + len(unit) <= wanted:
                positions += unit
        positions = sorted(positions or (order[0] if order else []))

        shown = list(ids)
        for position, draw in zip(positions, random.random(len(positions)), strict=True):
            if draw < 0.8:
                shown[position] = self._tokenizer.mask_id
            elif draw < 0.9:
                shown[position] = self._ordinary[random.integers(len(self._ordinary))]
        return Masked(shown, positions, [ids[position] for position in positions])

    def _units(self, ids: Sequence[int]) -> list[list[int]]:
        """The positions that may be chosen, in the groups that are chosen together."""
        units: list[list[int]] = []
        for position, token in enumerate(ids):
            if token in self._tokenizer.special_ids:
                continue
            continues = self._whole_words and self._tokenizer.pieces[token].startswith("##")
            if continues and units and units[-1][-1] == position - 1:
                units[-1].append(position)
            else:
                units.append([position])
        return units
