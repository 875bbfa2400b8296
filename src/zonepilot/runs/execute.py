"""A whole run, new or resumed: assemble, check, loop, compare, record."""

import platform
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError, RunError
from zonepilot.core.files import sole_writer
from zonepilot.core.protocols import Controller, Plant
from zonepilot.core.text import one_line
from zonepilot.core.version import __version__
from zonepilot.language.controller import LanguageController
from zonepilot.models.chat import ChatModel, Usage
from zonepilot.runs.assembly import Assembly
from zonepilot.runs.comparison import compare
from zonepilot.runs.limits import FailureStreak, over_budget
from zonepilot.runs.loop import run_loop
from zonepilot.runs.plugins import require_methods
from zonepilot.runs.record import Run, read_header, tally_steps
from zonepilot.runs.recorder import Recorder, claim_folder, recording, refuse_taken
from zonepilot.runs.replay import recall, replay
from zonepilot.runs.scores import Tally
from zonepilot.runs.settings import Settings, resolved

_LIBRARIES = (
    "numpy",
    "scipy",
    "osqp",
    "scikit-learn",
    "torch",
    "transformers",
    "sentence-transformers",
    "openai",
)
_METHODS = {
    "controller": ("decide", "observe"),
    "plant": ("site", "observe", "apply", "close"),
    "model": ("context_tokens", "count_tokens", "complete"),
}


def run(
    settings: Settings | Run,
    *,
    controller: Controller | None = None,
    plant: Plant | None = None,
    model: ChatModel | None = None,
) -> Run:
    """Run an episode and record it or, given a loaded run, finish that one.

    Your own controller, plant or model takes the place of the one that the settings name. To resume a
    run made with such objects, pass fresh ones again.

    Bad input raises `ValueError`, and a run that fails raises `RuntimeError`. One that `max_cost`
    stops returns, with the status `stopped`. Whatever was recorded before an exception can be resumed.
    """
    return Execution(settings, controller=controller, plant=plant, model=model).run()


class Execution:
    """`folder` is set once there is a record, so that a caller can find it after an exception."""

    def __init__(
        self,
        source: Settings | Run,
        *,
        controller: Controller | None = None,
        plant: Plant | None = None,
        model: ChatModel | None = None,
        on_start: Callable[[Path, int], None] = lambda folder, done: None,
        on_step: Callable[[Transition], None] = lambda transition: None,
    ) -> None:
        if not isinstance(source, Settings | Run):
            raise TypeError(f"run takes Settings or a loaded run, not {type(source).__name__}.")
        given = {"controller": controller, "plant": plant, "model": model}
        self._own = {kind: type(each).__qualname__ for kind, each in given.items() if each is not None}
        for kind, name in self._own.items():
            require_methods(given[kind], name, _METHODS[kind])
        self._stored = source if isinstance(source, Run) else None
        self._settings = resolved(
            source.settings if isinstance(source, Run) else source, own_model=model is not None
        )
        if model is not None and (controller is not None or self._settings.controller != "llm"):
            raise InputError("A model was given, but only the controller llm uses one.")
        if self._settings.policy and self._settings.controller != "ppo":
            raise InputError("--policy goes with --controller ppo.")
        if self._settings.docs and (controller is not None or self._settings.controller != "llm"):
            raise InputError(
                "Only the controller llm reads --docs. `zonepilot rules` turns them into bands for any."
            )
        self._controller, self._plant, self._model = controller, plant, model
        self._on_start, self._on_step = on_start, on_step
        self._closing = ExitStack()
        self.folder: Path | None = None

    def run(self) -> Run:
        assembly = Assembly(self._settings, self._plant, self._model)
        with self._closing:
            self._closing.callback(assembly.plant.close)
            return (
                self._start(assembly) if self._stored is None else self._resume(assembly, self._stored.path)
            )

    def _start(self, assembly: Assembly) -> Run:
        settings = self._settings
        refuse_taken(settings.out)
        controller, header = self._prepare(assembly)
        folder = claim_folder(
            settings.out, f"{assembly.site.name}-{self._own.get('controller', settings.controller)}"
        )
        with sole_writer(folder):
            return self._continue(assembly, controller, folder, header, Tally(assembly.site.step_s))

    def _resume(self, assembly: Assembly, folder: Path) -> Run:
        with sole_writer(folder):
            earlier = read_header(folder)
            if earlier["status"] == "done":
                return Run(folder)
            if earlier["own"] != self._own:
                objects = (
                    ", ".join(f"{kind}={name}(...)" for kind, name in earlier["own"].items()) or "no objects"
                )
                raise InputError(
                    f"Resume {folder} as it was made: by zonepilot.run(load_run(...)), with {objects}."
                )
            controller, header = self._prepare(assembly)
            for name, digest in earlier["inputs"].items():
                if header["inputs"].get(name) != digest:
                    raise InputError(
                        f"Cannot resume {folder}: its {name} changed after it began. Start a new run."
                    )
            if assembly.live:
                tally = recall(folder, assembly.site, controller)
                assembly.live.step = tally.steps
            else:
                tally = replay(folder, assembly.plant, controller)
            return self._continue(assembly, controller, folder, header, tally)

    def _prepare(self, assembly: Assembly) -> tuple[Controller, dict[str, Any]]:
        """All that can be refused is refused here, before anything is written."""
        settings = self._settings
        assembly.remarks.announce()
        name = settings.controller if self._controller is None else None
        backend = assembly.backend if name == "llm" and self._model is None else None
        if backend:
            if (
                settings.max_cost is not None
                and backend.cost_usd(Usage(prompt_tokens=1, completion_tokens=1)) is None
            ):
                raise InputError(
                    f"--max-cost needs the price of {settings.model}, which is unknown. "
                    "Set chat.prompt_usd_per_million and chat.completion_usd_per_million."
                )
            backend.prepare()
        controller = (
            assembly.controller(settings.controller) if self._controller is None else self._controller
        )
        if isinstance(controller, LanguageController):
            controller.preview(assembly.plant.observe())
        weights = backend and backend.version
        return assembly.guarded(controller), {
            "settings": settings.model_dump(mode="json"),
            "site": asdict(assembly.site),
            "hvac_w": assembly.scenario and assembly.scenario.hvac_w.tolist(),
            "cooling_w": assembly.scenario and assembly.scenario.model.network.equipment.cooling_w.tolist(),
            "heating_w": assembly.scenario and assembly.scenario.model.network.equipment.heating_w.tolist(),
            "notes": assembly.remarks.notes + assembly.remarks.warnings,
            "guarded": assembly.is_guarded,
            "own": self._own,
            "inputs": assembly.input_hashes(name) | ({"model": weights} if weights else {}),
            "versions": {
                "zonepilot": __version__,
                "python": platform.python_version(),
                **{library: version(library) for library in _LIBRARIES},
            },
        }

    def _continue(
        self, assembly: Assembly, controller: Controller, folder: Path, header: dict[str, Any], tally: Tally
    ) -> Run:
        with recording(folder, header) as recorder:
            self.folder = folder
            try:
                with self._closing:  # a building is let go before any sums are done
                    self._on_start(folder, tally.steps)
                    stopped = self._loop(assembly, controller, recorder, tally)
                self._finish(assembly, recorder, tally, stopped)
            except BaseException as error:
                # The exception may have come between writing a step and adding it up.
                summary = tally_steps(folder, assembly.site).summary()
                if isinstance(error, KeyboardInterrupt):
                    recorder.set_status("stopped", "Interrupted.", summary=summary)
                else:
                    # Only our own messages are known to hold no secret.
                    cause = (
                        one_line(error) if isinstance(error, InputError | RunError) else type(error).__name__
                    )
                    recorder.set_status("failed", cause, summary=summary)
                raise
        return Run(folder)

    def _loop(
        self, assembly: Assembly, controller: Controller, recorder: Recorder, tally: Tally
    ) -> str | None:
        settings = self._settings
        streak = FailureStreak(settings.max_failures, is_fatal=not (assembly.is_guarded or assembly.live))

        def on_step(transition: Transition) -> None:
            recorder.add(transition)
            tally.add(transition)
            self._on_step(transition)
            streak.add(transition)

        return run_loop(
            assembly.plant,
            controller,
            steps=settings.steps - tally.steps,
            alpha=settings.alpha,
            on_step=on_step,
            reason_to_stop=lambda: (
                over_budget(tally, settings.max_cost)
                or (assembly.live.reason_to_stop() if assembly.live else None)
            ),
        )

    def _finish(self, assembly: Assembly, recorder: Recorder, tally: Tally, stopped: str | None) -> None:
        results: dict[str, Any] = {"summary": tally.summary()}
        if self._settings.compare and assembly.can_repeat and tally.steps:
            comparison = compare(assembly, tally.steps)
            recorder.save_series(comparison.series)
            results = {
                "summary": tally.summary(comparison.scores.get("optimum", {}).get("reward_per_step")),
                "baselines": comparison.scores,
                "warnings": comparison.warnings,
            }
        recorder.set_status("stopped" if stopped else "done", stopped, **results)
