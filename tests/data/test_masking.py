"""Masking takes out what identifies a person, and never a date or a sum."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data.masking import masked, without_sender

PHONES = [
    *("+44 7700 900123", "+447700900123", "+44 (0)20 7946 0958", "0044 7700 900123"),
    *("07700 900123", "07700900123", "(020) 7946 0958", "020-7946-0958", "(+44) 7700 900123"),
    *("(415) 555-0134", "(415)555-0134", "415-555-0199", "415.555.0199", "415 555 0199"),
    *("1-800-555-0199", "+1 415.555.0177", "+1 (415) 555\u20110134", "+1-415-555-0134"),
    *("98765 43210", "+91 98765 43210", "+91-9876543210", "06.12.34.56.78", "06 12 34 56 78"),
    *("+33 6 12 34 56 78", "612 34 56 78", "+34 612 345 678", "+254 712 345 678", "0412 345 678"),
    *("030/1234567", "0171 / 1234567", "+49 171 1234567", "(11) 91234-5678", "8 (916) 123-45-67"),
    *("138 0013 8001", "+86 138 0013 8000", "0803 123 4567", "090-1234-5678", "06-12345678"),
    *("+44\xa07700\xa0900123", "٠٥٠١٢٣٤٥٦٧", "+٩٦٦ ٥٠ ١٢٣ ٤٥٦٧"),
    *("9876543210", "612345678", "13800138001", "447700900123", "2348031234567"),
]
FIGURES = [
    *("05-03-2026 14", "05.03.2026 14", "05/03/26 1400", "2026-03-05 1400", "05 03 2026 14"),
    *("01.02.2025-03.02.2025", "01.02.25-03.02.25", "05. 03. 2026 14", "08.00-17.00 14"),
    *("+1 250 300 450", "+1.250.300.450", "+12 000 000 000", "1 023 456 789 012", "612 345 678"),
    *("+25 300 450 120 euros", "$4155550134", "+1250300450 €", "+1250000000", "1250300450"),
    *("1,250,300,450", "12,34,56,789", "0.000012345678", "3.14159265358", "+12.5 13.7 14.2 15.8"),
    *("2019 2020 2021", "2019-2020", "60000-75000", "60000 75000", "10 20 30 40 50", "09:30-17:45"),
    *("٠٥-٠٣-٢٠٢٦ ١٤", "+20 001 001 001 001", "333.800 2019", "333 800 2019"),
    *("250 000 2025", "192.168.100.200", "978-3-16-148410-0", "1 250 300 450,75", "+48.856613"),
    *("7800000000", "8123456789 people", "Rs 9876543210", "9783161484100", "98765432.10"),
    *("12 345 678 901 023 456 789", "https://x.example/0123456789/a@b.example?id=415-555-0199"),
]


@pytest.mark.parametrize("number", PHONES)
def test_each_usual_spelling_of_a_phone_number(number):
    assert masked(f"Proof from {number}.") == "Proof from [phone]."
    assert without_sender(f"{number}: It cost 4 million.") == "It cost 4 million."


@pytest.mark.parametrize("figure", FIGURES)
def test_dates_sums_and_links_stay(figure):
    assert masked(f"It was {figure} in all.") == f"It was {figure} in all."
    assert without_sender(f"{figure}: a record") == f"{figure}: a record"


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Call me on 9876543210 or 612 345 678", "Call me on [phone] or [phone]"),
        ("Her number is 555-0134. Tel.: 22123456", "Her number is [phone]. Tel.: [phone]"),
        ("Ring 07700 900123 24 hours a day", "Ring [phone] 24 hours a day"),
        ("+44 7700 900123 40 people died", "[phone] 40 people died"),
        ("On 05-03-2026 07700 900123 rang", "On 05-03-2026 [phone] rang"),
        ("07700 900123 07700 900456", "[phone] [phone]"),
        ("415-555-0199/415-555-0134", "[phone]/[phone]"),
        ("请打138 0013 8001吧", "请打[phone]吧"),
        ("Write to ann.lee+tips@mail.example.", "Write to [email]."),
        (
            "https://wa.example/send?phone=447700900123&a=1",
            "https://wa.example/send?phone=[phone]&a=1",
        ),
        ("They call it a loss of 1 250 300 450", "They call it a loss of 1 250 300 450"),
        ("Contact Tracing 2019-2020", "Contact Tracing 2019-2020"),
        ("WhatsApp: 2 000 000 000 users", "WhatsApp: 2 000 000 000 users"),
        ("Call 1 250 300 people", "Call 1 250 300 people"),
    ],
)
def test_the_words_around_a_number(said, kept):
    assert masked(said) == kept


@given(st.integers(0, 10**15), st.sampled_from(",. \xa0'"), st.sampled_from(["", "+", "-"]))
def test_no_sum_of_money_changes(amount, mark, sign):
    text = f"The debt moved by {sign}{amount:,} euros.".replace(",", mark)
    assert masked(text) == text


@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%d-%m-%Y", "%m/%d/%y", "%d.%m.%y", "%Y-%m-%d", "%d %m %Y"]),
    st.integers(0, 999_999),
)
def test_no_date_changes_whatever_figure_follows(day, form, count):
    text = f"On {day:{form}} {count} were hurt."
    assert masked(text) == text


def test_pasted_messages_lose_their_senders_and_nothing_else():
    pasted = (
        "\u202a+44 7700 900123\u202c: Tolls rose\n[25/03, 10:01] +1 415-555-0134: 40 left\nNote: no"
    )
    assert without_sender(pasted) == "Tolls rose\n40 left\nNote: no"
