"""`--stage claim`: fine-tune a classifier that says whether a text makes a claim.

This file turns rows into examples, and `classification.py` learns from them. A row's target is its
label's class, the grades that its label allows (`data/mixing.py`), or a teacher's probabilities.
"""

import logging
from typing import Any

from claimbert.models.loader import TrainedModel
from claimbert.models.new_vocabulary import Resize, rows_by_piece
from claimbert.stages.classification import Classification, fit_and_save, with_head
from claimbert.training import dataset, distillation, old_runs
from claimbert.training.examples import Example, allowing, merged
from claimbert.training.launch import TrainingRun
from claimbert.training.next_command import reading_flags, suggest
from data import Record
from data.corpora import DEFINITION, meaning_of_claim
from data.errors import InputError
from data.labels import TWO_CLASSES
from data.mixing import Scale, labelled_on_one_scale

log = logging.getLogger(__name__)


def train(run: TrainingRun, resize: Resize = rows_by_piece) -> None:
    settings, start, output, world = run
    records, before = read_claims(run), start.saved.info
    teacher = None
    if settings.teacher:
        teacher = old_runs.retired_teacher(settings) or TrainedModel(settings.teacher, "claim")
        scale, uses_topics = Scale(teacher.info.labels), teacher.info.uses_topics
        splits = distillation.split_texts(records, uses_topics, settings)
    else:
        grades = before.labels if before and before.graded else None
        may_grade = settings.recipe == "default" and old_runs.may_grade(settings, records)
        records, scale = labelled_on_one_scale(records, grades, settings.binary, may_grade)
        splits = dataset.split_rows(records, settings, source=scale.source)
        uses_topics = len({row.topic for row in splits[0] if row.topic}) > 1  # one says nothing
    if uses_topics:
        require_topics(*splits[0], *splits[1])

    def examples_of(rows: list[Record]) -> list[Example]:
        allowed = (scale.classes(scale.source(row), str(row.label)) for row in rows)
        targets = (allowing(classes, scale.labels) for classes in allowed)
        windows = dataset.windows_of(rows, start.preprocessor, uses_topics)
        return list(map(Example, windows, targets, map(scale.source, rows)))

    examples, held_out = map(examples_of, splits)
    keys = [(dataset.text_key(row), uses_topics and row.topic) for row in splits[0]]
    examples = merged(examples, keys)
    if teacher:
        inputs = (ascii(each.windows) for each in examples + held_out)
        output.begin(dataset.data_hash([ascii(teacher.checksums), *inputs]))
        examples, held_out = distillation.taught([examples, held_out], splits, teacher, world)
    else:
        output.begin(dataset.examples_hash(settings, scale.labels, examples, held_out))

    model = with_head(start.encoder(resize), scale.labels, run)
    if teacher and start.saved.folder and not settings.vocab:
        # Words that the posts lack would keep their vectors while the others moved away.
        model.bert.embeddings.requires_grad_(False)
    task = Classification(model, scale.labels, examples, held_out, settings)
    info = describe(splits[0], scale, run)
    info |= distillation.inherited(teacher, info["corpora"]) if teacher else {}
    fit_and_save(task, run, uses_topics=uses_topics, **info)

    if settings.data and not teacher and any(row.split == "test" for row in records):
        more = ["--only-topic", unseen] if (unseen := settings.hold_out_topic) else []
        data = [*settings.data, *reading_flags(settings), *more]
        suggest("evaluate", "--model", settings.out, "--data", *data)
    else:
        topic = ["--topic", str(splits[0][0].topic)] if uses_topics else []
        suggest("predict", "--model", settings.out, *topic, "--text", "Rents doubled in a year.")


def read_claims(run: TrainingRun) -> list[Record]:
    records, held_out = list(dataset.read_data(run.settings)), run.settings.hold_out_topic
    topics = sorted({record.topic for record in records if record.topic})
    if held_out and held_out not in topics:
        raise InputError(f"no row has the topic {held_out!r}; the topics are {topics}")
    records = [record for record in records if not held_out or record.topic != held_out]
    run.output.note_splits(record.split for record in records)
    return records


def require_topics(*rows: Record) -> None:
    log.info("each input is the pair (topic, text)")
    if blank := next((row for row in rows if not row.topic), None):
        raise InputError(
            f"{blank.where}: the topic is blank, and the model reads one beside each text; fill it "
            "in or, if there is no --teacher, train without topics with --topic-column none"
        )


def describe(train: list[Record], scale: Scale, run: TrainingRun) -> dict[str, Any]:
    meanings = sorted(filter(None, {meaning_of_claim(record.corpus) for record in train}))
    is_starter = dataset.is_starter_only(run.settings, run.start.saved.info)
    unstated = DEFINITION if is_starter else "as its training data has it"
    return {
        "claim_meaning": run.settings.meaning or "; or ".join(meanings) or unstated,
        "graded": scale.is_graded,
        "thresholds": {"claim": 0.5} if scale.is_graded or scale.labels == [*TWO_CLASSES] else {},
        "corpora": sorted(filter(None, {record.corpus for record in train})),
    }
