"""The network of Srivastava, Bhatnagar and Goel (2022), which `--recipe paper` trains.

Phase I types each proposition alone. Phase II lets a comment's propositions attend to each other,
and links j to i where i's conclusion vector points the same way as j's premise vector. The paper
takes the spans as given, so on raw text each sentence stands for a proposition.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bert import BertConfig
from bert.heads import BertForSequenceClassification
from bert.model import EncoderLayer, initialise
from bert.packed import Tokens, pack, to_device
from claimbert.arguments.comments import Comment, Reading, batch_pairs
from claimbert.models.text import Preprocessor, chunks

LAYERS_AVERAGED = 4
WIDTH = 100
DROPOUT = 0.4
AT_ONCE = 512  # propositions that attend to each other, as the cost is their number squared


def positional_encodings(vectors: Tensor) -> Tensor:
    """For (N, H) vectors, each position's sines and cosines (Vaswani et al. 2017)."""
    count, width = vectors.shape
    frequencies = 10_000 ** (-torch.arange(0, width, 2, device=vectors.device) / width)
    angles = torch.arange(count, device=vectors.device)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]


class Linker(nn.Module):
    def __init__(self, config: BertConfig, knows_order: bool) -> None:
        super().__init__()
        self.knows_order = knows_order
        self.context = EncoderLayer(config.with_dropout(DROPOUT))
        self.conclusion = nn.Linear(config.hidden_size, WIDTH, bias=False)
        self.premise = nn.Linear(config.hidden_size, WIDTH, bias=False)
        initialise(self, config)

    def forward(self, comments: Sequence[Tensor]) -> Tensor:
        """For each comment's (N, H) vectors, each candidate pair's cosine: 1 stands for a link."""
        if self.knows_order:
            comments = [vectors + positional_encodings(vectors) for vectors in comments]
        blocks = [block for vectors in comments for block in vectors.split(AT_ONCE)]
        is_real = pad_sequence([b.new_ones(len(b)).bool() for b in blocks], batch_first=True)
        hidden = self.context(pad_sequence(blocks, batch_first=True), is_real)[0][is_real]
        conclusions = nn.functional.normalize(self.conclusion(hidden).float())
        premises = nn.functional.normalize(self.premise(hidden).float())
        sources, targets = to_device(batch_pairs([*map(len, comments)]), hidden.device).unbind(1)
        return (premises.index_select(0, sources) * conclusions.index_select(0, targets)).sum(1)


class PaperNetwork(nn.Module):
    def __init__(
        self, typer: BertForSequenceClassification, preprocessor: Preprocessor, knows_order: bool
    ) -> None:
        super().__init__()
        self.bert, self.classifier, self.preprocessor = typer.bert, typer.classifier, preprocessor
        self.linker = Linker(typer.bert.config, knows_order)

    def describe(self, comment: Comment) -> tuple[Tensor, Tensor]:
        """Each proposition's type logits, and the weighted mean of its last [CLS] vectors."""
        device, logits, vectors = self.classifier.weight.device, [], []
        for some in chunks(proposition_inputs(comment, self.preprocessor), 16):
            out = self.bert(pack(some, device), output_hidden_states=True)
            last = out.hidden_states[1:][-LAYERS_AVERAGED:]
            layers = torch.stack([hidden[:, 0] for hidden in last], dim=2)
            weights = torch.arange(1, layers.size(2) + 1, device=device)  # later layers count more
            vectors.append((layers * weights / weights.sum()).sum(2))
            logits.append(self.classifier(out.pooler_output))
        return torch.cat(logits).float(), torch.cat(vectors).float()

    def read(self, comments: Sequence[Comment]) -> Reading:
        split = self.preprocessor.sentences
        comments = [each.as_sentences(split) if each.spans is None else each for each in comments]
        types, links = [torch.empty(0, self.classifier.out_features)], [torch.empty(0)]
        for comment in (comment for comment in comments if comment.spans):
            logits, vectors = self.describe(comment)
            types.append(logits.softmax(1).cpu())
            links.append(self.linker([vectors]).clamp(0, 1).cpu())
        return Reading(comments, torch.cat(types).numpy(), torch.cat(links).numpy()[:, None])


def proposition_inputs(comment: Comment, preprocessor: Preprocessor) -> list[Tokens]:
    ranges = comment.token_ranges()
    return [preprocessor.join(comment.ids[each.start : each.stop]) for each in ranges]
