"""How much of each corpus is taken for another language than English.

CLAIMBERT_CORPORA=path/to/corpora python -m benchmarks.english
"""

from benchmarks.common import corpus
from claimbert.models.languages import foreign_share
from data import Columns, read_records

FILES = {  # each pattern, and its text column where that has no usual name
    **dict.fromkeys(("checkthat/*train*", "claimbuster/*", "claimify/*", "lesa/*", "ukp/*")),
    **dict.fromkeys(("policlaim/test/*", "rumoureval/*", "snopes/*.tsv", "tweeteval/*.txt")),
    "posts/reddit/*.csv": "title",
    "posts/polis/*": "comment-body",
    "posts/ucc.csv": None,
    "posts/kazemi.tsv": "iclaim",
    "events/*.csv": None,
    "events/small/*": None,
    **dict.fromkeys(("checkthat-multi/*train*", "germeval/*", "normalised-claims/*")),
}


def main() -> None:
    print("| File | Texts | Not English |\n|---|---|---|")
    for pattern, column in FILES.items():
        folder, _, inside = pattern.partition("/")
        for path in sorted(corpus(folder).glob(inside)):
            texts = [record.text for record in read_records(str(path), Columns(text=column))]
            print(f"| {folder}: {path.name} | {len(texts):,} | {foreign_share(texts):.1%} |")


if __name__ == "__main__":
    main()
