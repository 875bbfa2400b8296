"""Calendars as programs export them."""


def event(uid="1", start="20270309T180000", end="20270309T200000", title="Yoga", place="Gym", *more, zone=""):
    kind = ";VALUE=DATE" if len(start) == 8 else f";TZID={zone}" * bool(zone)
    lines = [f"UID:{uid}", f"DTSTART{kind}:{start}", f"DTEND{kind}:{end}", f"SUMMARY:{title}", *more]
    return "\n".join(["BEGIN:VEVENT", *lines, *[f"LOCATION:{place}"] * bool(place), "END:VEVENT"])


def calendar(*parts):
    return "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *parts, "END:VCALENDAR", ""])
