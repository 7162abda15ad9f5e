"""Show how a text is read: its normalised form, its pieces and their ids.

With --model, also show its guesses for each [MASK] (a pre-trained model), or the words that drove
its prediction (a claim model). This is the one command that reads [MASK] as a control token.

examples:
  claimbert inspect "RT @amy: masks work #covid https://t.co/x"
  claimbert inspect "Paris is the [MASK] of France." --model base
  claimbert inspect "Rents doubled in a year." --model runs/claim --attention attention.png
"""

import argparse
import importlib.util
from pathlib import Path

from claimbert.output.files import check_output
from claimbert.output.terminal import printable
from data.errors import InputError
from data.labels import glossed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", metavar="TEXT")
    models = "a model's folder, base, multi, small, tiny or a hub name"
    add("--model", metavar="NAME_OR_FOLDER", help=models)
    add("--topic", help="the topic, for a claim model that was trained with topics")
    drawing = "draw one layer's attention (extra: plot)"
    add("--attention", type=Path, metavar="FILE.png", help=drawing)
    add("--layer", type=int, metavar="N", help="the layer to draw, from 1 (default: the last)")


def run(args: argparse.Namespace) -> None:
    if args.attention:
        if not args.model:
            raise InputError("--attention needs a --model")
        if args.attention.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{args.attention}: a picture's name ends in .png, .svg or .pdf")
        if not importlib.util.find_spec("matplotlib"):
            remedy = 'in the claimbert folder, run pip install -e ".[plot]"'
            raise InputError(f"--attention needs the plot extra; {remedy}")
        check_output(args.attention)

    from claimbert.models.look_inside import Inspection

    inspection = Inspection(args.text, args.model)
    print("normalised:", printable(inspection.normalized))
    print("pieces:    ", printable(" ".join(inspection.encoding.tokens)))
    print("ids:       ", *inspection.encoding.ids)
    if not args.model:
        return
    for number, guesses in enumerate(inspection.mask_guesses(), start=1):
        print(f"[MASK] {number}:  ", printable(guesses))
    if explained := inspection.explain(args.topic):
        label, probability, effects = explained
        print(f"prediction: {printable(glossed(label))} ({probability:.3f})")
        print("how much each word adds to that probability (found by leaving it out):")
        for word, effect in effects[:10]:
            print(f"  {effect:+.3f}  {printable(word)}")
    if args.attention:
        inspection.draw_attention(args.attention, args.layer)
