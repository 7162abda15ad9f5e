"""Every number that the digest is tuned by, and where it came from.

"Validation" is two collections that people labelled, which the model was not trained on while
these were chosen: `python -m benchmarks.rumours --split val`, after `benchmarks.rumour_model
--leave-out`. A number that has no source is a round figure, which was not tuned.
"""


class Settings:
    # Passages
    longest_whole_post = 400  # characters: any tweet. Longer text goes by sentence.
    least_words = 3  # fewer make no claim
    longest_message = 2000  # characters. A longer text that is repeated is still a document.

    # How worth checking a passage or a rumour is, from 0 to 1
    worth_of_routine = 0.4  # ordinary news, against 1 for a check-worthy claim
    least_merit = 0.15  # a passage under it is no claim, and begins no rumour (validation)
    least_worth = 0.35  # a rumour under it is not listed (read on the West Texas tweets)
    cut_off = 0.75  # of its worth counts towards that, if its every wording is cut off

    # Grouping
    same_rumour = 0.5  # the mean cosine down to which groups merge (validation's B-cubed F1)
    # The same for a group of only two wordings. Of the held-out written claims, it joins 85% to
    # their paraphrase and 37% to a near neighbour, where 0.5 joins 95% and 55%.
    same_pair = 0.6
    most_known = 20_000  # of a database's best rumours, which new posts may join

    # Sides
    denial = 0.5  # the chance from which a passage is shown as a denial (validation's precision)
    denial_if_conflicting = 0.15  # the same, where the pair model also finds a conflict
    # The multilingual model sees denials too readily, so its odds of one are multiplied by this.
    # On three events in Spanish and Italian, that spares 9 of the 11 posts that it took for one.
    multilingual_denial_odds = 0.25
    second_hand = 0.85  # a reply's or a repost's chance to head an entry, against an original's
    least_of_a_headline = 0.75  # of its length, for a wording within it to take its place
    versions_compared = 6  # other figures that the pair model reads beside a headline
    wordings_compared = 4  # and other wordings

    # Ranking
    spread_exponent = 0.25  # 16 times the posts double a score (validation: 0.15 to 0.3 are level)
    repost_weight = 0.1  # posts, for the root of the number of reposts

    growing = 1.5  # times the posts of the period before
    carrying_on = 0.9  # of an export's new posts come after the last one's end. It is not tuned.
    grown_sharply = 2  # times the posts that a rumour had when it was dismissed, and at least
    least_sharp_gain = 5  # so many more

    # Searching by meaning
    near_search = 0.19  # the cosine from which a rumour is found (read on a dozen short searches)
    near_for_merging = 0.15  # and from which it is offered for a merger
    most_by_meaning = 10

    # Matching
    # The score from which a check is about a rumour. A longer list has more chance likenesses, so
    # it rises with each tenfold. (Validation's 20 checks; its haystack against Snopes' 10,000.)
    about_check = 0.7
    about_check_per_tenfold = 0.07
    words_weight = 0.1  # of BM25, beside the cosine (the same tweets' MAP@5)
    candidate_checks = 12  # of a long list, read closely for each text (MAP@5 is level from 15)
    stem_letters = 5
    bm25_saturation = 1.2  # k1, as is usual
    bm25_length_normalisation = 0.4  # b, as is usual for short texts

    # Skimming. These were chosen on validation's haystacks, against `--exhaustive`.
    most_read_whole = 2000  # passages or checks. Skimming would save little of so few.
    first_reading = 900  # passages
    passages_per_extra_reading = 100  # of the file, for each one more that is read
    share_read_exponent = 0.85  # of a rough group of n leaders, n to this power are read
    read_per_entry = 50  # doubtful passages
    spare_entries = 5  # which may rise onto the page once they are read
    headlines_read = 6  # more, for an entry that is shown
    denials_read = 5
    near_copy = 0.92  # the student's cosine from which one passage stands in for another
    most_leaders = 12_000  # clustering takes the square of this
    may_follow = 0.7  # the cosine from which a passage follows a leader, once there are so many
    skimming_error = 0.15  # how far a skimmed cosine may be from the true one
    trust_in_student = 0.75  # about its cosine with its teacher, on a new subject
    correction_ridge = 0.3
    restored_length = 0.5  # of an estimated vector, which is short: 0 leaves it, and 1 makes it 1
    most_fitted = 2500  # passages, from which the correction is learnt

    # The user's taste (`python -m benchmarks.app taste --split val`)
    tasted = 400  # the best rumours, among which it may change the order
    marks_for_taste = 500  # the latest
    taste_weight = 4.0
    taste_ridge = 4.0
