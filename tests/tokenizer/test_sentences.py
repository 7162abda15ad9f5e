import random

import pytest

from tokenizer import split_sentences
from tokenizer.sentences import split_at_punctuation


def parts(text, split=split_sentences):
    return [text[start:end] for start, end in split(text)]


# A bar marks each place where a sentence ends.
@pytest.mark.parametrize(
    "marked",
    [
        "It rained.| Did it?!| Yes.",
        "masks work.| get one",
        "Dr. Rao met J. K. Oduya, e.g. Monday, at 5 p.m. in St. Ives.",
        "The U.S. Senate left the U.S.| The House stayed.",
        "Pens, ink, etc. were sold.| So were pens, ink, etc.| They sold well.",
        "See No. 5 and Fig. 2.| He said no.| Nobody left.",
        "It rose 3.5% to $1.20.| See https://a.org/x.y?z=1.| Mail bo@example.org.",
        '"Why?" she asked.| "Because."| (It was late.)| He left.',
        "Well... maybe not...| We shall see.",
        "It was over.|The crowd left.",
        "雨です。|「本当？」|はい。",
        "Masks work. 😷 https://t.co/x #covid",
        "Masks work!| @amy told me so.",
        "The bridge cost\ntwice its budget, said\nthe mayor of\nLeeds.|\nIt opens in May.",
        "The committee, which met on three occasions last winter, told\r\nParliament nothing.",
        "Breaking news|\nTolls will rise",
        "A heading|\n\nand a paragraph",
        "Reasons:|\n1. It is cheap|\n2. it is safe.|\n- it works|\n• so there",
        "Do this.| 1. Wash your hands.",
        "Vaccines are free at every pharmacy in the county from this week|\n✅ no booking",
        "It opened in 1931.[4]| It cost a lot.[5][6]| It shut. [7, 8]| So it goes.²| Yes.",
        "Lund et al. [2019] counted them. (Lund et al., 2019)| Few came (Lund 12).| None left.",
        "1.) Tolls rose.| 2.) Buses stopped.",
        "Why:| 1. Tolls rose| 2. Fares rose by 3.| Buses stopped.",
        "a) Tolls rose| b) Buses stopped| • and trams",
        "Why|\n1.) tolls rose|\n2.) buses stopped",
        "Ask Ann and co. about it.| Ask Bo and co.| They know.",
        '"Tolls rose [...]" (Lund 12).| "Fares [...] Leeds said so."',
        "Well... I doubt it . . . I do.",
    ],
)
def test_sentence_ends(marked):
    assert parts(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize("split", [split_sentences, split_at_punctuation])
def test_blank_text_has_no_sentences(split):
    assert split("") == split(" \n\u3000\x1c") == []


def test_the_thesis_cuts_at_every_stop_comma_and_semicolon():
    expected = ["Well,", "it rose 3.", "5%;", "why? No idea...", "ok"]
    assert parts(" Well, it rose 3.5%; why? No idea... ok ", split_at_punctuation) == expected


def test_random_text_is_covered_in_order_with_nothing_lost():
    fragments = [
        *" \n\r\x1c\xa0.!?…。\"')(-•,😷",
        "Dr",
        "U.S",
        "The ",
        "ok",
        "1",
        "#a",
        "http://a.b",
    ]
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices(fragments, k=generator.randint(1, 14)))
        sentences = parts(text)
        assert all(sentence and sentence == sentence.strip() for sentence in sentences), ascii(text)
        assert "".join("".join(sentences).split()) == "".join(text.split()), ascii(text)


@pytest.mark.parametrize("unit", ["(", ".", ". ", "a.", "。", "!\n"])
def test_a_long_run_of_one_thing_is_one_sentence(unit):
    assert parts(unit * 12_500) == [(unit * 12_500).strip()]
