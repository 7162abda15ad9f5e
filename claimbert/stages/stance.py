"""`--stage stance`: learn whether a post supports, denies, queries or comments on a claim.

It is the classifier of `claim.py`, reading each post after its conversation's root and its parent.
"""

from claimbert.models.stance import in_context, stance_windows
from claimbert.stages import claim
from claimbert.training.dataset import paths_of, read_data, source_of, split_data
from claimbert.training.loop import fit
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
    splits = split_data(settings, records, lambda post: f"{post.fields['root']} {post.text}")
    examples, held_out = (
        claim.as_examples(rows, stance_windows(start.preprocessor, rows), labels) for rows in splits
    )
    output.begin(claim.hash_of(labels, examples, held_out))
    model = claim.with_head(start.encoder(), labels, start, settings)
    task = claim.Classification(model, labels, examples, held_out, settings)

    figures = fit(task, settings, output, world).best
    corpora = sorted(filter(None, {record.corpus for record in records}))
    claim.save(task, figures, settings, start, output, corpora=corpora)
    data = [*paths_of(settings), *reading_flags(settings)]
    suggest("threads", "--model", output.folder, *data, "--out", "threads.html")
