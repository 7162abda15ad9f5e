"""`--stage mlm`: pre-train by guessing masked words."""

from claimbert.pretraining.corpus import open_corpus
from claimbert.pretraining.examples import Passages
from claimbert.pretraining.task import pretrain
from claimbert.training.next_command import suggest_stage
from claimbert.training.run import Run
from tokenizer.sentences import split_at_punctuation


def train(run: Run) -> None:
    corpus = open_corpus(run, split_at_punctuation if run.settings.cut_at_commas else None)
    pretrain(run, *(Passages(corpus, run.maker, held_out) for held_out in (False, True)))
    suggest_stage(run.settings, "nsp", "--init", run.folder)
