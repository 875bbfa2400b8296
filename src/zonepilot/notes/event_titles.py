"""What a calendar event means for the building. Only a title that is understood whole closes anything."""

import re
from contextlib import suppress
from typing import NamedTuple
from unicodedata import normalize

from zonepilot.core.facts import Kind
from zonepilot.notes.interpreting import SiteContext
from zonepilot.notes.text import UnclearError

_CLOSED = re.compile(
    r"\b(?:(?:is |are |will be |ist |bleibt |est )?(?:closed|geschlossen|fermée?s?|cerrad[oa]s?)|closure"
    r"|shut(?: ?down)?|schliessung|schliesstag|betriebsferien|betriebsruhe|fermeture|cierre)\b|关闭|闭馆"
    r"|闭校|停业"
)
_FILLER = re.compile(
    r"\b(?:all day|annual|the|whole|entire|ganztägig|ganzes?|annuelle|anual|de la|del?|du)\b|全天"
)
_BUILDING = re.compile(
    r"(?:building|site|campus|premises|offices?|school|college|facility|company|gebäude|haus|büro|schule"
    r"|betrieb|bâtiment|bureaux?|école|établissement|edificio|oficinas?|colegio|centro|全楼|大楼|全校|学校"
    r"|公司)"
)
_SITE_CALENDAR = re.compile(rf"{_BUILDING.pattern}|holiday|closure|feiertag|^(?:calendar|kalender)$")
_PUBLIC_HOLIDAY = (
    r"(?:public|bank|national|federal|statutory|legal|company) holidays?|(?:gesetzlicher? )?feiertage?"
    r"|(?:jours? )?fériés?|(?:días? )?(?:festivo|feriado)s?(?: nacional)?|法定节?假日|公众假期"
)
_HOLIDAY = re.compile(
    rf"(?:(?:early may|spring|summer|august|may) )?(?:{_PUBLIC_HOLIDAY})"
    r"|(?:christmas|xmas|new year'?s?|thanksgiving|easter)(?: day| holidays?| break)?|good friday"
    r"|easter monday|(?:boxing|memorial|labou?r|independence|canada|australia|anzac) day|juneteenth"
    r"|neujahr(?:stag)?|karfreitag|ostermontag|pfingstmontag|christi himmelfahrt|weihnachten"
    r"|tag der (?:arbeit|deutschen einheit)|(?:[12]\. ?|erster |zweiter )weihnachts(?:feier)?tag|noël"
    r"|jour de l'an|lundi de (?:pâques|pentecôte)|fête (?:du travail|nationale)|ascension|toussaint|navidad"
    r"|año nuevo|viernes santo|día del trabaj(?:o|ador)|fiesta nacional|(?:元旦|春节|清明节|劳动节|端午节"
    r"|中秋节|国庆节)(?:放假|假期)?"
)
_OBSERVED = re.compile(r"\(?\b(?:observed|substitute day|day off)\b\)?|\b20\d\d\b")
_REASON = re.compile(r"\s(?:for|due to|because of|wegen|pour|por)\s")
_USUAL_REASON = re.compile(
    r"(?:\w+ day|(?:staff |school |summer |winter )?(?:holidays?|break|training|maintenance|works|cleaning"
    r"|painting|repairs?|refurbishment|renovation|stocktake|inventory))|summer|winter|half term|\w*ferien"
    r"|inventur|travaux|obras|vacances|vacaciones"
)
_PARTS = re.compile(r"\s[-\u2013\u2014/]\s|[:,;()|\[\]]")
_DOUBT = re.compile(
    r"\?|n't|\d ?(?:[ap]m|h|uhr)\b|\d:\d|\b(?:not?|tb[cd]|maybe|possibl[ey]|if|except|but|only|until|from"
    r"|after|early(?! may)|noon|half|morning|afternoon|(?:re)?open\w*|cancell?ed|postponed|nicht|ausser|ab"
    r"|bis|pas|sauf|excepto|salvo|hasta)\b|不|除|下午|上午"
)
_EQUIPMENT = re.compile(
    r"\b(?:heating|cooling|hvac|boiler|out of (?:service|use|order)|unavailable|not in use|do not book"
    r"|unoccupied|vacant|empty|heizung|chauffage|calefacción)\b"
)
_CANCELLED = re.compile(r"\W*(?:cancell?ed|abgesagt|annulée?|cancelad[oa]|已取消)\b|.*[-(] ?cancell?ed\)?$")
_PEOPLE = re.compile(r"\b(\d{1,4}) ?(?:people|persons|guests|pax|attendees|personen|personnes|personas|人)")


class Described(NamedTuple):
    """An event's words. `labels` are its categories and the first line of its description.

    `calendar` and `file` are names, which may be those of a room.
    """

    title: str
    location: str
    labels: tuple[str, ...]
    calendar: str
    file: str
    is_all_day: bool
    is_tentative: bool


class Meaning(NamedTuple):
    kind: Kind
    zones: tuple[str, ...]
    people: int | None = None


def is_cancelled(title: str) -> bool:
    """As Outlook and people mark it, where the event's status does not."""
    return bool(_CANCELLED.match(_plain(title)))


def meaning_of(event: Described, site: SiteContext) -> Meaning | None:
    """A closure, or the use of known zones. None where its place or its meaning is unknown."""
    title = _plain(event.title)
    places = [_zones(each, site) for each in _places_in(event.location, site)]
    room = re.sub(r" (?:bookings?|calendar)$", "", _plain(event.calendar or event.file))
    located = _together(places, site) if places else _zones(room, site) if _is_name(room, site) else ()
    if _CLOSED.search(title) or (event.is_all_day and _is_holiday(title, event)):
        if event.is_tentative or _DOUBT.search(title) or not all(places):
            return None
        zones = (
            _closed_zones(title, event.calendar, located, site)
            if _CLOSED.search(title)
            else located or site.zones
        )
        return Meaning("closed", zones) if zones else None
    if not places and not located and (named := re.search(r"(?: in | @ )(.+)$", title)):
        located = _zones(named[1], site)
    people = _PEOPLE.search(title)
    is_use = located and not _EQUIPMENT.search(title)
    return Meaning("use", located, int(people[1]) if people else None) if is_use else None


def _plain(text: str) -> str:
    return " ".join(normalize("NFKC", text[:300]).casefold().replace("\u2019", "'").split())


def _is_holiday(title: str, event: Described) -> bool:
    """A calendar of holidays may list observances too, such as Valentine's Day, and says so in a label."""
    parts = [each.strip(" .!") for each in _PARTS.split(_OBSERVED.sub("", title)) if each.strip()]
    labels = [*map(_plain, event.labels)] or re.findall(_PUBLIC_HOLIDAY, _plain(event.calendar or event.file))
    is_dated = all(
        _HOLIDAY.fullmatch(each) or each.endswith(" day") for each in parts
    )  # and of no one region
    is_public = any(re.fullmatch(_PUBLIC_HOLIDAY, each) for each in [*labels, *parts * is_dated])
    is_observance = any(
        re.match("observance|gedenktag|(?:public holiday|feiertag) in ", each) for each in labels
    )
    return is_public or (bool(parts) and all(map(_HOLIDAY.fullmatch, parts)) and not is_observance)


def _closed_zones(title: str, calendar: str, located: tuple[str, ...], site: SiteContext) -> tuple[str, ...]:
    """Nothing for "Car park closed", "Closed session", or "Closed" in an unknown place's calendar."""
    parts = [each for each in _PARTS.split(_REASON.split(title)[0]) if each.strip()]
    if not any(map(_CLOSED.search, parts)):
        return ()
    names = (" ".join(_FILLER.sub(" ", _CLOSED.sub(" ", each)).split()).strip(".!") for each in parts)
    named = [
        name
        for name, part in zip(names, parts, strict=True)
        if not (_HOLIDAY.fullmatch(name) or (_USUAL_REASON.fullmatch(name) and "closed" not in part))
    ]
    found = [_zones_closed_by(each, site) for name in named for each in _places_in(name, site)]
    is_of_the_site = found or located or not calendar or _SITE_CALENDAR.search(_plain(calendar))
    if not (all(found) and is_of_the_site):
        return ()
    zones = _together(found, site) or site.zones
    return located if located and zones == site.zones else zones


def _zones_closed_by(place: str, site: SiteContext) -> tuple[str, ...]:
    """The office is the building, unless some zone is called an office."""
    is_building = _BUILDING.fullmatch(place) and not any(place[:5] in _plain(each) for each in site.names)
    return site.zones if is_building else _zones(place, site)


def _places_in(text: str, site: SiteContext) -> list[str]:
    if _is_name(text, site):
        return [text]
    return [each.strip() for each in re.split(r"[;,()]| (?:and|&|und|et|y) ", text[:300]) if each.strip()]


def _is_name(text: str, site: SiteContext) -> bool:
    return _plain(text) in map(_plain, site.names)


def _zones(place: str, site: SiteContext) -> tuple[str, ...]:
    """A small number alone names no zone: room 3 need not be `ZN_3`."""
    if re.fullmatch(r"(?:room |rm )?\d\d?", _plain(place)) and not _is_name(place, site):
        return ()
    with suppress(UnclearError):
        return site.places.zones_of(place) if place.strip() else ()
    return ()


def _together(found: list[tuple[str, ...]], site: SiteContext) -> tuple[str, ...]:
    """In "Library, main building", the building only says where the library is."""
    named = {
        zone for each in [each for each in found if each and each != site.zones] or found for zone in each
    }
    return tuple(each for each in site.zones if each in named)
