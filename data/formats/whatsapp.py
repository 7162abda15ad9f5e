"""Read a chat that WhatsApp has exported, from Android or iOS, in any country's form.

Only the export's own marks make a line a notice. Where in doubt, it is a message.
"""

import logging
import re
from collections.abc import Iterator

from data.decoding import Text
from data.masking import masked
from data.platforms import flat_row
from data.records import Row

log = logging.getLogger(__name__)

_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\ufeff]")  # of direction
_OWN_WORDS = "\u200e"  # WhatsApp puts this mark before its own words: always on iOS, at times else
# A message that was pasted from another chat has no year.
_DAY = r"\u200f?\d{1,4}\u200f?[./-] ?\d\d?\u200f?(?:[./-] ?\d{0,4}\.?|(?=,.{5,12}\]))(?!\d)"
_CLOCK, _WORDS = r"\d\d?(?:(?:[:.]| h )\d\d){1,2}", r"[^\d\[\]:–\n-]{0,14}?"  # such as " p. m."
_STAMP = rf"(?:{_DAY}{_WORDS}{_CLOCK}|{_CLOCK}{_WORDS}{_DAY}){_WORDS}"
# A colon inside quotation marks, as in a group's new name, doesn't end a sender's.
_SENDER = r'(?>["“„«][^"“”»:\n]*["“”»]|(?<=\w)"|[^"“„«\n])+?'
# Android puts a dash after the time, and iOS brackets around it. A notice has no sender.
_START = re.compile(
    rf"(?m)^[\u200e\u200f\ufeff \t]*(?:\[(?P<ios>{_STAMP})\]|(?P<android>{_STAMP})\s[-–])\s"
    rf"(?:(?P<sender>{_SENDER}):(?!\S))?"
)

# What Android writes in place of a whole message. Nothing but its words marks it.
_DELETED = (
    "This message was deleted|You deleted this message"
    "|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht"
    "|Se eliminó este mensaje|Este mensaje fue eliminado|Eliminaste este mensaje"
    "|Mensagem apagada|Esta mensagem foi apagada|Você apagou esta mensagem"
    "|Ce message a été supprimé|Vous avez supprimé ce message"
    "|Questo messaggio è stato eliminato|Hai eliminato questo messaggio"
    "|Dit bericht is verwijderd|Je hebt dit bericht verwijderd"
    "|Pesan ini (?:telah )?dihapus|Anda menghapus pesan ini|Bu mesaj silindi|Bu mesajı sildiniz"
    "|(?:Данное с|С)ообщение удалено|Вы удалили (?:это|данное) сообщение"
    "|تم حذف هذه الرسالة|لقد حذفت هذه الرسالة"
)
_LIVE_LOCATION = (
    "live location shared|Live-Standort wird geteilt|ubicación en tiempo real compartida"
    "|localização (?:em tempo real|atual) compartilhada|position en direct partagée"
    "|localisation en direct partagée|posizione in tempo reale condivisa|live locatie gedeeld"
)
_MISSED_CALL = (
    r"Missed (?:group )?(?:voice|video) call|Verpasster (?:Sprach|Video)anruf"
    r"|(?:Video)?llamada perdida|Chamada de (?:voz|vídeo) perdida|Appel (?:vocal|vidéo) manqué"
)
_NOTICE = re.compile(
    rf"(?i)(?:{_DELETED}|{_LIVE_LOCATION}|{_MISSED_CALL}|null"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
    r"|Waiting for this message(?:\. This may take a while)?"
    r"|Messages and calls are end-to-end encrypted\. (?:No one|Only people) .*"
    r"|[^\W\d]+(?: \w+)? ?: https://maps\.google\.com/\?q=[-\d.,]+)\.?"  # where the sender is
)
_MEDIA = re.compile(  # <Media omitted> or <attached: 1.jpg>, in any language
    r"<(?:[^\W\d]+(?: [^\s\d<>]+){0,3}|[\w ]+ omitted|[\w ]+: [^<>/]+\.\w{3,4})>"
)
_EDITED = re.compile(
    r"(?i) ?<(?:This message was edited|Diese Nachricht wurde bearbeitet|Se editó este mensaje"
    r"|(?:Esta )?Mensagem (?:foi )?editada|Ce message a été modifié|Dit bericht is bewerkt"
    r"|Questo messaggio è stato modificato|Pesan ini (?:telah )?diedit|Bu mesaj düzenlendi"
    r"|Сообщение изменено|تم تعديل هذه الرسالة)\.?>\Z"
)
_ATTACHMENT = re.compile(r"(?P<file>(?P<stem>[^/]+)\.\w{2,5}) \((?P<note>[^()\d]+)\)")
_ATTACHED = re.compile(
    r"(?i)file attached|Datei angehängt|archivo adjunto|(?:arquivo|ficheiro) anexado|fichier joint"
    r"|file allegato|bestand bijgevoegd|file terlampir|dosya ekli|файл добавлен|الملف مرفق"
)
_OWN_FILE_NAME = re.compile(r"[A-Z]{3}-\d{8}-WA\d+\.\w+|.*\.vcf")
_DOCUMENT_NAME = re.compile(r"[^/]*\.\w{3,4} •|[^\s/]+\.(?:pdf|docx?|xlsx?|pptx?|txt|csv|zip)")
_POLL = re.compile(r"(?:POLL|UMFRAGE|ENCUESTA|ENQUETE|SONDAGE|SONDAGGIO) ?:")
_POLL_OPTION = re.compile(r"(?:OPTION|OPCIÓN|OPÇÃO|OPZIONE) ?: .*")


def is_chat(lines: list[str]) -> bool:
    starts = [_START.match(line) for line in lines if line.strip()]
    is_usual = any(starts[:1]) or sum(map(bool, starts)) > len(starts) / 2
    return is_usual and any(start and start["sender"] for start in starts)


def read_chat(text: Text) -> Iterator[tuple[int, Row]]:
    """Each message with its first line. `created_at` is as the phone wrote it, with no zone."""
    content = "\n".join(line.rstrip() for line in text)
    starts = _starts(content)
    above = content[: starts[0].start() if starts else None]
    line, unread = 1 + above.count("\n"), int(bool(above.strip()))
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), None], strict=False):
        if start["sender"] and (said := _typed(content[start.end() : end], start)):
            date = _MARKS.sub("", start["ios"] or start["android"])
            sender = _MARKS.sub("", start["sender"]).strip()
            yield line, flat_row({}, (), text=masked(said), created_at=date, author=sender)
        else:
            unread += 1
        line += content.count("\n", start.start(), end)
    if unread:
        log.warning("%s: not read (%d): notices, attachments, deleted messages", text.name, unread)


def _starts(content: str) -> list[re.Match[str]]:
    """Where each entry starts. A time in another form than the phone's own was typed by someone."""
    starts = list(_START.finditer(content))
    forms = {_form(start) for start in starts if start["sender"]}
    return [start for start in starts if start is starts[0] or _form(start) in forms]


def _form(start: re.Match[str]) -> str:
    """A time's punctuation, and the length of its year."""
    stamp = start["android"] or f"[{start['ios']}]"
    return "".join(re.findall(r"[\[/,:-]|(?<=\d)\.|YYYY", re.sub(r"\d{4}", "YYYY", stamp)))


def _typed(entry: str, start: re.Match[str]) -> str:
    """What the sender typed, less all that WhatsApp added. It may be nothing."""
    entry = entry.strip()
    while pasted := _START.match(entry):
        entry = entry[pasted.end() :].strip()
    first, _, rest = entry.partition("\n")
    if start["ios"] and start[0].startswith(_OWN_WORDS):  # an attachment, after any caption
        caption = re.sub(f"{_OWN_WORDS}.*", "", entry).strip()
        entry = "" if _DOCUMENT_NAME.fullmatch(caption) else caption
    elif start["ios"] and first.startswith(_OWN_WORDS) and not _POLL.fullmatch(first[1:]):
        entry = rest
    elif file := _attachment(first):  # a document's name is repeated where a caption would be
        entry = "" if _MARKS.sub("", rest) in (file["file"], file["stem"]) else rest
    entry = re.sub(f" ?{_OWN_WORDS}<[^<>\n]+>\\Z", "", entry)
    lines = _EDITED.sub("", _MARKS.sub("", entry).strip()).split("\n")
    if _POLL.fullmatch(lines[0]):
        lines = [line for line in lines[1:] if not _POLL_OPTION.fullmatch(line)]
    elif _MEDIA.fullmatch(lines[0]):
        lines = lines[1:]
    said = "\n".join(lines).strip()
    return "" if _NOTICE.fullmatch(said) else said


def _attachment(line: str) -> re.Match[str] | None:
    """A match for "IMG-20250314-WA0001.jpg (file attached)", but not "See a.pdf (last page)"."""
    if not (file := _ATTACHMENT.fullmatch(_MARKS.sub("", line))):
        return None
    is_marked = line.startswith(_OWN_WORDS) or _ATTACHED.fullmatch(file["note"])
    return file if is_marked or _OWN_FILE_NAME.fullmatch(file["file"]) else None
