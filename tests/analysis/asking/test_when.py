from datetime import datetime

import pytest

from zonepilot.analysis.asking.when import TimeReader
from zonepilot.notes.text import NoteText

RECORDED = datetime(2027, 1, 20), datetime(2027, 3, 11, 15)  # to a Thursday


def read(words, is_month_first=False, looks_ahead=False):
    def written(period):
        ends = (f"{each:%m-%d %H:%M}".removesuffix(" 00:00") for each in (period.start, period.end) if each)
        return " ".join(filter(None, ("/".join(ends), period.days, period.hours)))

    return "; ".join(
        map(written, TimeReader(NoteText(words), RECORDED, is_month_first, looks_ahead).periods())
    )


@pytest.mark.parametrize(
    ("words", "periods"),
    [
        ("how warm is it", ""),
        ("right now", "03-11 15:00/03-11 15:00"),
        ("yesterday", "03-10/03-11"),
        ("last night", "03-10 20:00/03-11 06:00"),
        ("at 2am last night", "03-11 02:00/03-11 02:00"),
        ("on Tuesday morning", "03-09 06:00/03-09 12:00"),
        ("on Friday", "03-05/03-06"),
        ("last Thursday", "03-04/03-05"),
        ("Tuesday last week", "03-02/03-03"),
        ("at 9 this morning", "03-11 09:00/03-11 09:00"),
        ("at 8pm", "03-10 20:00/03-10 20:00"),
        ("9 to 5 on Monday", "03-08 09:00/03-08 17:00"),
        ("2-4pm yesterday", "03-10 14:00/03-10 16:00"),
        ("between 10pm yesterday and 6 this morning", "03-10 22:00/03-11 06:00"),
        ("from midnight to 6am today", "03-11/03-11 06:00"),
        ("since Monday", "03-08/03-11 15:00"),
        ("Monday to Wednesday", "03-08/03-11"),
        ("last week", "03-01/03-08"),
        ("this week than last", "03-08/03-15; 03-01/03-08"),
        ("last week and the week before", "03-01/03-08; 02-22/03-01"),
        ("in the last 3 days", "03-08 15:00/03-11 15:00"),
        ("over the weekend", "03-06/03-08"),
        ("on weekdays last week, 8am to 6pm", "03-01/03-08 weekdays 08:00-18:00"),
        ("the week of 24 Feb", "02-22/03-01"),
        ("15 to 21 February", "02-15/02-22"),
        ("Feb 27 through March 2", "02-27/03-03"),
        ("on the 28th", "02-28/03-01"),
        ("from the 2nd to the 5th", "03-02/03-06"),
        ("Tue 9 March", "03-09/03-10"),
        ("2027-03-04", "03-04/03-05"),
        ("3/2", "02-03/02-04"),
        ("3/8", "03-08/03-09"),
        ("2/24", "02-24/02-25"),
        ("in February", "02-01/03-01"),
        ("saturday vs sunday", "03-06/03-07; 03-07/03-08"),
        ("the fitter comes tomorrow, so how was it yesterday", "03-10/03-11"),
        ("last week, including nights and the weekend", "03-01/03-08"),
        ("Monday morning or afternoon", "03-08 06:00/03-08 12:00; 03-08 12:00/03-08 18:00"),
        ("at 9am and at 3pm on Monday", "03-08 09:00/03-08 09:00; 03-08 15:00/03-08 15:00"),
        ("Monday night into Tuesday morning", "03-08 20:00/03-09 06:00"),
        ("since 6pm yesterday", "03-10 18:00/03-11 15:00"),
        ("the weekend of 27 Feb", "02-27/03-01"),
        ("last week, 3/1 to 3/5", "03-01/03-06"),
        ("this Friday", "03-12/03-13"),
        ("everywhere in the current plan", ""),
        ("it sat in the sun, and may be hot", ""),
    ],
)
def test_periods_are_read_backwards_from_now(words, periods):
    assert read(words) == periods


def test_a_site_in_fahrenheit_writes_the_month_first():
    assert read("3/2", is_month_first=True) == "03-02/03-03"


@pytest.mark.parametrize(
    ("words", "periods"),
    [
        ("on Friday", "03-12/03-13"),
        ("at 8am", "03-12 08:00/03-12 08:00"),
        ("at midnight tonight", "03-12/03-12"),
    ],
)
def test_a_plan_looks_ahead(words, periods):
    assert read(words, looks_ahead=True) == periods


@pytest.mark.parametrize("words", ["on 31 February", "45/45", "in the last 99999999999 days"])
def test_an_impossible_date_is_named(words):
    with pytest.raises(ValueError, match="is not a date"):
        read(words)
