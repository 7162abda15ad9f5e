"""Train a rumour model, and write its adapter into the package.

    python -m benchmarks.rumour_model ready-rumours
    python -m benchmarks.rumour_model ready-multi-rumours
    python -m benchmarks.rumour_model ready-rumours --leave-out sydneysiege Misc --out runs/rumours

A batch holds one event, since the hard part is to tell its rumours from each other. Beside it are
a few claims with their near neighbours, and some texts that have only a grade. Two short rounds
follow the first. Each adds texts of the kinds that the round before was found to get wrong.
"""

import argparse
import hashlib
import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from benchmarks.common import MULTI
from benchmarks.rumour_examples import (
    Example,
    denials_and_look_alikes,
    examples,
    framed_claims,
    hard_posts,
    missed_kinds,
)
from bert.checkpoint import read_safetensors, stored_name, write_safetensors
from bert.fused import FusedAttention
from bert.hub import find_checkpoint
from bert.lora import LoraLinear, add_lora
from bert.model import SelfAttention, replace_modules
from bert.packed import PADDED, Layout
from bert.precision import has_bf16
from claimbert import ready
from claimbert.models.folder import ModelInfo
from claimbert.models.loader import SavedModel
from claimbert.models.rumour_model import Outputs, RumourNetwork
from claimbert.models.text import Preprocessor, TextRules
from data.mixing import FIVE_GRADES

BASES = {"ready-rumours": ready.E5, "ready-multi-rumours": MULTI}
RULES = TextRules(max_length=128, hashtag_words=True)
RANK, LEARNING_RATE, WARMUP = 16, 9e-4, 0.05
FIRST_ROUND = {"ready-rumours": 1100, "ready-multi-rumours": 800}  # steps
LATER_RATE = 3e-4
SCALE = 16  # turns cosines into logits
BORDER = 0.55  # the cosine at which two posts are as likely to share a rumour as not
# A batch:
RUMOURS, POSTS_OF_EACH, POSTS_OF_NONE = 8, 3, 6  # of its event
NEIGHBOURHOODS, GRADED_ONLY = 4, 12
# The share of batches whose event is of each kind.
SHARES = {"people": 0.35, "model": 0.32, "written": 0.33}
PEOPLES_EVENTS = {
    **dict.fromkeys(["charliehebdo", "sydneysiege", "Refugees", "Misc"], 4),
    "qazvinian": 2,
    "putinmissing": 0.4,
    "prince-toronto": 0.3,
    "gurlitt": 0.1,
}

CARD = """# claimbert rumour model

Gives a post a vector that lies near those of its rumour, a grade of check-worthiness, and the \
chance that it denies something (`claimbert digest`). It does not say what is true.

- Started from: {base}
- Data: {examples:,} texts from openly licensed sources, with the hash {hash} (docs/labels.md)
- Labelled by people: PHEME (Zubiaga et al. 2016; labels CC BY 4.0), MiDe22 (Toraman et al. 2024; \
MIT) and Qazvinian et al. 2011 (MIT)
- Model-labelled: CrisisLex (Olteanu et al. 2014, 2015; MIT), Reddit's top posts (PDDL), \
GoEmotions (Demszky et al. 2020; Apache 2.0), Polis (CC BY 4.0) and ClaimBuster (Arslan et al. \
2020; reported as CC BY 4.0)
- Model-written: benchmarks/written
- Training: LoRA of rank {lora}, {max_steps:,} steps, learning rate {lr}, seed {seed}

It reads {languages}, and is less accurate on text unlike its data. Use it to study what is said, \
and not to single out the people who say it. The terms of its data and its starting model \
still apply.
"""

Event = dict[str | None, list[Example]]  # its posts, by their rumour


@dataclass(frozen=True)
class Round:
    steps: int
    learning_rate: float
    extras: list[tuple[list[Example], int]]  # each with how many of them join a batch


def rounds_of(name: str) -> list[Round]:
    missed, framed = missed_kinds(), framed_claims()
    hard, alike = hard_posts(), denials_and_look_alikes(english=BASES[name] == ready.E5)
    return [
        Round(FIRST_ROUND[name], LEARNING_RATE, []),
        Round(150, LATER_RATE, [(missed, 14), (framed, 4)]),
        Round(250, LATER_RATE, [(missed, 5), (framed, 2), (hard, 24), (alike, 10)]),
    ]


def batches(all_examples: list[Example], generator: random.Random) -> Iterator[list[Example]]:
    events: dict[str, Event] = defaultdict(lambda: defaultdict(list))
    for each in all_examples:
        if each.event:
            events[each.event][each.rumour].append(each)
    graded_only = [each for each in all_examples if not each.event]
    neighbourhoods = [event for name, event in events.items() if name.startswith("neighbours")]
    kinds: dict[str, dict[str, float]] = defaultdict(dict)
    for name, event in events.items():
        if name in PEOPLES_EVENTS:
            kinds["people"][name] = PEOPLES_EVENTS[name]
        elif name.startswith("written"):
            kinds["written"][name] = sum(map(len, event.values()))
        elif not name.startswith("neighbours") and len(event) > RUMOURS:
            kinds["model"][name] = sum(map(len, event.values()))

    def some(posts: list[Example], count: int) -> list[Example]:
        return generator.sample(posts, min(count, len(posts)))

    while True:
        [kind] = generator.choices(list(SHARES), list(SHARES.values()))
        [name] = generator.choices(list(kinds[kind]), list(kinds[kind].values()))
        rumours = [posts for rumour, posts in events[name].items() if rumour]
        # Without replacement, and the bigger rumours the more often.
        rumours.sort(key=lambda posts: generator.expovariate(len(posts) ** 0.7))
        each_gets = max(POSTS_OF_EACH, RUMOURS * POSTS_OF_EACH // len(rumours))
        batch = [post for posts in rumours[:RUMOURS] for post in some(posts, each_gets)]
        batch += some(events[name][None], POSTS_OF_NONE)
        for event in generator.sample(neighbourhoods, NEIGHBOURHOODS):
            batch += some(event["1"], 2) + event[None]
        yield batch + some(graded_only, GRADED_ONLY)


def rumour_loss(vectors: Tensor, batch: list[Example]) -> Tensor:
    """Supervised contrastive (Khosla et al. 2020), plus a term that fixes where the border lies."""
    names = [(each.event, each.rumour) for each in batch]
    in_rumour = torch.tensor([each.rumour is not None for each in batch])
    in_event = torch.tensor([each.event is not None for each in batch])
    alike = torch.tensor([[one == other for other in names] for one in names])
    together = (alike & in_rumour[:, None]).fill_diagonal_(False)
    apart = ~alike & in_rumour[:, None] & in_event[None, :]

    logits = SCALE * (vectors @ vectors.T - BORDER)
    rivals = logits.masked_fill(~apart, -1e4).logsumexp(1, keepdim=True)
    contrastive = functional.softplus(rivals - logits)[together].mean()
    too_far = functional.softplus(-logits)[together].mean()
    too_near = functional.softplus(rivals)[in_rumour].mean()
    return contrastive + 0.25 * (too_far + too_near)


def loss_of(outputs: Outputs, batch: list[Example]) -> Tensor:
    graded = [at for at, each in enumerate(batch) if each.grade]
    grades = torch.tensor([FIVE_GRADES.index(str(batch[at].grade)) for at in graded])
    sided = [at for at, each in enumerate(batch) if each.denies is not None]
    denials = torch.tensor([float(bool(batch[at].denies)) for at in sided])
    return (
        rumour_loss(outputs.vectors, batch)
        + functional.cross_entropy(outputs.grades[graded], grades)
        + 2 * functional.binary_cross_entropy_with_logits(outputs.denial[sided], denials)
    )


class Fp32Attention(FusedAttention):
    """In bf16, a CPU compiles attention for each new shape of batch, which is slower."""

    def forward(  # type: ignore[override]
        self, hidden: Tensor, is_real: Tensor, layout: Layout = PADDED
    ) -> tuple[Tensor, None]:
        query, key, value = (
            self.split_heads(each.float(), layout) for each in self.project(hidden)
        )
        with torch.autocast("cpu", enabled=False):
            mixed = functional.scaled_dot_product_attention(
                query, key, value, is_real[:, None, None]
            )
        return self.output(self.join_heads(mixed, layout)), None


def untrained(saved: SavedModel) -> RumourNetwork:
    torch.manual_seed(0)
    network = RumourNetwork(saved.encoder(dropout=0))
    add_lora(network.bert, RANK)
    replace_modules(network, SelfAttention, Fp32Attention)
    for module in network.modules():
        if isinstance(module, LoraLinear) and has_bf16():  # or each step would convert it again
            module.dense.bfloat16()
    return network


def train(
    network: RumourNetwork,
    preprocessor: Preprocessor,
    all_examples: list[Example],
    round: Round,
    generator: random.Random,
) -> None:
    steps = round.steps
    weights = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(weights, round.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARMUP * steps), 1 - step / steps)
    )
    stream = itertools.islice(batches(all_examples, generator), steps)
    for batch in tqdm(stream, total=steps, mininterval=20):
        for extras, count in round.extras:
            batch += generator.sample(extras, count)
        inputs = list(map(preprocessor.join, preprocessor.pieces(each.text for each in batch)))
        # Texts of like length go together, which spares attention most of the padding.
        order = sorted(range(len(batch)), key=lambda at: len(inputs[at].ids))
        parts = [
            [inputs[at] for at in order[start : start + 20]] for start in range(0, len(order), 20)
        ]
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
            results = [network(part) for part in parts]
        outputs = Outputs(*map(torch.cat, zip(*results, strict=True)))
        loss_of(outputs, [batch[at] for at in order]).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def adapter_of(network: RumourNetwork) -> dict[str, Tensor]:
    """Its trained weights, in the form that claimbert/ready/__init__.py describes."""
    adapter = {}
    for name, module in network.named_modules():
        if isinstance(module, LoraLinear):
            adapter[f"{stored_name(f'{name}.weight')}.up"] = module.up
            adapter[f"{stored_name(f'{name}.weight')}.down"] = module.down
    for name, weight in network.named_parameters():
        if weight.requires_grad and not name.endswith((".up", ".down")):
            adapter[stored_name(name)] = weight
    return {name: weight.detach() for name, weight in adapter.items()}


def write_card(folder: Path, info: ModelInfo) -> None:
    base, training = info.training["checkpoint"], info.training
    card = CARD.format(
        base=f"{base['name']}, revision {base['revision']}",
        examples=training["sizes"]["train"],
        hash=training["data_hash"][:16],
        languages="English only" if base == ready.E5 else "about fifty languages",
        **training["settings"],
    )
    (folder / "README.md").write_text(card, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("name", choices=BASES)
    parser.add_argument("--init", type=Path, metavar="FOLDER", help="go on from this adapter")
    parser.add_argument("--rounds-done", type=int, default=0, metavar="N", help="by --init")
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="EVENT")
    parser.add_argument("--out", type=Path, help="default: the model's folder in the package")
    args = parser.parse_args()
    base, folder = BASES[args.name], args.out or ready.FOLDER / args.name
    all_examples = examples(base == ready.E5, args.leave_out)
    saved = SavedModel(find_checkpoint(base["name"], revision=base["revision"]))
    network, preprocessor = untrained(saved), Preprocessor(saved.tokenizer, RULES)
    if args.init:
        so_far = read_safetensors(args.init / "adapter.safetensors")
        for name, weight in adapter_of(network).items():
            weight.copy_(so_far[name])
    rounds = rounds_of(args.name)
    for number in range(args.rounds_done, len(rounds)):
        train(network, preprocessor, all_examples, rounds[number], random.Random(number))
    all_examples += [each for extras, _ in rounds[-1].extras for each in extras]
    steps = sum(each.steps for each in rounds)

    folder.mkdir(parents=True, exist_ok=True)
    write_safetensors(
        folder / "adapter.safetensors",
        {name: weight.half() for name, weight in adapter_of(network).items()},
    )
    settings = {"recipe": "default", "seed": 0, "lora": RANK, "lr": LEARNING_RATE}
    sources = [
        "model-labelled and model-written rows from openly licensed sources (docs/labels.md)"
    ]
    training = {
        "settings": settings | {"max_steps": steps, "data": sources},
        "data_hash": hashlib.sha256(ascii(all_examples).encode()).hexdigest(),
        "sizes": {"train": len(all_examples)},
        "checkpoint": base,
    }
    meaning = "a statement of fact that can be verified"
    info = ModelInfo(
        "claim",
        RULES,
        FIVE_GRADES,
        claim_meaning=meaning,
        graded=True,
        training=training,
        base=base,
    )
    info.write(folder)
    write_card(folder, info)


if __name__ == "__main__":
    main()
