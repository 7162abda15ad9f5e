"""The models that the steps call, and the choice between them. Each is loaded on first use."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from claimbert import ready
from claimbert.analyst.digest.sentences import figures_in
from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.predicting.rows import Job, Scorer
from claimbert.models import languages, student
from claimbert.models.comparer import CONFLICT, PairModel
from claimbert.models.detector import topic_for
from claimbert.models.folder import checksum_of
from claimbert.models.loader import SavedModel
from claimbert.models.rumour_model import RumourModel, Scores
from data.records import Record

ENGLISH, MULTILINGUAL = "ready-rumours", "ready-multi-rumours"
_PAIR_MODEL = "ready-pair"


@dataclass(frozen=True)
class Options:
    """The flags of these names."""

    model: str = ""
    device: str = "auto"
    precision: str = "auto"
    topic: str | None = None
    exhaustive: bool = False

    def topic_reader(self) -> Callable[[Record], str | None]:
        """A claim model of the user's own may need a topic for each row."""
        if not self.model or self.model in ready.ALL:
            return lambda record: self.topic or record.topic
        detector = _scorer(self.model, self).detector
        return lambda record: topic_for(record, self.topic, detector)


@dataclass(frozen=True)
class Choice:
    rumour_model: str = ENGLISH
    claim_model: str | None = None  # says what is worth checking, in the rumour model's place

    def fingerprint(self) -> str:
        """It changes whenever their weights do."""
        names = filter(None, (self.rumour_model, _PAIR_MODEL, self.claim_model))
        weights = [
            [each.checksums, each.info and each.info.base] for each in map(SavedModel, names)
        ]
        students = ready.FOLDER.joinpath(self.rumour_model).glob(student.FILE)
        return json.dumps([*weights, *map(checksum_of, students)])


def choose(named: str, texts: Sequence[str], stored: Choice | None = None) -> Choice:
    """What `--model` names, else what a database has `stored`, else what the language calls for."""
    if named in (ENGLISH, MULTILINGUAL):
        choice = Choice(named)
    elif named in ready.ALL:
        choice = Choice(
            MULTILINGUAL if named.startswith(languages.MULTILINGUAL) else ENGLISH, named
        )
    else:
        choice = stored or Choice(_for_language_of(texts))
        if named:
            path = str(Path(named).resolve()) if Path(named).is_dir() else named
            choice = replace(choice, claim_model=path)
    if texts and (choice.rumour_model == ENGLISH or choice.claim_model):
        remedy = f"--model {MULTILINGUAL} reads other languages"
        model = choice.claim_model or choice.rumour_model
        languages.warn_if_unread(model, languages.foreign_share(texts), remedy)
    return choice


def choose_for_matching(named: str, texts: Sequence[str], checks: Sequence[str]) -> Choice:
    """Either side may call for the multilingual model. No claim model takes part."""
    if not named and _for_language_of(checks, "the list of checked claims") == MULTILINGUAL:
        return Choice(MULTILINGUAL)
    return Choice(choose(named, texts).rumour_model)


def _for_language_of(texts: Sequence[str], what: str = "the text") -> str:
    share = languages.foreign_share(texts) if texts else 0
    return MULTILINGUAL if languages.needs_another(share, MULTILINGUAL, what) else ENGLISH


class Models:
    def __init__(self, choice: Choice, options: Options) -> None:
        self.choice, self._options = choice, options

    def read(self, texts: Sequence[str]) -> Scores:
        """Closely, with the rumour model."""
        scores = self._rumour_model.score(texts)
        if self.choice.rumour_model != MULTILINGUAL:
            return scores
        odds_for = Settings.multilingual_denial_odds * scores.denial
        return replace(scores, denial=odds_for / (odds_for + 1 - scores.denial))

    def skim(self, texts: Sequence[str]) -> Scores:
        """Quickly, with its student."""
        return self._student.score(texts)

    @property
    def can_skim(self) -> bool:
        """The student can't tell what a claim model of the user's own would find."""
        has_student = (ready.FOLDER / self.choice.rumour_model / student.FILE).exists()
        is_ready = self.choice.claim_model in (None, *ready.ALL)
        return has_student and is_ready and not self._options.exhaustive

    def conflicts(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """For each two plain texts, whether they can't both be true."""
        asked = [pair for pair in pairs if self._can_compare(*pair)]
        if not asked:
            return [False] * len(pairs)
        least = self._pair_model.thresholds[CONFLICT]
        results = zip(asked, self._pair_model.read(asked), strict=True)
        conflicting = {pair for pair, chances in results if chances and chances[CONFLICT] >= least}
        return [pair in conflicting for pair in pairs]

    def _can_compare(self, one: str, other: str) -> bool:
        """The pair model reads English. In other languages it can still judge rival figures."""
        ours, theirs = figures_in(one), figures_in(other)
        return self.choice.rumour_model == ENGLISH or bool(ours - theirs and theirs - ours)

    @functools.cached_property
    def claim_scorer(self) -> Scorer | None:
        return _scorer(self.choice.claim_model, self._options) if self.choice.claim_model else None

    @functools.cached_property
    def identity(self) -> str:
        """Of all that their results depend on."""
        return f"{self.choice.fingerprint()} {self._options.precision}"

    @functools.cached_property
    def _rumour_model(self) -> RumourModel:
        return RumourModel(self.choice.rumour_model, self._options.device, self._options.precision)

    @functools.cached_property
    def _student(self) -> student.Student:
        tokenizer = self._rumour_model.preprocessor.tokenizer
        return student.Student(ready.FOLDER / self.choice.rumour_model, tokenizer)

    @functools.cached_property
    def _pair_model(self) -> PairModel:
        return PairModel(_PAIR_MODEL, self._options.device, self._options.precision)


def _scorer(name: str, options: Options) -> Scorer:
    job = Job(name, options.device, options.precision, options.topic, None, True, each_grade=True)
    scorer = Scorer(job, None)
    scorer.require_claims()
    return scorer
