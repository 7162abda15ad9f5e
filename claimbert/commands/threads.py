"""Rebuild conversations, give each post a stance, and rank the claims by how disputed they are.

A stance is what a post says about the claim. It is not a verdict on whether the claim is true.

examples:
  claimbert threads replies.jsonl --out threads.html
  claimbert threads forum.csv --parent-column reply_to --claim-model runs/claim --out threads.json
"""

import argparse
import itertools
import logging
from pathlib import Path
from typing import Any

from claimbert.analyst.pages import check_thread_format, write_threads
from claimbert.commands.file_flags import add_reading_arguments, columns_from
from claimbert.commands.model_flags import add_model_arguments, chosen_model
from claimbert.models.languages import choose_for_records
from claimbert.output.files import check_output
from claimbert.output.terminal import bar
from data import read_records
from data.conversations import build_conversations

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="posts with ids and parent ids, or -")
    add("--out", type=Path, metavar="FILE", help=".html or .json (default: print JSON)")
    add("--claim-model", metavar="FOLDER", help="also give each post a claim probability")
    add("--topic", help="the topic, for a claim model that was trained with topics")
    add_model_arguments(parser, "stance")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    args.model = chosen_model(args, "stance")
    check_thread_format(args.out)
    if args.out:
        check_output(args.out, [*args.files, args.model, *filter(None, [args.claim_model])])

    from claimbert.models.classifier import Classifier, claim_probability
    from claimbert.models.detector import ClaimDetector, topic_for
    from claimbert.models.loader import TrainedModel
    from claimbert.models.stance import posts_in_context, stance_windows
    from claimbert.models.text import CHUNK, chunks

    model = Classifier(TrainedModel(args.model, "stance"), args.device, args.precision)
    hardware = {"device": args.device, "precision": args.precision}
    detector = ClaimDetector.load(args.claim_model, **hardware) if args.claim_model else None
    _, records = choose_for_records(args.model, read_records(args.files, columns_from(args)))
    conversations = build_conversations(records)
    posts = [post for each in conversations for post in posts_in_context(each)]
    if len(posts) == len(conversations) > 1:
        log.warning("no post replies to another; see --id-column and --parent-column")

    stances: list[dict[str, float]] = []
    claims: list[float | None] = []
    for chunk in chunks(bar(posts, unit=" posts"), CHUNK):
        pairs = zip(chunk, stance_windows(model.preprocessor, chunk), strict=True)
        stances += model.probabilities([windows if p.text.strip() else [] for p, windows in pairs])
        if detector:
            topics = [topic_for(post, args.topic, detector) for post in chunk]
            found = detector.predict([post.text for post in chunk], topics)
            claims += [claim_probability(p.probabilities) if p.label else None for p in found]

    def by_conversation(values: list[Any]) -> list[list[Any]]:
        ends = itertools.accumulate((len(each.posts) for each in conversations), initial=0)
        return [values[start:end] for start, end in itertools.pairwise(ends)]

    claimed = by_conversation(claims) if detector else None
    write_threads(conversations, by_conversation(stances), claimed, args.out)
    if args.out:
        message = "wrote %s (posts: %d, conversations: %d)"
        log.info(message, args.out, len(posts), len(conversations))
