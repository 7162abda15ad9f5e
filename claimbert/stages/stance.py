"""`--stage stance`: learn whether a post supports, denies, queries or comments on a claim."""

import functools

from claimbert.models.stance import in_context, stance_windows
from claimbert.training.classifying import train_classifier
from claimbert.training.next_command import reading_flags, suggest
from claimbert.training.run import Run
from claimbert.training.splitting import read_data, split_data
from data.errors import InputError
from data.labels import labelled


def train(run: Run) -> None:
    # Unlabelled posts are dropped only after they have served as parents and roots.
    posts = in_context(read_data(run))
    if not any(post.fields["root"] for post in posts):
        raise InputError(
            f"{', '.join(run.paths)} has no replies; name the columns that tie posts together "
            "with --id-column and --parent-column"
        )
    records, labels = labelled(posts)
    splits = split_data(run, records, lambda post: f"{post.fields['root']} {post.text}")
    train_classifier(run, labels, splits, functools.partial(stance_windows, run.maker))
    data = [*run.paths, *reading_flags(run.settings)]
    suggest("threads", "--model", run.folder, *data, "--out", "threads.html")
