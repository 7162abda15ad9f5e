"""Chats, as messages with dates and without their senders."""

import json
import re

import pytest

from claimbert.analyst.digest.identity import sort_out
from claimbert.analyst.digest.reading import posts_of_one_file
from data.errors import InputError
from tests.data.reading import CASES, case, lines, texts, trees
from tests.data.test_reader_fuzz import zipped

DAM = "The Harwick dam leaked 40 million litres last year."
WHATSAPP = (CASES / "chats/whatsapp.txt").read_text(encoding="utf-8")


def dated(records):
    return [(post.text, post.date) for post in posts_of_one_file(records)]


@pytest.mark.parametrize("options", [{}, {"transcript": True}, {"whole_files": True}])
def test_whatsapp(options, caplog):
    records = case("chats/whatsapp.txt", **options)
    assert dated(records) == [
        (DAM, "2025-03-14 20:05"),
        (DAM, "2025-03-15 09:17"),
        (DAM, "2025-03-16 18:41"),
        ("Good morning all\nsee you later", "2025-03-17 07:30"),
    ]
    assert [record.line for record in records] == [2, 3, 4, 6]
    assert "not read (2): notices" in caplog.text


@pytest.mark.parametrize(
    "start",
    [
        "3/14/25, 8:05\u202fPM - ",
        "14/03/2025, 8:05\xa0pm - ",
        "14/3/25, 8:05 p.\xa0m. - ",
        "14/03/2025 20:05 - ",
        "14.03.25, 20:05 - ",
        "14-03-2025 20:05 - ",
        "14/03/25 20.05 - ",
        "14/03/2025 à 20:05 - ",
        "2025-03-14 20 h 05 - ",
        "2025/3/14 下午8:05 - ",
        "2025. 3. 14. 오후 8:05 - ",
        "14.03.25, 8:05 abends – ",
        "١٤\u200f/٣\u200f/٢٠٢٥، ٨:٠٥ م - ",
        "[3/14/25, 8:05:09\u202fPM] ",
        "[14.03.25, 20:05:09] ",
        "[14.3.2025 klo 20.05.09] ",
        "[2025-03-14, 8:05:09 PM] ",
        "[20:05, 14/03/2025] ",
    ],
)
@pytest.mark.parametrize("sender", ["\u202a+44 7700 900123\u202c", '~\u202fOrla "Ol" Venn'])
def test_whatsapp_in_each_country_and_on_each_phone(read, start, sender):
    content = f"{start}{sender} joined\r\n{start}{sender}: Note: {DAM}\r\n\r\nShare it\r\n"
    assert dated(read(content, "a.txt")) == [(f"Note: {DAM}\n\nShare it", "2025-03-14 20:05")]


def test_what_whatsapp_wrote_itself_is_no_text(read):
    android = [
        'Orla changed the subject from "a" to "News: Harwick"',
        *("Orla: <Medien ausgeschlossen>", "Orla: Pim Tollan.vcf (file attached)", "Orla:"),
        *("Orla: This message was deleted", "Orla: null", "Orla: POLL:\nOPTION: yes (2 votes)"),
        f"Orla: IMG-20250314-WA0001.jpg (Datei angehängt)\n{DAM}",
        f"Orla: {DAM} <This message was edited>",
    ]
    content = "".join(f"14/03/2025, 20:05 - {each}\n" for each in android)
    assert texts(read(content, "a.txt")) == [DAM] * 2
    ios = [
        "[14/03/2025, 20:05:01] Street: \u200eOrla Venn hat +44 7700 900123 hinzugefügt.",
        "\u200e[14/03/2025, 20:05:02] Orla: \u200e<attached: 00000012-PHOTO.jpg>",
        "\u200e[14/03/2025, 20:05:03] Orla: Dam.pdf • \u200e3 pages \u200edocument omitted",
        f"\u200e[14/03/2025, 20:05:04] Orla: {DAM} \u200eBild weggelassen",
        f"[14/03/2025, 20:05:05] Orla: {DAM} \u200e<This message was edited>",
    ]
    assert texts(read("\n".join(ios), "_chat.txt")) == [DAM] * 2


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("@447700900123 and @\u2068Pim Tollan\u2069 lied", "@user and @user lied"),
        ("Call +44 7700 900123 or 07700 900123.", "Call [phone] or [phone]."),
        ("See wa.me/447700900123 or +1 (555) 010-0123", "See wa.me/[phone] or [phone]"),
        ("[13/03, 09:00] Pim Tollan: Tolls rose", "Tolls rose"),
        ("Debt is +12 000 000 000, or 1 023 456 789 012, on 01-02-2025 at 10", None),
        ("Agenda\n14/03 10:30 - the vote", None),
    ],
)
def test_no_number_or_mention_is_left_in_a_message(read, said, kept):
    assert texts(read(f"14/03/2025, 20:05 - Orla: {said}", "a.txt")) == [kept or said]


def test_whatsapps_zip_and_two_exports_of_one_chat(read):
    files = {"_chat.txt": WHATSAPP, "1-PHOTO.jpg": b"\xff\xd8\xff", "2-scan.pdf": b"%PDF-"}
    records = read(zipped(files), "WhatsApp Chat - Orla Venn.zip")
    assert texts(records) == texts(case("chats/whatsapp.txt"))
    posts = sort_out(
        [posts_of_one_file(each) for each in (records, case("chats/whatsapp.txt"))]
    ).new
    assert len(posts) == 4 and "Orla" not in repr(posts)


def test_messenger(read, caplog):
    said = "The Harwick clinic {} charge patients £40 for each flu jab last winter."
    assert dated(case("chats/messenger.json")) == [
        (said.format("didn’t"), "2025-03-14 20:05"),
        (said.format("did"), "2025-03-14 20:03"),
    ]
    assert texts(case("chats/messenger.json", posts_at="messages"))[1] == said.format("did")
    assert len(case("chats/messenger.json", text="content")) == 2
    contents = ["Zoë sent an attachment.", "Zoë added Pim to the group.", "@Zoë Orr it is £4"]
    chat = {"participants": [{"name": "Zoë Orr"}]}
    chat["messages"] = [{"sender_name": "Zoë Orr", "content": each} for each in contents]
    garbled = json.loads(json.dumps(chat, ensure_ascii=False).encode().decode("latin-1"))
    assert texts(read(lines(garbled), "message_1.json")) == ["@user it is £4"]
    assert "not read (2): direct messages, notices" in caplog.text


def test_metas_other_exports(read):
    message = {"senderName": "Zoë", "text": "It is £4", "timestamp": 1741982700000}
    encrypted = {"participants": ["Zoë"], "threadName": "Zoë_1", "messages": [message]}
    post = {"timestamp": 1741982700, "data": [{"post": "It is Â£4"}], "title": "Zoe updated"}
    for value in (encrypted, [post]):
        assert dated(read(lines(value), "a.json")) == [("It is £4", "2025-03-14 20:05")]


def test_discord(read):
    records = case("chats/discord.json")
    assert trees(records) == ["101 .102"] and dated(records)[0] == (DAM, "2025-03-14 20:05")
    assert records[1].fields["url"] == "https://discord.com/channels/9/8/102"
    export = json.loads((CASES / "chats/discord.json").read_text())
    export["messages"] = [
        {"type": "RecipientAdd", "content": "Added orla to the group."},
        {"type": "Default", "content": "@Pim T <@12> no", "mentions": [{"nickname": "Pim T"}]},
        {"type": "Default", "content": "", "forwardedMessage": {"content": DAM}},
    ]
    assert texts(read(lines(export), "a.json")) == ["@user @user no", DAM]


@pytest.mark.parametrize(
    "content",
    [
        '<!DOCTYPE html>\n<html><div class="from_name">Orla</div><div class="text">Hi</div>',
        "=" * 62 + "\nGuild: Town\nChannel: general\n",
    ],
)
def test_a_chat_whose_senders_would_be_read_as_text_is_refused(read, content):
    with pytest.raises(InputError, match="export it as JSON"):
        read(content, "messages.txt")


def test_telegrams_polls_and_rich_messages(read):
    assert texts(case("chats/telegram_poll.json")) == ["Fares doubled 😮"]
    assert texts(case("chats/telegram_rich.json"))[1] == "Ferry fares rose 40% last year."
    parts = [{"type": "plain", "text": "It did "}, {"type": "bold", "text": {"text": "not"}}]
    blocks = [{"text": {"type": "concat", "text": parts}}, {"items": [{"text": {"text": "One"}}]}]
    messages = [{"rich_message": {"blocks": blocks}}, {"text": "Call +44 7700 900123"}]
    chat = {"type": "personal_chat", "messages": [{"type": "message"} | m for m in messages]}
    assert texts(read(lines(chat), "a.json")) == ["It did not\n\nOne", "Call [phone]"]


def test_telegrams_escapes(read):
    assert texts(case("chats/telegram_x_escape.json"))[1] == "Fares rose 40%\f last year."
    many = "[" + ",".join([r'"C:\\x0C \\\x1B\x01"'] * 9000) + "]"
    assert set(texts(read(many, "a.json"))) == {"C:\\x0C \\\x1b\x01"}
    with pytest.raises(InputError, match="not valid JSON"):
        read(r'["\xZZ", "and some more text after it"]', "a.json")


def android(*messages):
    return "".join(f"14/03/2025, 20:05 - Orla: {message}\n" for message in messages)


@pytest.mark.parametrize(
    ("name", "count"), [("chat_lost_messages.txt", 5), ("whatsapp_link_to_pdf.txt", 3)]
)
def test_links_dates_and_sums_stay_in_their_messages(name, count, caplog):
    typed = re.split(r"(?m)^25/03/2026, .*?: ", (CASES / "chats" / name).read_text())[1:]
    assert texts(case(f"chats/{name}")) == [message.strip() for message in typed]
    assert len(typed) == count and not caplog.text


@pytest.mark.parametrize(
    "said",
    [
        "The ministry hid it in report.pdf",
        "The deaths are in report.pdf (last page)",
        "It is at <https://gov.example/report.pdf>",
        "The mayor said <this is a lie>",
        "<The mayor took all of the money>",
        "Deaths omitted",
        "location: https://news.example/where-the-dam-burst",
        "The dam burst here: see https://maps.google.com/?q=50.1,8.1",
        "Choose\nOPTION: leave (and pay 40 million)\nnull",
        "Messages and calls are end-to-end encrypted, but the police read them",
        "This message was deleted by the censors",
        "Timeline\n12.03.2025 10:00 - the dam burst\n12/03/25, 11:00 - 40 died",
    ],
)
def test_a_message_that_looks_like_a_notice_is_kept_whole(read, said):
    assert texts(read(android("Hi", said), "a.txt")) == ["Hi", said]
    assert texts(read(f"[14/03/2025, 20:05:01] Orla: {said}", "a.txt")) == [said]


def test_no_phone_number_or_address_reaches_a_post():
    posts = posts_of_one_file(case("chats/phones.txt"))
    assert [re.findall(r"\d+", post.text) for post in posts] == [
        [figure] for figure in ("30", "90", "45", "12", "8", "600")
    ]
    assert not re.search("(?i)zelda|yorick|xavier|7700", repr(posts))


def test_androids_notices_in_other_languages(read, caplog):
    assert texts(case("chats/whatsapp_de_android.txt")) == ["Die Brücke kostete 40 Millionen Euro."]
    assert "not read (3)" in caplog.text
    content = android(
        *("Se eliminó este mensaje.", "Mensagem apagada", "تم حذف هذه الرسالة", "<Médias omis>"),
        "ubicación: https://maps.google.com/?q=40.4,-3.7",
        "\u200eRapport 2025.pdf (plik w załączniku)\nRapport 2025.pdf",
        "VID-20250314-WA0002.mp4 (fil bifogad)",
        f"<Media omitted>\n{DAM}",
        f"{DAM} <Se editó este mensaje.>",
        f"POLL:\n{DAM}\nOPTION: true (2 votes)",
    )
    content += "14/03/2025, 20:06 - Orla hat den Betreff zu „Neu: Damm“ geändert.\n"
    content += f"14/03/2025, 20:07 - Pim 6'2\": {DAM}\n"
    assert texts(read(content, "a.txt")) == [DAM] * 4


def test_a_whatsapp_time_is_kept_as_the_phone_wrote_it():
    [record] = case("chats/whatsapp_de_android.txt")
    assert record.fields["created_at"] == "25.03.26, 10:02"
    assert dated([record])[0][1] == "2026-03-25 10:02"


def test_only_metas_own_words_are_a_notice(read):
    assert texts(case("chats/messenger_to_the_group.json")) == [
        *("The mayor gave 2 million euros to the group.", "That is false.")
    ]
    said = ["The minister left the group.", "Zoë added 2 million euros to the group."]
    said += ["The mayor reacted angrily to your message", "The army started a call for recruits"]
    notices = ["Zoë Orr left the group.", "You sent an attachment.", "Reacted 😮 to your message "]
    messages = [{"content": content} for content in said + notices]
    messages += [{"content": "Zoë hat die Gruppe verlassen.", "type": "Unsubscribe"}]
    messages += [{"content": "The video call ended.", "call_duration": 4}]
    chat = {"participants": [{"name": "Zoë Orr"}]}
    chat["messages"] = [{"sender_name": "Zoë Orr"} | message for message in messages]
    assert texts(read(lines(chat), "message_1.json")) == said


def test_slacks_messages(read, caplog):
    marked_up = "<@U02> <!here> R&amp;D in <#C1|tips>: <https://a.example/1.pdf> <mailto:a@b.org|a>"
    day = [
        {"text": marked_up, "ts": "1741982700.000100", "thread_ts": "1741982700.000100"},
        {"text": "<@U02> has joined", "ts": "1741982710.000100", "subtype": "channel_join"},
        {"text": "No", "ts": "1741982760.000200", "thread_ts": "1741982700.000100"},
        {"text": "", "ts": "1741982820.000300", "attachments": [{"text": DAM}]},
    ]
    records = read(json.dumps([{"type": "message"} | each for each in day]), "2025-03-14.json")
    assert dated(records) == [
        ("@user @here R&D in #tips: https://a.example/1.pdf [email]", "2025-03-14 20:05"),
        ("No", "2025-03-14 20:06"),
        (DAM, "2025-03-14 20:07"),
    ]
    assert trees(records) == ["1741982700.000100 .1741982760.000200", "1741982820.000300"]
    assert "not read (1)" in caplog.text


def test_telegrams_pages(read, caplog):
    records = case("chats/telegram_messages.html")
    assert dated(records) == [
        ("The new ferry cost the county 40 million dollars.", "2026-03-25 09:00"),
        ("Tap water in Elmford has three times the legal lead limit.", "2026-03-25 10:00"),
        ("The council closed nine libraries last year.", "2026-03-25 11:00"),
    ]
    assert "Elmford News" not in repr(records)
    page = """<html><body><div class="page_header"><div class="text bold">Orla</div></div>
    <div class="history">
     <div class="message service" id="message-1"><div class="body details">5 March 2026</div></div>
     <div class="message service" id="message6"><div class="body details">Orla joined</div></div>
     <div class="message default clearfix" id="message7"><div class="body">
      <div class="pull_right date details" title="05.03.2026 10:00:00">10:00</div>
      <div class="forwarded body"><div class="from_name">Pim
       <span class="date details" title="01.01.2020 08:00:00">01.01.2020</span></div>
       <div class="text">It cost <s>40</s>4 million &amp; more.<br>Call 07700 900123</div>
      </div></div></div>
     <div class="message default clearfix joined" id="message8"><div class="body">
      <div class="pull_right date details" title="05.03.2026 10:01:00">10:01</div>
      <div class="reply_to details">In reply to <a href="#go_to_message7">this message</a></div>
      <div class="media_poll"><div class="question bold">Is it so?</div></div></div></div>"""
    records = read(page, "messages2.html")
    assert dated(records) == [
        ("It cost 4 million & more.\nCall [phone]", "2026-03-05 10:00"),
        ("Is it so?", "2026-03-05 10:01"),
    ]
    assert trees(records) == ["7 .8"] and "not read (1): service messages" in caplog.text


def test_a_telegram_accounts_private_chats_are_read_only_one_by_one(read, caplog):
    kinds = ["personal_chat", "saved_messages", "bot_chat", "public_channel", "private_supergroup"]
    chats = [
        {"type": kind, "id": number, "messages": [{"id": 1, "type": "message", "text": kind}]}
        for number, kind in enumerate(kinds)
    ]
    assert texts(read(lines({"chats": {"list": chats}}), "result.json")) == kinds[3:]
    assert "not read (3): private chats" in caplog.text
    assert texts(read(lines(chats[0]), "result.json")) == ["personal_chat"]


@pytest.mark.parametrize(
    ("kind", "shown"), [("public_channel", "+44 7700 900123"), ("private_channel", "[phone]")]
)
def test_only_a_public_telegram_channel_keeps_its_phone_numbers(read, kind, shown):
    chat = {"type": kind, "messages": [{"id": 1, "type": "message", "text": "+44 7700 900123"}]}
    assert texts(read(lines(chat), "result.json")) == [shown]


def test_telegrams_mentions_are_masked(read):
    rest = " and @ann_lee saw https://blog.example/@bo_ray at 5 @ the pier"
    shown = ["@user and @user saw https://blog.example/@bo_ray at 5 @ the pier"]
    parts = [{"type": "mention_name", "text": "Orla Byrne", "user_id": 7}, rest]
    chat = {"type": "private_group", "messages": [{"id": 1, "type": "message", "text": parts}]}
    assert texts(read(lines(chat), "result.json")) == shown
    name = '<a href="" onclick="return ShowMentionName()">Orla Byrne</a>'
    message = f'<div class="message default" id="message1"><div class="text">{name}{rest}</div>'
    assert texts(read(f'<html><body><div class="history">{message}', "messages.html")) == shown
