"""`--stage stance`: learn whether a post supports, denies, queries or comments on a claim.

It is a classifier that reads each post after its conversation's root and its parent.
"""

from claimbert.models.stance import in_context, stance_windows
from claimbert.stages.classification import Classification, fit_and_save, with_head
from claimbert.training import dataset
from claimbert.training.examples import as_examples
from claimbert.training.launch import TrainingRun
from claimbert.training.next_command import reading_flags, suggest
from data.errors import InputError
from data.labels import labelled


def train(run: TrainingRun) -> None:
    settings, start, output, _ = run
    # Unlabelled posts are dropped only after they have served as parents and roots.
    posts = in_context(dataset.read_data(settings))
    if not any(post.fields["root"] for post in posts):
        source = dataset.source_of(settings)
        raise InputError(
            f"{source} has no replies; name the columns that tie posts together with "
            "--id-column and --parent-column, or classify single posts with --stage claim"
        )
    records, labels = labelled(posts)
    output.note_splits(record.split for record in records)
    splits = dataset.split_rows(
        records, settings, lambda r: dataset.key_of(f"{r.fields['root']} {r.text}", settings)
    )
    examples = as_examples(splits[0], stance_windows(start.preprocessor, splits[0]), labels)
    held_out = as_examples(splits[1], stance_windows(start.preprocessor, splits[1]), labels)
    output.begin(dataset.examples_hash(settings, labels, examples, held_out))
    model = with_head(start.encoder(), labels, run)
    task = Classification(model, labels, examples, held_out, settings)
    fit_and_save(task, run, corpora=sorted(filter(None, {record.corpus for record in records})))
    data = [*dataset.paths_of(settings), *reading_flags(settings)]
    suggest("threads", "--model", output.folder, *data, "--out", "threads.html")
