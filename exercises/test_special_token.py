"""Build a special token. docs/exercises.md has the task.

python -m pytest exercises/test_special_token.py
"""

import claimbert
from claimbert.models.loader import TrainedModel
from tests import toy
from tokenizer import normalize_tweet, vocabulary


def test_a_number_becomes_the_token():
    assert "[NUM]" in vocabulary.PLACEHOLDERS, "add it to PLACEHOLDERS, in tokenizer/vocabulary.py"

    def normalized(text):
        return normalize_tweet(text, placeholders=vocabulary.PLACEHOLDERS)

    assert normalized("rent rose 12 times") == "rent rose [NUM] times", "add a rule to `_rules`"
    assert normalized("from 1,200.50 to 3.") == "from [NUM] to [NUM] ."
    assert normalized("covid19 on the A1") == "covid19 on the A1", "digits in a word are no number"
    assert normalized("@amy 7 https://t.co/12 <3") == "[MEN] [NUM] [URL] heart", "move the rule"


def test_a_new_model_reads_it_and_an_old_one_reads_as_before(tmp_path):
    assert "[NUM]" in vocabulary.PLACEHOLDERS, "add it to PLACEHOLDERS, in tokenizer/vocabulary.py"
    start, out = toy.write_toy_model(tmp_path), tmp_path.with_name("num-model")
    claimbert.train("claim", toy.posts(), init=start, max_steps=1, out=out)

    def tokens(model):
        preprocessor = TrainedModel(model, "claim").preprocessor
        [ids] = preprocessor.pieces(["rent rose 12"])
        return [preprocessor.tokenizer.pieces[each] for each in ids]

    assert tokens(out) == ["rent", "rose", "[NUM]"]
    assert tokens("ready-tiny") == ["rent", "rose", "12"], "give the rule `only_with`"
