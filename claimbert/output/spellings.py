"""What a search takes for one and the same. The app and the pages both search by these rules."""

import re
import string
import unicodedata

# Marks that a writer may leave out: accents, Arabic's vowels, and its stretching stroke.
OPTIONAL_MARKS = "[\u0300-\u036f\u064b-\u0652\u0670\u0640]"
# A phrase in quotation marks, or a word.
TERM = '["“”„«»]([^"“”„«»]+)["“”„«»]|([^\\s"“”„«»]+)'


def _with_its_accents(letter: str) -> str:
    latin = map(chr, [*range(0xC0, 0x250), *range(0x1E00, 0x1F00)])
    return letter + "".join(c for c in latin if unicodedata.normalize("NFD", c)[0] == letter)


# In each, the first character stands for the others.
ALIKE = [
    *("'‘’ʼ`", "اأإآٱ", "يىی", "هة", "كک", "её"),
    *(f"{digit}{chr(0x660 + digit)}{chr(0x6F0 + digit)}" for digit in range(10)),
    *map(_with_its_accents, string.ascii_lowercase),
]
_TO_FIRST = {ord(other): alike[0] for alike in ALIKE for other in alike[1:]}


def folded(text: str) -> str:
    """In lower case, with one spelling for what is alike, and single spaces."""
    return " ".join(re.sub(OPTIONAL_MARKS, "", text.lower()).translate(_TO_FIRST).split())


def holds(folded_text: str, term: str) -> bool:
    """35 is not in 135."""
    if term[0].isdigit():
        return bool(re.search(rf"(?<!\d){re.escape(term)}", folded_text))
    return term in folded_text


def terms_in(search: str) -> list[str]:
    """Folded. A text is found if it holds them all."""
    terms = (folded(phrase or word) for phrase, word in re.findall(TERM, search))
    return [term for term in terms if term]
