"""`--stage claim`: learn whether a text, or a text on a topic, makes a claim."""

import logging
from collections.abc import Sequence

from bert.packed import Tokens
from claimbert.training.classifying import train_classifier
from claimbert.training.next_command import reading_flags, suggest
from claimbert.training.run import Run
from claimbert.training.splitting import read_data, split_data
from data import Record
from data.corpora import DEFINITION, meaning_of_claim
from data.errors import InputError
from data.labels import labelled

log = logging.getLogger(__name__)


def train(run: Run) -> None:
    settings, maker = run.settings, run.maker
    records, labels = labelled(read_data(run), binary=settings.binary)
    if settings.hold_out_topic:
        records = _without_topic(records, settings.hold_out_topic)
    splits = split_data(run, records, lambda record: record.text)

    topics = {record.topic for record in splits[0] if record.topic}
    # A topic that never changes tells the model nothing.
    uses_topics = len(topics) > 1
    if uses_topics:
        log.info("%d topics, so each input is the pair (topic, text)", len(topics))
        for record in (*splits[0], *splits[1]):
            if not record.topic:
                raise InputError(
                    f"{record.where}: the topic is blank, where other rows have one; fill it in, "
                    "or train without topics with --topic-column none"
                )

    def windows_of(rows: Sequence[Record]) -> list[list[Tokens]]:
        texts = maker.pieces(row.text for row in rows)
        if not uses_topics:
            return [maker.windows(text) for text in texts]
        return list(map(maker.windows, texts, maker.pieces(row.topic or "" for row in rows)))

    meanings = sorted(filter(None, {meaning_of_claim(record.corpus) for record in splits[0]}))
    unstated = DEFINITION if run.starter_only else "as its training data has it"
    train_classifier(
        run,
        labels,
        splits,
        windows_of,
        uses_topics=uses_topics,
        claim_meaning=settings.meaning or "; or ".join(meanings) or unstated,
        thresholds={"claim": 0.5} if labels == ["no_claim", "claim"] else {},
    )
    if settings.data and any(record.split == "test" for record in records):
        only = ["--only-topic", settings.hold_out_topic] if settings.hold_out_topic else []
        data = ["--data", *settings.data, *reading_flags(settings), *only]
        suggest("evaluate", "--model", run.folder, *data)
    else:
        topic = ["--topic", min(topics)] if uses_topics else []
        suggest("predict", "--model", run.folder, *topic, "--text", "Rents doubled in a year.")


def _without_topic(records: list[Record], topic: str) -> list[Record]:
    topics = sorted({record.topic for record in records if record.topic})
    if topic not in topics:
        raise InputError(f"no row has the topic {topic!r}; the topics are {topics}")
    return [record for record in records if record.topic != topic]
