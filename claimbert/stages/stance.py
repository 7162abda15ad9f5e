"""`--stage stance`: learn whether a post supports, denies, queries or comments on a claim.

It is a classifier that reads each post after its conversation's root and its parent.
"""

from claimbert.models.stance import in_context, stance_windows
from claimbert.stages.classification import Classification, fit_and_save, with_head
from claimbert.training.dataset import (
    examples_hash,
    key_of,
    paths_of,
    read_data,
    source_of,
    split_rows,
)
from claimbert.training.examples import as_examples
from claimbert.training.next_command import reading_flags, suggest
from claimbert.training.output import Output
from claimbert.training.settings import Settings
from claimbert.training.start import StartingModel
from claimbert.training.world import World
from data.errors import InputError
from data.labels import labelled


def train(settings: Settings, start: StartingModel, output: Output, world: World) -> None:
    # Unlabelled posts are dropped only after they have served as parents and roots.
    posts = in_context(read_data(settings))
    if not any(post.fields["root"] for post in posts):
        raise InputError(
            f"{source_of(settings)} has no replies; name the columns that tie posts together with "
            "--id-column and --parent-column, or classify single posts with --stage claim"
        )
    records, labels = labelled(posts)
    output.note_splits(record.split for record in records)
    splits = split_rows(
        records, settings, lambda r: key_of(f"{r.fields['root']} {r.text}", settings)
    )
    examples, held_out = (
        as_examples(rows, stance_windows(start.preprocessor, rows), labels) for rows in splits
    )
    output.begin(examples_hash(settings, labels, examples, held_out))
    model = with_head(start.encoder(), labels, start, settings)
    task = Classification(model, labels, examples, held_out, settings)
    corpora = sorted(filter(None, {record.corpus for record in records}))
    fit_and_save(task, settings, start, output, world, corpora=corpora)
    data = [*paths_of(settings), *reading_flags(settings)]
    suggest("threads", "--model", output.folder, *data, "--out", "threads.html")
