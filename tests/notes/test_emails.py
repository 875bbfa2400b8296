from datetime import datetime
from email.message import EmailMessage
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from parts import written

from zonepilot.core.errors import InputError
from zonepilot.notes.emails import new_text
from zonepilot.notes.inbox import Inbox
from zonepilot.notes.stamps import stamp_of
from zonepilot.notes.text import UnclearError

NOW = datetime(2027, 3, 5, 12)
NEWS = "The gym is closed tomorrow."
HEADERS = "From: Head <head@example.org>\nSent: Thursday, March 4, 2027 3:30 PM\nTo: Site\n"


@pytest.mark.parametrize(
    ("pasted", "text"),
    [
        (
            f"{HEADERS}Subject: Floor\n\nDear all,\n\n{NEWS}\n\nKind regards,\nHead\nOffice hours: Mon 9-5",
            f"Floor. {NEWS}",
        ),
        (f"{HEADERS}Subject: [EXT] RE: Lab closed\n\n{NEWS}\n\nSent from my iPhone", NEWS),
        (
            f"{NEWS}\n\nOn Mon, 1 Mar 2027 at 09:00, Site <\nsite@example.org> wrote:\n> The lab is shut.",
            NEWS,
        ),
        (f"On 1 Mar 2027, Site wrote:\n> Is the lab shut?\n\n{NEWS}", NEWS),
        (f"{NEWS}\r\n\r\n________\r\n{HEADERS}Subject: Lab\r\n\r\nThe lab is shut.", NEWS),
        (f"{NEWS}\n\nThis e-mail is confidential. Our offices are closed\non Fridays.", NEWS),
        (f"{NEWS}\nThanks\nHead\n\nP.S. So is the lab.", f"{NEWS} P.S. So is the lab."),
        (
            f"FYI\n\n---- Forwarded message ----\n{HEADERS}Subject: Floor\n\n{NEWS}\n-- \nHead",
            f"Floor. {NEWS}",
        ),
        (
            f"Subject: FW: Floor\n\nThis is off.\n\n{HEADERS}Subject: Floor\n\n{NEWS}",
            f"Floor. {NEWS} This is off.",
        ),
        (
            f"Begin forwarded message:\n\n> From: Head\n> Subject: Floor\n>\n> {NEWS}\n>\n> > Lab?",
            f"Floor. {NEWS}",
        ),
        (
            "Betreff: AW: Labor\n\nHallo zusammen,\nmorgen ist zu.\nAm 01.03.2027 schrieb Technik:\n> Heute?",
            "morgen ist zu.",
        ),
        (
            "De : Direction\nObjet : Gymnase\n\nBonjour,\nFermé demain.\nCordialement,\nDirection",
            "Gymnase. Fermé demain.",
        ),
        ("Cerrado mañana.\n\nEl lun, 1 mar 2027 a las 9:00, Centro escribió:\n> ¿Hoy?", "Cerrado mañana."),
        (
            "发件人\uff1a办公室\n主题\uff1a回复\uff1a检修\n\n明天关闭。\n祝好\n--- 原始邮件 ---\n今天",
            "明天关闭。",
        ),
        (f"Kia ora koutou,\n\n{NEWS}\n\nNgā mihi\nSite Manager\nSeason 2027 on sale now", NEWS),
        (f"{NEWS}\n\nOp 2 jul 2027 om 09:12 schreef Beheer:\n> Is the lab shut?", NEWS),
        (
            "Subject: Works\n\nThese are shut.\n\nMain Hall\nMusic Room",
            "Works. These are shut. Main Hall. Music Room.",
        ),
        ("Subject: Use\n\n- Gym: 9 to 11\n- Lab: 2 to 4", "Use. Gym: 9 to 11. Lab: 2 to 4."),
    ],
)
def test_a_pasted_email_is_reduced_to_what_is_new(pasted, text):
    assert new_text(pasted) == text == new_text(text)


@pytest.mark.parametrize(
    "note",
    [
        "Subject: the gym, which is closed. Thanks",
        "From: 9:00\nTo: 17:00\nRoom: Gym",
        "Lab\n> 26 C is too warm",
        "The lab is fine.\nThanks\nBut the gym is closed on Friday.",
        "The lab is fine.\n\nLibrary Closed Friday",
        "Warning: the gym has no heating.\nIt is back on Monday.",
    ],
)
def test_any_other_note_is_left_as_it_is(note):
    assert new_text(note) == note


@pytest.mark.parametrize(
    "text",
    [
        "Thursday, March 4, 2027 3:30 PM",
        "Thu, 4 Mar 2027 14:30:00 +0000 (UTC)",
        "Thu, Mar 4, 2027 at 3:30\u202fPM",
        "Donnerstag, 4. März 2027 um 15:30:10 MEZ",
        "jeudi 4 mars 2027 à 15h30",
        "04.03.2027 15:30",
        "04-MAR-27 15:30",
        "jueves, 4 de marzo de 2027 3:30 p. m.",
        "2027年3月4日 星期四 下午3:30",
        "2027-03-04T14:30:00Z",
        "3/4/2027 15:30",
        "4/3/27 15:30",
        "4 March 2027 at 16:30:00 GMT+2",
        "46450.645833",
    ],
)
def test_a_date_is_read_as_programs_write_it(text):
    assert stamp_of(text, NOW, ZoneInfo("Europe/Berlin"), is_past=True) == datetime(2027, 3, 4, 15, 30)


@pytest.mark.parametrize(("text", "cause"), [("Monday 9:00", "cannot be read"), ("3/4/2027", "month first")])
def test_a_doubtful_date_is_asked_about(text, cause):
    with pytest.raises(UnclearError, match=cause):
        stamp_of(text, NOW, None, is_past=False)


def message(subject, body, **how):
    made = EmailMessage()
    made["From"], made["Subject"], made["Date"] = "a@example.org", subject, "Thu, 04 Mar 2027 23:30:00 +0000"
    made.set_content(body, **how)
    return made


def saved(made, name="note.eml", time_zone=None):
    Path(name).write_bytes(bytes(made))
    (note,) = Inbox(Path(name)).notes(NOW, time_zone)
    return note


def test_a_saved_email_is_one_note_with_its_own_date_under_any_name():
    made = message("Büro", "Hallo,\n\n18 °C genügen.\n\nGruß\nLeitung", charset="latin-1", cte="base64")
    made.add_attachment(b"%PDF", maintype="application", subtype="pdf")
    note, moved = saved(made), saved(made, "other.eml", ZoneInfo("Europe/Berlin"))
    assert (note.text, note.stamp) == ("Büro. 18 °C genügen.", datetime(2027, 3, 4, 23, 30))
    assert (moved.key, moved.stamp) == (note.key, datetime(2027, 3, 5, 0, 30))


def test_html_loses_its_quotes_and_what_is_struck_out():
    html = (
        "<style>p {}</style><div><p>Hi all,</p><p>The <b>gym</b> is closed\n<s>today</s> tomorrow.</p>"
        "<p>Thanks,<br>Head</p></div><blockquote><p>The lab is shut.</p></blockquote>"
    )
    assert saved(message("Re: Lab", html, subtype="html")).text == NEWS
    assert (
        saved(message("Re: Lab", f"<blockquote>Lab?<br>Shut?</blockquote>{NEWS}", subtype="html")).text
        == NEWS
    )


def test_a_forward_has_the_date_of_what_it_forwards():
    inline = saved(message("FW: Floor", f"FYI\n\n{HEADERS}Subject: Floor\n\n{NEWS}"))
    outer = message("Fwd: Floor", "See below")
    outer.replace_header("Date", "Fri, 05 Mar 2027 08:00:00 +0000")
    outer.add_attachment(message("Floor", NEWS))
    assert (inline.text, inline.stamp) == (f"Floor. {NEWS}", datetime(2027, 3, 4, 15, 30))
    assert (saved(outer).text, saved(outer).stamp) == (f"Floor. {NEWS}", datetime(2027, 3, 4, 23, 30))


def test_an_email_pasted_in_a_text_file_runs_to_the_next_stamp():
    text = f"Lab is cold\n{HEADERS}Subject: Floor\n\n{NEWS}\n\nThanks\nHead\n2027-03-05 09:00 Lab is fine\n"
    assert [(each.text, each.stamp) for each in Inbox(Path(written("notes.txt", text))).notes(NOW)] == [
        ("Lab is cold", None),
        (f"Floor. {NEWS}", datetime(2027, 3, 4, 15, 30)),
        ("Lab is fine", datetime(2027, 3, 5, 9)),
    ]


def test_a_file_that_is_no_email_is_refused():
    with pytest.raises(InputError, match="has no From or Subject"):
        Inbox(Path(written("note.eml", NEWS)))
