"""`--stage nsp`: pre-train by telling whether one sentence follows another."""

from claimbert.pretraining.corpus import open_corpus
from claimbert.pretraining.examples import Pairs
from claimbert.pretraining.task import pretrain
from claimbert.training.next_command import suggest_stage
from claimbert.training.run import Run
from data.errors import InputError
from tokenizer import split_sentences
from tokenizer.sentences import split_at_punctuation


def train(run: Run) -> None:
    settings = run.settings
    corpus = open_corpus(run, split_at_punctuation if settings.cut_at_commas else split_sentences)
    replies = settings.recipe != "paper"
    pairs, held_out = (Pairs(corpus, run.maker, each, replies) for each in (False, True))
    if not len(pairs.lengths):
        raise InputError(
            f"{', '.join(run.paths)} has no sentence pairs to learn from, or too few: they come "
            "from texts of several sentences, and from replies (with id and parent columns). "
            "Add such texts, or skip this stage and go on to --stage claim"
        )
    pretrain(run, pairs, held_out)
    suggest_stage(run.settings, "claim", "--init", run.folder)
