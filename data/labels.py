"""Turn the many spellings of labels into classes.

A spelling means nothing alone: 0 is "no claim" beside 1, but not beside 1 and 2, and in ClaimBuster
it is a claim. So the labels of each corpus are looked at together.
"""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from data.corpora import OTHER_TASKS
from data.errors import InputError
from data.names import bare
from data.records import Record

log = logging.getLogger(__name__)

NO_CLAIM, CLAIM = TWO_CLASSES = ("no_claim", "claim")
Spelling = tuple[str | None, str]  # the corpus, and the label as the file has it


def _spelt(**spellings: str) -> dict[str, str]:
    return {spelling: name for name, listed in spellings.items() for spelling in listed.split()}


_CLAIM_WORDS = _spelt(claim="claim claims isclaim")
_CLAIM_WORDS |= _spelt(no_claim="noclaim nonclaim nonclaims notclaim notaclaim")
_TWO_CLASS = _CLAIM_WORDS | _spelt(claim="1 yes y true t argument")
_TWO_CLASS |= _spelt(no_claim="0 no n false f not noargument nonargument")
_STANCES = _spelt(none="none noargument", against="against argumentagainst")
_STANCES |= {"for": "for", "argumentfor": "for"}
_WORTH = _spelt(not_factual="notfactual nfs", unimportant="unimportant ufs")
_WORTH |= _spelt(check_worthy="checkworthy cfs")
_CLAIMBUSTER = _WORTH | {"-1": "not_factual", "0": "unimportant", "1": "check_worthy"}
# What each known class is when only claim and no_claim are wanted. Classes sort in this order.
_AS_TWO_CLASSES = {NO_CLAIM: NO_CLAIM, CLAIM: CLAIM}
_AS_TWO_CLASSES |= {"none": NO_CLAIM, "for": CLAIM, "against": CLAIM}
_AS_TWO_CLASSES |= {"not_factual": NO_CLAIM, "unimportant": CLAIM, "check_worthy": CLAIM}


def labelled(
    records: Iterable[Record], *, binary: bool = False, classes: Sequence[str] | None = None
) -> tuple[list[Record], list[str]]:
    """The records that have a text and a label, each with its class, and the list of classes.

    `binary` folds the classes into claim and no_claim. `classes` are a trained model's, and every
    label must then be one of them.
    """
    kept = _usable(records)
    kept = without_placeholders(kept) if classes is None else kept
    if len(corpora := {record.corpus for record in kept}) > 1 and corpora & {*OTHER_TASKS}:
        task = min(corpora.intersection(OTHER_TASKS), key=str)
        cause = f"the labels of {task} answer another question than the rest"
        raise InputError(f"{cause}; give it alone")
    counts = Counter((record.corpus, record.label or "") for record in kept)
    mapping = classes_of(counts)
    if classes is not None:
        mapping = _onto(mapping, classes)
    elif binary:
        mapping = _onto(mapping, TWO_CLASSES)
    if strays := [record for record in kept if (record.corpus, record.label) not in mapping]:
        # Of 0, 1 and 2 it is the 2 that is at fault, though none of them has a class.
        stray = next((r for r in strays if _key(r.label or "") not in _TWO_CLASS), strays[0])
        cause = f"--binary can't tell whether {stray.label!r} is a claim"
        remedy = "relabel the rows as claim and no_claim, or leave out --binary"
        if classes is not None:
            cause = f"the label {stray.label!r} is not one of the model's ({', '.join(classes)})"
            remedy = "correct it, or pick another column with --label-column"
        raise InputError(f"{stray.where}: {cause}; {remedy}")
    report(mapping, counts)
    kept = [replace(record, label=mapping[record.corpus, record.label or ""]) for record in kept]
    found = sorted(set(mapping.values()), key=_class_order)
    if classes is None and len(found) > 2:
        _warn_of_odd_class(kept)
    return kept, found if classes is None else list(classes)


def pair_labelled(records: Iterable[Record], close: str | None) -> tuple[list[Record], list[str]]:
    """As `labelled`, but no label is about claims. With `close`, all others are `not_CLOSE`."""
    kept = [replace(r, label=_plain(str(r.label)).casefold()) for r in _usable(records)]
    kept = without_placeholders(kept)
    labels = sorted({str(record.label) for record in kept}, key=_class_order)
    if close is None:
        return kept, labels
    if (close := _plain(str(close)).casefold()) not in labels:
        cause = f"no pair has the label {close!r} of --vectors; the labels are {', '.join(labels)}"
        raise InputError(f"{kept[0].source}: {cause}")
    labels = [f"not_{close}", close]
    return [replace(record, label=labels[record.label == close]) for record in kept], labels


def classes_of(spellings: Iterable[Spelling]) -> dict[Spelling, str]:
    """The class of each spelling. Labels that fit no known scheme are classes of their own."""
    by_corpus = defaultdict(set)
    for corpus, label in spellings:
        by_corpus[corpus].add(label)
    mapping = {}
    own_names: dict[str, str] = {}
    for corpus, labels in sorted(by_corpus.items(), key=lambda item: item[0] or ""):
        keys = set(map(_key, labels))
        schemes = (_CLAIMBUSTER,) if corpus == "claimbuster" else (_STANCES, _TWO_CLASS, _WORTH)
        scheme = next((scheme for scheme in schemes if keys <= scheme.keys()), _CLAIM_WORDS)
        for label in sorted(labels):
            own = own_names.setdefault(_plain(label).casefold(), _plain(label))
            mapping[corpus, label] = scheme.get(_key(label), own)
    return mapping


def glossed(label: str) -> str:
    """A label for people to read. ClaimBuster's first class is easily taken for "false"."""
    return "not_factual (states no fact, true or false)" if label == "not_factual" else label


def report(mapping: dict[Spelling, str], counts: Counter[Spelling]) -> None:
    """Say, for each corpus, which spellings became which class, and how many rows each has."""
    corpora = sorted({corpus for corpus, _ in mapping}, key=str)
    for corpus in corpora:
        own = {label: name for (each, label), name in mapping.items() if each == corpus}
        parts: list[str] = []
        for name in sorted(set(own.values()), key=_class_order)[:21]:
            spellings = sorted(label for label in own if own[label] == name)
            origin = f"{', '.join(spellings)} -> " if spellings != [name] else ""
            size = sum(counts[corpus, label] for label in spellings)
            parts.append(f"{origin}{glossed(name)} ({size:,})" if len(parts) < 20 else "...")
        whose = f" of {corpus or 'the other files'}" if len(corpora) > 1 else ""
        log.info("labels%s: %s", whose, "; ".join(parts))


def without_placeholders(records: list[Record]) -> list[Record]:
    """A test split whose labels are hidden has a placeholder, such as -1, that no other row has."""
    known: dict[str | None, set[Spelling]] = {}
    for record in (record for record in records if record.split != "test"):
        known.setdefault(record.corpus, set()).add((record.corpus, record.label or ""))
    tested = Counter((r.corpus, r.label) for r in records if r.split == "test" and r.label)
    hidden = set()
    for spelling in (each for each in tested if each[0] in known and each not in known[each[0]]):
        mapping = classes_of([*known[spelling[0]], spelling])
        if mapping.pop(spelling) not in mapping.values():
            hidden.add(spelling)
            message = "skipped %d rows labelled %r, which occurs only in the test split"
            log.warning(message, tested[spelling], spelling[1])
    return [record for record in records if (record.corpus, record.label) not in hidden]


def _usable(records: Iterable[Record]) -> list[Record]:
    kept: list[Record] = []
    skipped = defaultdict(list)  # by the reason
    for record in records:
        if record.label and re.fullmatch(r"\[.*,.*\]", record.label):
            remedy = "keep one, or pick another --label-column"
            raise InputError(f"{record.where}: {record.label:.60} is several labels; {remedy}")
        if record.label is not None and record.text.strip():
            kept.append(record)
            continue
        reason = "an empty text" if record.label is not None else "a blank label"
        skipped[record.layout.label_trouble or reason].append(record)
    for reason, (record, *others) in skipped.items():
        rows = f"{len(others) + 1:,} rows" if others else "1 row"
        if not record.layout.label_trouble:
            log.warning("skipped %s with %s (first at %s)", rows, reason, record.where)
        elif kept and not record.layout.label_ambiguous:
            log.warning("skipped %s: %s", rows, reason)
        else:
            raise InputError(reason)
    if not kept:
        raise InputError("no row has both a text and a label; `claimbert label` adds labels")
    ukp = [record for record in kept if record.corpus == "ukp"]
    if ukp and len(missing := [record for record in ukp if record.text == "-"]) > len(ukp) / 20:
        raise InputError(
            f"{missing[0].where}: {len(missing):,} sentences are missing (each is '-'), as UKP is "
            "distributed without them; its authors' program, which comes with it, fetches them"
        )
    return kept


def _warn_of_odd_class(records: list[Record]) -> None:
    """One typing slip, or a spreadsheet's row of totals, turns a two-class file into three."""
    odd = [record for record in records if _key(record.label or "") not in _TWO_CLASS]
    beside_claims = set(TWO_CLASSES) <= {record.label for record in records}
    if odd and (beside_claims or len(odd) <= max(1, len(records) / 50)):
        message = "%s: the label %r makes more than two classes; if you meant two, correct it"
        log.warning(message, odd[0].where, odd[0].label)


def _onto(mapping: dict[Spelling, str], classes: Sequence[str]) -> dict[Spelling, str]:
    """`mapping` with each class replaced by one of `classes`, less the spellings that have none."""
    wanted = {_plain(name).casefold(): name for name in classes}
    if set(classes) == set(TWO_CLASSES):
        wanted = _AS_TWO_CLASSES
    fitted = {}
    for (corpus, label), name in mapping.items():
        # A model of 0, 1 and 2 may meet a file that happens to hold only 0 and 1.
        if found := wanted.get(name.casefold()) or wanted.get(_plain(label).casefold()):
            fitted[corpus, label] = found
    return fitted


def _plain(label: str) -> str:
    """The label, with a whole number such as 1.0 or 1E+00 in its plainest form."""
    plain = unicodedata.normalize("NFKC", label).replace("\u2212", "-")
    number = re.fullmatch(r"\+?(-?\d+)(\.0+|,00?)?([eE]\+?0+)?", plain)
    return number[1] if number else label


def _key(label: str) -> str:
    """The label as the schemes above list it. A number keeps its sign."""
    return bare(label) if label[:1].isalpha() else _plain(label)


def _class_order(name: str) -> tuple[int, int, str]:
    known = list(_AS_TWO_CLASSES).index(name) if name in _AS_TWO_CLASSES else len(_AS_TWO_CLASSES)
    return known, int(name) if re.fullmatch(r"-?[0-9]{1,9}", name) else 0, name
