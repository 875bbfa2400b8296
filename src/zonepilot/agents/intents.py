"""What a question asks, apart from its zones, times and figures. Keywords tell that with no model."""

import re
from typing import NamedTuple

_WHAT_IF = (
    r"what if|what would|would (?:it|we|that)|suppose|if we|how much (?:\w+ ){0,3}would|impact of"
    r"|savings? (?:from|if|by)|(?:what'?s|whats) the saving|, (?:savings?|cost)\?"
)
_COLD, _WARM = r"cold|chilly|freezing|below|under\b|too cool", r"\bhot|warm|overheat|above|over\b|stuffy"
_BAND = (
    r"\btoo (?:hot|warm|co[lo]|chilly)|comfort|\bband\b|\brange\b|overheat|(?:upper|lower) limit"
    r"|(?:under|over|up to|proper|right) temp|(?:warm|cool) enough"
)
_COOLING, _HEATING = r"cool|\ba/?c\b|air ?con|clg", r"heat|htg"
_SETPOINT = r"set ?point|set (?:to|at|for)|thermostat|target|setting"
_ENERGY = r"energy|electri|kwh|consum|usage|(?<!in )\bused?\b|units"
_COST = r"cost|spen[dt]|\bbill|\bpa(?:y|id)|expensive|cheap|money|dollars|[$£€]"
_CAUSE = (
    r"\bwhy|how come|what (?:made|caused|went wrong|explains)|\bexplain|reason|\bcause|what happened|driving"
)
_UNRECORDED = (
    r"humid|water (?:us|did|bill)|much water|\blight|wi-?fi|solar|who (?:was|left|came)|next (?:month|year)"
    r"|many people (?:came|were|actual)"
)
_FAULT = (
    r"fault|broken|wrong with|technician|engineer|stuck|leak|sensor|window|\bfail|repair|attention|\bok\b"
    r"|(?<!comfort )problem|working(?! hours)|drift|valve|alarm|issue|lost \w* ?capacity"
)
_NOTE = (
    r"\bnotes?\b|\bbook(?:ed|ings)|closure|\bclosed\b|event|\btold\b|\btell you|\bsa(?:id|y) (?:would|that)"
    r"|\bask(?:ed)? (?:you|for)|request|instruct"
)
_MANUAL = (
    r"filter|contractor|\bwho\b|where(?:'?s| is| are| can| do)|how often|policy|procedure|manual|handbook"
    r"|allowed|warranty|\bkeys?\b|how do\b|refrigerant|pressure|notice|serviced|restart"
)
# By topic, the words that must all be there. The first that fits is taken.
_TOPICS = (
    ("other", _UNRECORDED),
    ("request", r"^(?:please |can you |could you )?(?:set|close|shut|turn|keep|make|switch|put)\b"),
    ("what_if_wider", _WHAT_IF, r"wid(?:e|en)|dead ?band|broader"),
    ("what_if_closed", _WHAT_IF, r"\bclos|shut|\boff\b|stop|open\w* (?:\w+ )?(?:at|later)|mothball"),
    ("what_if_open", _WHAT_IF, r"\bopen(?!ing hours)|extend|until|longer"),
    ("what_if_cooling", _WHAT_IF, _COOLING),
    ("what_if_heating", _WHAT_IF, _HEATING),
    ("what_if_thermostat", _WHAT_IF, r"degree|\d|thermostat|set ?point"),
    ("other", _WHAT_IF),
    ("saving", r"\bsav(?:ed|ings?)\b"),
    ("plan", r"\bplan(?!t)"),
    ("why_energy", _CAUSE, f"{_ENERGY}|{_COST}|peak|demand"),
    ("why", _CAUSE),
    ("documents", _MANUAL),
    ("faults", _FAULT),
    ("notes", _NOTE),
    ("plan", r"\bwill\b|going to|tomorrow|expect|tonight"),
    ("control", r"guard|fallback|overrid|shadow|in control"),
    ("site", r"(?:what|which|how many) (?:zones|rooms) (?:are there|do you)|how far back|floor area"),
    ("carbon", r"carbon(?! diox)|emission|emit|co2 for|co2.*kg|kg.*co2"),
    ("co2", r"co2|carbon diox|ppm"),
    ("demand_cost", r"demand.(?:charge|cost|fee|part|portion)"),
    ("peak", r"peak(?! temp)|\bkw\b|demand|draw|\bload\b"),
    ("gas", r"\bgas\b"),
    ("cost", _COST),
    ("energy", f"{_ENERGY}|power"),
    ("outdoor", r"outside(?! (?:of |its|the))|outdoor|weather|ambient|\boat\b"),
    ("setpoints", _SETPOINT, _COOLING, _HEATING),
    ("cooling_setpoint", _SETPOINT, _COOLING),
    ("heating_setpoint", _SETPOINT, _HEATING),
    ("setpoints", _SETPOINT),
    ("band", r"^what.*(?:\bband|range|limits)\b"),
    ("too_cold", _BAND, _COLD),
    ("too_warm", _BAND, _WARM),
    ("discomfort", _BAND),
    (
        "temperature",
        r"temp|warm|cold|\bhot|cool|degrees|read|chilly|above|below|(?:low|high)est|average|\bmax",
    ),
    ("documents", r"\b(?:what|which|when|how|should)\b"),
)
_STATISTICS = {
    "mean": r"average|\bavg\b|\bmean\b|typical|per day",
    "above": r"(?:above|over|past|exceed\w*) -?(?:\d|freez)",
    "below": r"(?:below|under) -?(?:\d|freez)",
    "min": r"lowest|\bmin(?:imum)?\b|how (?:cold|low) did|\blow\b",
    "max": r"highest|\bmax(?:imum)?\b|how (?:hot|high|warm) did|peak|\bhigh\b|\btop\b",
    "down": r"down|lower|drop|\bless\b|reduc|cut|colder",
    "up": r"\bup\b|rais|higher|warmer|increas",
}
_PICKED = {
    "day": r"(?:which|what|est|worst|(?:most|least) \w+) (?:single |week)?(?:day|date)\b",
    "zone": r"(?:which|what|est|worst) (?:room|zone|area|space)\b(?! temp)|\bwhere",
}
_LOW = r"coldest|coolest|lowest|least|cheapest|fewest|quietest|best"
_EXTREMES = (
    r"warmest|hottest|highest|\bmax|\bhigh\b|\bmost\b|biggest|dearest|priciest|heaviest",
    r"coldest|coolest|lowest|\bmin(?!ute)|\blow\b|least|cheapest|smallest|lightest",
)
_MEASURES = ("temperature", "outdoor", "peak", "energy", "cost", "carbon")
_LEAST_CONFIRMED = 0.25
TOPICS = tuple(sorted({each[0] for each in _TOPICS}))
STATISTICS = ("", *_STATISTICS)
PICKS = ("", "zone_high", "zone_low", "day_high", "day_low")


class Intent(NamedTuple):
    """One each of `TOPICS`, `STATISTICS` and `PICKS`."""

    topic: str
    statistic: str = ""
    pick: str = ""


def by_keywords(question: str) -> Intent:
    def has(pattern: str) -> bool:
        return bool(re.search(pattern, question, re.IGNORECASE))

    topic = next((topic for topic, *patterns in _TOPICS if all(map(has, patterns))), "other")
    wanted = ("up", "down") if topic.startswith("what_if") else STATISTICS[1:-2]
    statistic = next((name for name, pattern in _STATISTICS.items() if name in wanted and has(pattern)), "")
    picked = next((name for name, pattern in _PICKED.items() if has(pattern)), "")
    is_picked = picked == "day" or (picked and has(r"est\b|most|least|worst"))
    return Intent(topic, statistic, f"{picked}_{'low' if has(_LOW) else 'high'}" if is_picked else "")


def completed(question: str, intent: Intent) -> Intent:
    """A model's `intent`, with what the question says in so many words: a manual, an average, "which day"."""
    words = by_keywords(question)
    if re.search(r"(?:the|our) (?:handbook|manual)\b", question, re.IGNORECASE):
        return Intent("documents")
    if intent.topic.startswith("what_if"):
        return intent
    is_said = words.statistic == "mean" or (words.statistic in ("above", "below") and not intent.statistic)
    is_picked = words.pick and words.pick[0] != intent.pick[:1]
    return Intent(
        intent.topic, (words if is_said else intent).statistic, (words if is_picked else intent).pick
    )


def confidence(question: str, intent: Intent, chance: float) -> float:
    """In a model's `intent`, to whose topic it gave this `chance`. Keywords confirm it, or contradict it."""
    is_high, is_low = (bool(re.search(each, question, re.IGNORECASE)) for each in _EXTREMES)
    if intent.topic in _MEASURES and is_high != is_low and intent.statistic not in ("above", "below"):
        opposite = ("min", "zone_low", "day_low") if is_high else ("max", "zone_high", "day_high")
        if {*opposite} & {intent.statistic, intent.pick}:
            return 0.0
    topic = by_keywords(question).topic
    if {topic, intent.topic} == {"too_cold", "too_warm"} and chance < 0.9:
        return 0.0
    return 1.0 if chance > _LEAST_CONFIRMED and topic == intent.topic else chance
