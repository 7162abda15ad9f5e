"""For someone who has only transformers: the code that opens a model's card, and its normaliser.

A model has to read text as it did in training, and transformers knows nothing of our normaliser. So
each model's folder has a copy of it, as one file that needs only transformers' own `regex`.
"""

import functools
import inspect
import json
import re
from string import Template

from claimbert.models.classifier import NOTHING_FOUND
from claimbert.models.folder import ModelInfo
from claimbert.models.text import Preprocessor
from tokenizer import emoticons, normalizer, version_1, vocabulary

NORMALIZER = "normalizer.py"

_OWN_IMPORT = re.compile(r"^from tokenizer\b(?:[^(\n]*\([^)]*\))?.*\n", re.MULTILINE)

_READING = Template('''\
import re, runpy, torch, transformers

folder = "."  # where this README.md lies
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
normalize = runpy.run_path(f"{folder}/$normalizer")["normalize"]

def pieces(text):
    """The ids of a raw text. Placeholders are tokens, but a typed [SEP] is ordinary text."""
    ids = []
    for number, part in enumerate(re.split($placeholders, normalize(text))):
        options = {"add_special_tokens": False, "split_special_tokens": number % 2 == 0}
        ids += tokenizer.encode(part, verbose=False, **options)
    return ids
''')

_PREDICTING = Template('''
model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
cls, sep = [tokenizer.cls_token_id], [tokenizer.sep_token_id]

@torch.no_grad()
def predict($parameters):
    """Each label's probability."""
    ids, room = pieces(text), $room
$opening
$windows
    logits = []
    for start in starts:
        window = ids[start : start + room] + sep
        segments = [0] * len(opening) + [$segment] * len(window)
        inputs = torch.tensor([opening + window])
        states = model.bert(inputs, token_type_ids=torch.tensor([segments])).last_hidden_state
        logits.append(model.classifier(model.bert.pooler(states$pooling))[0])
$combining
    return dict(zip(model.config.id2label.values(), chances.tolist()))

print(predict($example))
''')
_WINDOWS = """\
    spare = max(0, len(ids) - room)  # a long text is read in overlapping windows
    steps = -(-spare // max(1, room * 3 // 4))
    starts = [spare * step // max(1, steps) for step in range(steps + 1)]"""
_TOPIC_BEFORE_WINDOWS = """\
    topic = pieces(topic)[: max(room // 2, room - len(ids))]"""
_TOPIC_BEFORE_A_CUT = """\
    topic = pieces(topic)  # the longer of the two loses its end first
    topic = topic[: max((room + (len(topic) > len(ids))) // 2, room - len(ids))]"""
_POOLINGS = {"cls": "", "mean": ".mean(1, keepdim=True)"}  # transformers pools the first state

_STANDALONE = Template('''\
"""claimbert's normaliser (MIT licence). This model reads text through `normalize`, at the end."""

$source


def emoji_names():
    return EMOJI_NAMES


def normalize(text):
    placeholders = $placeholders
    return normalize_tweet(text, $hashtag_words, version=$version, placeholders=placeholders)
''')


def snippet(info: ModelInfo, preprocessor: Preprocessor) -> str:
    """Markdown. A claim model's code gives its probabilities, and any other's gives its ids."""
    pattern = "|".join(map(re.escape, preprocessor.tokenizer.placeholders))
    code = _READING.substitute(normalizer=NORMALIZER, placeholders=f'r"({pattern})"')
    pooling = info.training["settings"].get("pooling") or "cls"
    if info.stage == "claim" and pooling in _POOLINGS:
        lead = "With only transformers, this gives the probabilities that claimbert does."
        code += _predicting(info, preprocessor, pooling)
    else:
        lead = "With only transformers, this gives the ids that the model reads for a text."
    warning = f"Without `{NORMALIZER}`, raw text gets other answers."
    return f"{lead} {warning}\n\n```python\n{code}```\n\n"


def _predicting(info: ModelInfo, preprocessor: Preprocessor, pooling: str) -> str:
    opening, segment = "    opening = cls", 0
    if info.uses_topics:
        bare_pair, first_length = preprocessor.tokenizer.join([], [])
        separators = " + sep" * (len(bare_pair) - 2)
        segment = int(first_length < len(bare_pair))
        opening = _TOPIC_BEFORE_WINDOWS if info.text.windows else _TOPIC_BEFORE_A_CUT
        opening += f"\n    opening, room = cls + topic{separators}, room - len(topic)"
    combining = "    chances = torch.stack(logits).mean(0).softmax(0)"
    if nothing := [label for label in NOTHING_FOUND if label in info.labels]:
        combining = (
            "    # The window that is most like a claim speaks for the text.\n"
            "    chances = min(torch.stack(logits).softmax(1), "
            f"key=lambda each: each[{info.labels.index(nothing[0])}])"
        )
    return _PREDICTING.substitute(
        parameters="text, topic" if info.uses_topics else "text",
        room=preprocessor.room(pair=info.uses_topics),
        opening=opening,
        windows=_WINDOWS if info.text.windows else "    starts = [0]  # a long text is cut",
        segment=segment,
        pooling=_POOLINGS[pooling],
        combining=combining,
        example='"Rents doubled in a year."' + ', "housing"' * info.uses_topics,
    )


def standalone_normalizer(preprocessor: Preprocessor) -> str:
    """A module whose `normalize(text)` is this preprocessor's."""
    rules, placeholders = preprocessor.rules, preprocessor.tokenizer.placeholders
    return _STANDALONE.substitute(
        source=_joined_source(),
        hashtag_words=rules.hashtag_words,
        version=rules.version,
        placeholders=placeholders,
    )


@functools.cache
def _joined_source() -> str:
    """The normaliser after the modules that it imports, and then the names of the emoji."""
    modules = (vocabulary, emoticons, version_1, normalizer)
    sources = [_OWN_IMPORT.sub("", inspect.getsource(module)) for module in modules]
    names = json.dumps(emoticons.emoji_names(), ensure_ascii=False, indent=4)
    credit = "# From the emoji package (BSD licence), which this file then has no need of."
    return "\n\n".join([*sources, f"{credit}\nEMOJI_NAMES = {names}"])
