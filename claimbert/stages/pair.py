"""`--stage pair`: learn how two texts relate, such as whether they make the same claim.

    a cross-encoder   [CLS] text [SEP] text_pair [SEP]  ->  a class
    a bi-encoder      text -> a vector, text_pair -> a vector  ->  their cosine      (--vectors)

The first is the better judge, as its tokens attend across both texts. The second reads each text
only once, so it can search many.
"""

from torch import nn

from claimbert.models.embedder import BiEncoder
from claimbert.models.text import pair_inputs, text_pair
from claimbert.stages.classification import Classification, fit_and_save, with_head
from claimbert.training.dataset import examples_hash, paths_of, read_data, split_rows
from claimbert.training.examples import Example, as_examples
from claimbert.training.launch import TrainingRun
from claimbert.training.next_command import reading_flags, suggest
from data import Record
from data.labels import pair_labelled


def train(run: TrainingRun) -> None:
    settings, start, output, _ = run
    records, labels = pair_labelled(read_data(settings), close := settings.vectors)
    output.note_splits(record.split for record in records)

    def examples_of(rows: list[Record]) -> list[Example]:
        pairs = [(row.text, text_pair(row)) for row in rows]
        return as_examples(rows, pair_inputs(start.preprocessor, pairs, bool(close)), labels)

    examples, held_out = map(examples_of, split_rows(records, settings, beside=text_pair))
    output.begin(examples_hash(settings, labels, examples, held_out))
    bert = start.encoder()
    if not close:
        # A BERT that was made to give vectors has an untrained pooler. Training it can saturate its
        # tanh before attention has learnt to compare, so it only passes the [CLS] vector on.
        nn.init.eye_(bert.pooler.requires_grad_(False).dense.weight)
        nn.init.zeros_(bert.pooler.dense.bias)
    model = BiEncoder(bert) if close else with_head(bert, labels, run)
    fit_and_save(Classification(model, labels, examples, held_out, settings), run)
    suggest("predict", "--model", output.folder, *paths_of(settings), *reading_flags(settings))
