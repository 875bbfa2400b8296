"""A whole run, new or resumed: assemble, check, loop, compare, record."""

import logging
import platform
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from inspect import isclass, isfunction
from pathlib import Path
from typing import Any, cast

from zonepilot.agents.demos.selection import require_clustering
from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError, OverBudgetError, RunError, explain_missing_extras, require
from zonepilot.core.files import sole_writer
from zonepilot.core.plugins import require_methods
from zonepilot.core.protocols import Controller, Plant
from zonepilot.core.text import one_line
from zonepilot.core.version import __version__
from zonepilot.io.documents import document_paths
from zonepilot.llm.backends import MODEL_METHODS
from zonepilot.llm.chat import ChatModel
from zonepilot.plants.kind import OpeningError
from zonepilot.plants.registry import PLANT_METHODS
from zonepilot.plants.traits import traits_of
from zonepilot.runs.comparison import compare
from zonepilot.runs.context import RunContext
from zonepilot.runs.controllers.kind import CONTROLLER_METHODS, ControllerKind, controller_kind
from zonepilot.runs.head_start import head_start
from zonepilot.runs.record.reader import Run, read_header, read_steps
from zonepilot.runs.record.writer import Recorder, new_folder, refuse_taken
from zonepilot.runs.recording import Recording
from zonepilot.runs.resume import (
    input_hashes,
    read_site_file,
    refuse_other_parts,
    resumed_header,
    resumed_settings,
)
from zonepilot.runs.session import Session
from zonepilot.runs.settings import Settings, resolved
from zonepilot.runs.setup import Setup
from zonepilot.runs.webhook import Webhook

_LIBRARIES = (
    "numpy",
    "scipy",
    "piqp",
    "scikit-learn",
    "torch",
    "transformers",
    "sentence-transformers",
    "openai",
)
_METHODS = {"controller": CONTROLLER_METHODS, "plant": PLANT_METHODS, "model": MODEL_METHODS}
_UNREAD_HISTORY = "Only the controller adaptive learns from --history, alone or under the supervisor."
_log = logging.getLogger(__name__)


def run(
    settings: Settings | Run,
    *,
    controller: Controller | Callable[..., Controller] | None = None,
    plant: Plant | None = None,
    model: ChatModel | None = None,
    on_step: Callable[[Transition], object] | None = None,
) -> Run:
    """Run an episode and record it or, given a loaded run, finish that one.

    Your own controller, plant or model takes the place of the one that the settings name. To resume a
    run made with such objects, pass fresh ones again. A controller may be given as its class, which is then
    made as `MODULE:CLASS` would be. `on_step` is called with each new step, once that is recorded.

    Bad input raises `ValueError`, and a run that fails raises `RuntimeError`. One that `max_cost`
    stops returns, with the status `stopped`. Whatever was recorded before an exception can be resumed.
    """
    return Execution(settings, controller=controller, plant=plant, model=model, on_step=on_step).run()


class Execution:
    """`folder` is set once there is a record, so that a caller can find it after an exception."""

    @explain_missing_extras()
    def __init__(
        self,
        source: Settings | Run,
        *,
        controller: Controller | Callable[..., Controller] | None = None,
        plant: Plant | None = None,
        model: ChatModel | None = None,
        config: Path | None = None,
        on_start: Callable[[Path, int, RunContext], None] = lambda folder, done, context: None,
        on_step: Callable[[Transition], object] | None = None,
    ) -> None:
        if not isinstance(source, Settings | Run):
            raise TypeError(f"run takes Settings or a loaded run, not {type(source).__name__}.")
        given: dict[str, Any] = {"controller": controller, "plant": plant, "model": model}
        is_class = isclass(controller) or isfunction(controller)
        self._own = {kind: type(each).__qualname__ for kind, each in given.items() if each is not None}
        for kind, name in self._own.items():
            if kind == "controller" and is_class:
                self._own[kind] = given[kind].__qualname__
            else:
                require_methods(given[kind], name, _METHODS[kind])
        self._stored = source if isinstance(source, Run) else None
        unresolved, self._site_file = (
            resumed_settings(source, config)
            if isinstance(source, Run)
            else (source, read_site_file(config) if config else None)
        )
        settings = self._settings = resolved(
            unresolved,
            own_model=model is not None,
            own_live_plant=traits_of(plant).live,
        )
        if controller is None or is_class:
            self._kind = controller_kind(controller or settings.controller)
        else:
            self._kind = ControllerKind(build=lambda context: given["controller"])
        self._name = self._own.get("controller", settings.controller)
        _refuse_unread(settings, self._kind, has_own_model=model is not None)
        self._plant, self._model = plant, model
        self._on_start, self._on_step = on_start, on_step
        self._closing = ExitStack()
        self._webhook = Webhook(settings.webhook_env) if settings.webhook_env else None
        self.folder: Path | None = None

    @explain_missing_extras()
    def run(self) -> Run:
        own_bands = self._stored is None or read_header(self._stored.path)["own_bands"]
        if self._stored is None:
            refuse_taken(self._settings.out)
        try:
            setup = Setup(self._settings, self._plant, self._model, own_bands)
        except OpeningError as error:
            if self._stored is None:
                self._record_failed_opening(error)
            raise
        with self._closing:
            self._closing.callback(setup.close)
            return self._start(setup) if self._stored is None else self._resume(setup, self._stored.path)

    def _record_failed_opening(self, error: OpeningError) -> None:
        """As a run of no steps, which can be resumed."""
        header = {
            "settings": self._settings.model_dump(mode="json"),
            "site": asdict(error.site),
            "own": self._own,
            "inputs": {},
            "versions": library_versions(),
        }
        with new_folder(self._settings.out, f"{error.site.name}-{self._name}") as folder:
            Recorder(folder, header).set_status("failed", one_line(error))
            self.folder = folder

    def _start(self, setup: Setup) -> Run:
        settings = self._settings
        if settings.notes:  # a live run that is resumed without them raises an alarm, and goes on
            document_paths(settings.notes)
        session, header = self._prepare(setup), self._header(setup)
        with new_folder(settings.out, f"{setup.context.site.name}-{self._name}") as folder:
            return self._continue(setup, session, folder, header)

    def _resume(self, setup: Setup, folder: Path) -> Run:
        with sole_writer(folder):
            earlier = read_header(folder)
            if earlier["status"] == "done":
                return Run(folder)
            refuse_other_parts(folder, earlier, self._own, setup)
            session = self._prepare(setup)
            return self._continue(
                setup, session, folder, resumed_header(folder, earlier, self._header(setup))
            )

    def _prepare(self, setup: Setup) -> Session:
        """All that can be refused is refused here, before anything is written."""
        settings, context = self._settings, setup.context
        setup.notices.announce()
        is_own = "controller" in self._own or ":" in self._name
        if self._kind.has_prompt:
            _ = context.model
            context.prepare_models()  # a missing key is found before demonstrations are collected
        _require_extras(settings, self._kind)
        session = setup.session(self._kind, self._name)
        if learnt := context.made(head_start):
            setup.notices.notes.extend(learnt.notices.notes)
            setup.notices.warnings.extend(learnt.notices.warnings)
            # So that a history which is still growing is the same when the run is resumed.
            self._settings = settings.model_copy(update={"history_until": learnt.until})
        elif settings.history:
            raise InputError(_UNREAD_HISTORY)
        if is_own and settings.max_cost is not None and not context.backends:
            raise InputError(
                "--max-cost cannot be kept for your own controller, whose calls are not counted. "
                "Have its constructor take its model from the context."
            )
        context.prepare_models()
        if self._kind.has_prompt:  # so that a bad template is refused now
            cast(Any, session.controller).preview(session.read())
        return session

    def _header(self, setup: Setup) -> dict[str, Any]:
        context, equipment = setup.context, setup.scenario and setup.scenario.model.network.equipment
        return {
            "settings": self._settings.model_dump(mode="json"),
            "site": asdict(context.site),
            "hvac_w": equipment and equipment.rated_w.tolist(),
            "cooling_w": equipment and equipment.cooling_w.tolist(),
            "heating_w": equipment and equipment.heating_w.tolist(),
            "notes": list(dict.fromkeys(setup.notices.notes + setup.notices.warnings)),
            "guarded": setup.is_guarded,
            "live": context.is_live,
            "site_file": self._site_file if context.is_live else None,
            "own_bands": setup.has_own_bands,
            "uses_model": bool(context.backends),
            "own": self._own,
            "inputs": input_hashes(setup, self._kind),
            "versions": library_versions(),
        }

    def _continue(self, setup: Setup, session: Session, folder: Path, header: dict[str, Any]) -> Run:
        recording = Recording(setup, session, folder, header)
        self.folder = folder
        with recording.watching(self._webhook):
            with self._closing:  # a building is released before any sums are done
                self._on_start(folder, recording.tally.steps, setup.context)
                with recording.stepping():
                    stopped = self._take_steps(setup, session, recording)
                plants_own = setup.traits.scores()
            _finish(setup, recording, stopped, plants_own, self._name)
        return Run(folder)

    def _take_steps(self, setup: Setup, session: Session, recording: Recording) -> str | None:
        """Returns why the run stopped early, if it did."""

        def on_step(transition: Transition) -> None:
            recording.add(transition)
            if self._on_step:
                self._on_step(transition)
            recording.raise_alarms(transition)

        session.on_step = on_step
        try:
            for _ in session.steps(self._settings.steps - recording.tally.steps):
                recording.checkpoint_if_due()
        except OverBudgetError as error:
            return str(error)
        is_early = recording.tally.steps < self._settings.steps
        return setup.live.reason_to_stop() if setup.live and is_early else None


def _finish(
    setup: Setup, recording: Recording, stopped: str | None, plants_own: dict[str, object], controller: str
) -> None:
    recorder, tally, warnings = recording.recorder, recording.tally, recording.warnings
    baselines = None
    summary = tally.summary() | plants_own | setup.context.meter.summary()
    is_the_baseline = setup.traits.baselines == (controller,)
    if setup.settings.compare and setup.traits.copy and not (setup.live or is_the_baseline) and tally.steps:
        _log.info("Running the baselines%s.", " and the optimum" if setup.scenario else "")
        asked = [each.comfort for each in read_steps(recorder.folder)] if setup.settings.notes else None
        try:
            comparison = compare(setup, setup.traits.copy, tally.steps, asked)
        except RunError as error:
            if not plants_own:  # which only taking every step again would bring back
                raise
            warnings = [*warnings, f"The baseline could not be run. {one_line(error)}"]
        else:
            recorder.save_series(comparison.series)
            baselines, warnings = comparison.scores, warnings + comparison.warnings
            summary |= tally.summary(baselines.get("optimum", {}).get("reward_per_step"))
    status = "stopped" if stopped else "done"
    recorder.set_status(status, stopped, summary=summary, baselines=baselines, warnings=warnings)


def library_versions() -> dict[str, str]:
    """Of the libraries that can change a result, those that are installed."""
    versions = {"zonepilot": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def _require_extras(settings: Settings, kind: ControllerKind) -> None:
    """Those that would otherwise be missed only once demonstrations were collected or steps taken."""
    if settings.demos == "none":
        return
    if kind.has_prompt and "prompt" in kind.reads and settings.prompt.representative:
        require_clustering()
    if settings.prompt.encoder in ("sentence", "use") and ("demos" in kind.reads or settings.compare):
        require("sentence_transformers", "the sentence encoder", "set prompt.encoder=numeric")


def _refuse_unread(settings: Settings, kind: ControllerKind, has_own_model: bool) -> None:
    if has_own_model and "model" not in kind.reads and (not settings.notes or "supervisor" in kind.reads):
        raise InputError("A model was given, but only the controller llm uses one, or yours by its context.")
    if settings.policy and "policy" not in kind.reads:
        raise InputError("--policy goes with --controller ppo.")
    if settings.history and not {"history", "supervisor"} & {*kind.reads}:
        raise InputError(_UNREAD_HISTORY)
    if settings.docs and "prompt" not in kind.reads:
        raise InputError(
            "Only the controller llm reads --docs. `zonepilot rules` turns them into bands for any."
        )
    if settings.notes and "supervisor" in kind.reads and "notes" not in kind.reads:
        raise InputError("The controller truth is told the true facts, and takes no --notes.")
    if settings.controller_args and "controller_args" not in kind.reads:
        raise InputError("controller_args are for a controller's class, as MODULE:CLASS.")
