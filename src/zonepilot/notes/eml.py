"""An e-mail as a mail program saves it."""

from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from typing import NamedTuple

from zonepilot.core.errors import InputError
from zonepilot.core.files import reading
from zonepilot.notes.emails import Email, email_of, remarks_in

MAX_EML_BYTES = 25_000_000
_BLOCKS = ("p", "div", "li", "tr", "h1", "h2", "h3", "h4", "hr", "pre")


class Message(NamedTuple):
    """`calendar` is the text of the invitation that it carries, if any."""

    email: Email
    calendar: str = ""


def read_eml(content: bytes, name: str) -> Message:
    """Attachments are passed over, but for an invitation and a forwarded e-mail."""
    with reading(name, "cannot be read as an e-mail"):
        message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
        if not (message["From"] or message["Subject"]):
            raise InputError(f"{name} is not an e-mail: it has no From or Subject. Save it again as .eml.")
        parts = (each for each in message.walk() if each.get_content_type() == "text/calendar")
        return Message(_email(message), next(map(_text, parts), ""))


def _email(message: EmailMessage) -> Email:
    body = message.get_body(("plain", "html"))
    if body and not _text(body).strip():
        body = message.get_body(("html",))
    text = _text(body) if body else ""
    text = _html_as_text(text) if body and body.get_content_subtype() == "html" else text
    for part in message.iter_attachments():
        if part.get_content_type() == "message/rfc822":
            inner = _email(part.get_content())
            return inner._replace(text=f"{inner.text} {remarks_in(text)}".strip())
    email = email_of(str(message["Subject"] or ""), text)
    return email._replace(sent=email.sent or str(message["Date"] or ""))


def _text(part: MIMEPart) -> str:
    from bs4 import UnicodeDammit

    if not isinstance(content := part.get_payload(decode=True), bytes) or not content:
        return ""
    encodings = [part.get_content_charset("utf-8"), "utf-8", "windows-1252"]
    # Outlook says GB2312 of any simplified Chinese.
    encodings[0] = "gb18030" if encodings[0] == "gb2312" else encodings[0]
    return UnicodeDammit(content, encodings).unicode_markup or ""


def _html_as_text(html: str) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(" ".join(html.split()), "html.parser")
    for each in page.find_all(["head", "style", "script", "del", "s", "strike"]):
        each.extract()
    for each in page.find_all("br"):
        each.replace_with("\n")
    for each in page.find_all(["td", "th"]):
        each.append(" ")
    for each in page.find_all(_BLOCKS):
        each.insert_before("\0")
        each.append("\0")
    for each in reversed(page.find_all("blockquote")):
        each.replace_with("".join(f"\0> {line}\0" for line in _unmarked(each.get_text()).split("\n")))
    return _unmarked(page.get_text())


def _unmarked(text: str) -> str:
    """Where several blocks meet, one line ends."""
    return "\n".join(each.removesuffix("\n") for each in text.split("\0") if each.strip(" "))
