"""What the approval page says of the controller, its models and the data that they are sent."""

from zonepilot.core.text import one_line
from zonepilot.llm.profiles import find_profile
from zonepilot.llm.settings import NO_MODEL, ModelSettings
from zonepilot.plants.live.approval import DataUse
from zonepilot.runs.controllers.kind import controller_kind
from zonepilot.runs.controllers.supervisors import reader_name, reader_server
from zonepilot.runs.registry import CONTROLLERS
from zonepilot.runs.settings import Settings


def data_use(settings: Settings) -> DataUse:
    """For the approval page of any live plant: what decides, what reads the notes, and where each runs."""
    reads, controller = controller_kind(settings.controller).reads, settings.controller
    asks_model = "model" in reads and "supervisor" not in reads
    if "supervisor" in reads:
        inner = settings.supervisor.controller
        controller = CONTROLLERS.match(inner) if inner else "a numeric controller"
    is_own, notes, leaving = ":" in controller, [], []
    if is_own:
        leaving.append(
            f"{controller} is the user's own code. It sees every reading, and may send it anywhere."
        )
    if asks_model:
        sent = (
            "the site's and zones' names, what is known of the building, the time, zone temperatures, "
            "setpoints, comfort bands, weather, any prices, and earlier steps and demonstrations"
        )
        sent += ", the air handlers' readings and settings" * (settings.actuation == "system")
        sent += f", and passages of the documents in {one_line(settings.docs)}" * bool(settings.docs)
        sent += ". No addresses or point names"
        sent += ". Notes show only by what they change, such as the bands" * bool(settings.notes)
        when = "Whenever that code asks" if is_own else "Each step"
        leaving += _sent_to(settings, settings.model, when, "whatever it chooses" if is_own else sent)
    if settings.notes:
        reader = reader_name(settings, reads) or settings.model
        if settings.controller == "patterns" or reader == NO_MODEL:
            reader = "patterns, with no model"
        else:
            sent = "its text, and the zones' names and aliases. No readings"
            leaving += _sent_to(settings, reader, "For each note", sent)
        trusted = " or ".join(settings.supervisor.trusted)
        notes = [
            f"Notes in {one_line(settings.notes)} are read by {reader}. "
            "They can move the bands, and never the limits above.",
            f"A fact waits for `zonepilot facts --approve`{trusted and f', unless its kind is {trusted}'}.",
        ]
    if asked := settings.service.ask_model:
        sent = "its text, and whatever of the record, the notes and the documents the model asks for"
        leaving += _sent_to(settings, asked, "For each question on the service's page", sent) * (
            asked != NO_MODEL
        )
    proposer = settings.model if asks_model and not is_own else controller
    return DataUse(proposer, notes, leaving or ["None for control. Everything is decided on this machine."])


def _sent_to(settings: Settings, name: str, when: str, sent: str) -> list[str]:
    """The page's lines on one model."""
    other = {"model": name, **reader_server(settings, name)}
    chosen = settings if name == settings.model else ModelSettings.checked(other)
    kind = chosen.model.partition(":")[0]
    if chosen.is_served:
        host = find_profile("ollama" if kind == "ollama" else "openai", chosen.base_url).host
        return [f"{when}, to {name} at {host}: {sent}."]
    if chosen.has_own_model:
        return [f"{when}, to {name}, which is the user's own code and may send it anywhere: {sent}."]
    if kind == "manual":
        return [f"{when}, to the person at the terminal, who may paste it anywhere: {sent}."]
    return [f"Nothing to {name}. It runs on this machine, which downloads its weights once."]
