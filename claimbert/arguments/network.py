"""Our graph network. It reads a comment whole, once, and finds spans, types and links together.

Where Srivastava et al. encode each proposition alone, here every token sees the whole comment, and
so the "because" or "therefore" that ties one proposition to the next.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from bert import BertConfig, BertModel
from bert.packed import batches_by_length, pack, to_device
from claimbert.arguments.comments import Comment, Reading, batch_pairs
from claimbert.models.text import Preprocessor, window_starts

PAIR_WIDTH = 256
FARTHEST = 10  # distances beyond this share one embedding
_PAIRS_AT_ONCE = 32768
_MOST_STATES = 900 * 12 * 768  # those of 900 tokens in bert-base, whose activations take 1 to 2 GB


class GraphHead(nn.Module):
    def __init__(self, config: BertConfig, types: int, link_types: int) -> None:
        super().__init__()
        width = config.hidden_size
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        self.tags = nn.Linear(width, 3)
        self.types = nn.Linear(width, types)
        # A proposition is described by the mean of its tokens, its first token and its likely type.
        self.source = nn.Linear(2 * width + types, PAIR_WIDTH)
        self.target = nn.Linear(2 * width + types, PAIR_WIDTH)
        self.distance = nn.Embedding(2 * FARTHEST + 1, PAIR_WIDTH)
        self.pair = nn.Linear(3 * PAIR_WIDTH + types * types, PAIR_WIDTH)
        self.links = nn.Linear(PAIR_WIDTH, 1 + link_types)  # class 0 is "no link"

    def forward(self, means: Tensor, firsts: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for each proposition's type, and for each pair's link."""
        means, firsts = self.dropout(means), self.dropout(firsts)
        type_logits = self.types(means)
        types = type_logits.detach().float().softmax(1)
        described = torch.cat([means, firsts, types], dim=1)
        sources, targets = (nn.functional.gelu(f(described)) for f in (self.source, self.target))

        link_logits = []
        for some in pairs.split(_PAIRS_AT_ONCE):
            i, j = some.unbind(1)
            source, target = sources.index_select(0, i), targets.index_select(0, j)
            both_types = (types[i, :, None] * types[j, None, :]).flatten(1)
            joint = self.pair(torch.cat([source, target, source * target, both_types], dim=1))
            joint = joint + self.distance((j - i).clamp(-FARTHEST, FARTHEST) + FARTHEST)
            link_logits.append(self.links(self.dropout(nn.functional.gelu(joint))))
        return type_logits, torch.cat(link_logits)


class GraphNetwork(nn.Module):
    def __init__(
        self, bert: BertModel, preprocessor: Preprocessor, types: int, link_types: int
    ) -> None:
        super().__init__()
        self.bert, self.preprocessor = bert, preprocessor
        self.graph = GraphHead(bert.config, types, link_types)

    def forward(self, comments: Sequence[Comment]) -> tuple[Tensor, Tensor, Tensor]:
        """Logits for each token's tag, and for the types and links of the given spans."""
        tokens = self._token_vectors(comments)
        return self.graph.tags(self.graph.dropout(tokens)), *self._relate(comments, tokens)

    def read(self, comments: Sequence[Comment]) -> Reading:
        """Type and link each comment's propositions, first finding them if they aren't given."""
        tokens = self._token_vectors(comments)
        tags = iter(self.graph.tags(tokens).argmax(1).tolist())
        tagged = [(comment, list(itertools.islice(tags, len(comment.ids)))) for comment in comments]
        comments = [c.with_tags(own) if c.spans is None else c for c, own in tagged]
        types, links = (x.float().softmax(1).cpu().numpy() for x in self._relate(comments, tokens))
        return Reading(comments, types, links[:, 1:])

    def _token_vectors(self, comments: Sequence[Comment]) -> Tensor:
        """A vector for each token of each comment. A long comment is read in overlapping windows,
        and each token takes its vector from the window in which it is most central."""
        room, device = self.preprocessor.rules.max_length - 2, self.graph.tags.weight.device
        windows, kept = [], []
        for comment in comments:
            starts = window_starts(len(comment.ids), room)
            seams = [(a + room + b) // 2 for a, b in itertools.pairwise(starts)]
            bounds = itertools.pairwise([0, *seams, len(comment.ids)])
            for start, (low, high) in zip(starts, bounds, strict=True):
                windows.append(self.preprocessor.join(comment.ids[start : start + room]))
                kept.append(slice(1 + low - start, 1 + high - start))  # 1 is for [CLS]

        lengths = [len(window.ids) for window in windows]
        vectors: dict[int, Tensor] = {}
        states = sum(lengths) * self.bert.config.num_hidden_layers * self.bert.config.hidden_size
        # Gradient checkpointing: keep no activations, and compute them again in backward.
        redo = self.training and states > _MOST_STATES and device.type == "cpu"
        for batch in batches_by_length(lengths, device):
            packed = pack([windows[index] for index in batch], device)
            out = checkpoint(self.bert, packed, use_reentrant=False) if redo else self.bert(packed)
            vectors.update(zip(batch, out.last_hidden_state, strict=True))  # each (L, H)
        return torch.cat([vectors[index][part] for index, part in enumerate(kept)]).float()

    def _relate(self, comments: Sequence[Comment], tokens: Tensor) -> tuple[Tensor, Tensor]:
        offsets = itertools.accumulate((len(comment.ids) for comment in comments), initial=0)
        ranges = [
            range(offset + each.start, offset + each.stop)
            for comment, offset in zip(comments, offsets, strict=False)
            for each in comment.token_ranges()
        ]
        members = [(owner, token) for owner, each in enumerate(ranges) for token in each]
        owners, places = _columns(members, tokens.device)
        starts, sizes = _columns([(each.start, len(each)) for each in ranges], tokens.device)
        sums = tokens.new_zeros(len(ranges), tokens.size(1))
        sums = sums.index_add(0, owners, tokens.index_select(0, places))
        pairs = to_device(batch_pairs([len(c.spans or ()) for c in comments]), tokens.device)
        return self.graph(sums / sizes[:, None], tokens.index_select(0, starts), pairs)


def _columns(pairs: Sequence[tuple[int, int]], device: torch.device) -> tuple[Tensor, ...]:
    return to_device(np.array(pairs, np.int64).reshape(-1, 2), device).unbind(1)
