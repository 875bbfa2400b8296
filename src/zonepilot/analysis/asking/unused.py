"""Words that change what is asked, and that no call takes up. An answer would be to another question."""

from zonepilot.core.errors import InputError
from zonepilot.notes.text import NoteText

# Each is sought once the zones, times and threshold have been taken, and have left \x00 in their place.
EXCEPTION = r"\b(?:except|excl\w*|(?:apart|aside) from|other than|besides|not (?:count|includ)ing|but not)\b"
_SECOND_CHANGE = r"\b(?:clos|shut|open)\w* .* (?:and|plus) (?:also )?(?:drop|lower|rais|turn|reduc|cut)\w*"
_QUALIFIER = (
    rf"{EXCEPTION}|\b(?:(?:second|third|2nd|3rd|next|two|three|five)[- ](?:\w+est|most|worst|least)|median"
    r"|top (?:two|three|five)|deviation|degree[- ]days|(?:without|minus|net of) (?:the )?demand|unit price"
    r"|(?:per|a|an|each) (?:sq\w*|m2|ft2|kwh|guest|head|person|visitor)|per (?:unit|hour|week|month|night)"
    r"|how many (?:\w+ )?(?:days|nights|times|mornings|rooms|zones)|(?:which|what|\w+est) (?:week|night)"
    r"|average (?:daily |overnight )?(?:high|low|peak|max\w*|min\w*)|swing|spread|between the \w+est)\b"
)
_SHARE = r"\b(?:percent\w*|fraction|proportion|what share)\b|what %"
_UNMEASURED = (
    r"\b(?:fridges?|freezers?|refrigerators?|minibars?|water|supply air|discharge|flow|humidity|dampers?"
    r"|lighting|solar|wind|rainfall|dew ?point|fan speed)\b"
)
_DAYS = (
    r"\b(?:(?:first|second|third|fourth|final|last) (?:\w+ )?(?:weeks?|half|days|\x00+) (?:of|in)\b"
    r"|(?:first|second|third|final|previous|prior|following|normal|typical|usual) \x00|before last"
    r"|(?:day|night|month) (?:before|after)|(?:previous|prior|following) day|same (?:time|days?|period)"
    r"|(?:mid|start of|end of|beginning of)[- ]\x00)|\x00+ (?:before|after|prior|earlier)\b(?! [\w\x00])"
    r"|o'?clock|quarter (?:past|to)|\d\.\d+\.\d|(?<![\w.:£$€-])(?<!above )(?<!over )(?<!below )(?<!under )"
    r"(?<!than )(?:[12]?\d|3[01])(?:st|nd|rd|th)?\b(?! ?(?:°|deg|[CF]\b|kw|%|[.,]\d))"
)
_TIME = (
    r"\b(?:(?:at|for|by|before|after|until) (?:opening|closing)|when we (?:opened|closed|shut)|first thing"
    r"|dawn|dusk|sun(?:rise|set)|breakfast|lunch|dinner|tea ?time|check-?(?:in|out)|daytime|(?:on|off).peak"
    r"|peak.(?:hours|rates?|price|period|window|tariff)|(?:out of|after|outside(?: \w+)?).hours|unoccupied"
    r"|during (?:the|that|our) (?!\x00|morning|afternoon|evening|night|whole)\w+)"
)
_NO_DATE = (
    r"\b(?:christmas|easter|thanksgiving|holidays?|term|semester|quarter|winter|summer|autumn|billing|ago"
    r"|last|(?:week|month|year|fortnight)s?)\b"
)


def refuse_unused(
    text: NoteText, periods: int = 0, has_clocks: bool = False, is_measure: bool = True
) -> None:
    """`periods` is how many were read. A measure is a reading, a total or discomfort, and not a what-if."""
    checks = (
        (_UNMEASURED, is_measure, "It has no measure of {!r}."),
        (_QUALIFIER if is_measure else f"{EXCEPTION}|{_SECOND_CHANGE}", True, "No tool allows for {!r}."),
        (_SHARE, is_measure and periods < 2, "No tool works out {!r}. Ask for the figures."),
        (_DAYS if periods else f"{_DAYS}|{_NO_DATE}", is_measure, "Give dates or times in place of {!r}."),
        (_TIME, is_measure and not has_clocks, "Give times of day in place of {!r}."),
    )
    for pattern, applies, reason in checks:
        if applies and (found := text.find(pattern)):
            raise InputError(reason.format(text.whole[found.start() : found.end()].strip()))
