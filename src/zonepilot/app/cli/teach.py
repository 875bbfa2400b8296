import shlex
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zonepilot.app.cli import options
from zonepilot.app.cli.options import option
from zonepilot.app.cli.terminal import say
from zonepilot.core.errors import InputError
from zonepilot.core.text import printable

if TYPE_CHECKING:
    from zonepilot.training.teaching.fine_tuning import FineTuningTask
    from zonepilot.training.teaching.settings import TeachingSettings

teach_app = typer.Typer(
    help="Fine-tune a small model, with a LoRA adapter.", no_args_is_help=True, rich_markup_mode=None
)

Out = Annotated[Path | None, option("DIR", "A new folder for the adapter.")]
Resume = Annotated[Path | None, option("DIR", "Finish this teaching, from its last checkpoint.")]
Model = Annotated[str | None, option("hf:NAME", "The model to teach. Default: the built-in one.")]
Export = Annotated[
    Path | None, option("FILE.jsonl", "Write the lessons for a hosted service. With no --out, do only that.")
]
Rank = Annotated[int | None, option("N", "The adapter's rank.")]
Device = Annotated[str | None, option("NAME", "The PyTorch device. Default: a GPU where there is one.")]


@teach_app.command("control")
def control_command(
    context: typer.Context,
    out: Out = None,
    model: Model = None,
    export: Export = None,
    buildings: Annotated[
        list[str] | None,
        option(
            "NAME|FILE", "A building to learn on. May be repeated. Default: nine built-in ones.", "--building"
        ),
    ] = None,
    weathers: Annotated[
        list[str] | None,
        option(
            "NAME|FILE", "Weather to make days up from. May be repeated. Default: all climates.", "--weather"
        ),
    ] = None,
    steps: Annotated[int | None, option("N", "The student's steps, of 96 labels each.")] = None,
    teacher_steps: Annotated[
        int | None, option("N", "The teacher's steps. 0 takes the shipped teacher.")
    ] = None,
    layers: Annotated[int | None, option("N", "How many of the model's layers to keep.")] = None,
    rank: Rank = None,
    scored_steps: Annotated[
        int | None, option("N", "The hours of each case that scores it. Default: 48.")
    ] = None,
    seed: options.Seed = None,
    device: Device = None,
    resume: Resume = None,
) -> None:
    """Teach a model to control a building that it has never seen, from each zone's log alone."""
    from zonepilot.app.cli.table import print_columns
    from zonepilot.llm.taught_folder import CONTROL
    from zonepilot.training.teaching.settings import ControlTeaching

    def make_task(settings: ControlTeaching) -> "FineTuningTask":
        from zonepilot.training.teaching.control import ControlTask

        return ControlTask(settings)

    if description := _teach(CONTROL, ControlTeaching, make_task, context.params):
        print_columns(_regret_table(description["scores"]), ["Cases", "Building", "Start"])
        print(
            printable(
                f"To run it: zonepilot run --preset taught --model {shlex.quote(f'hf:{out or resume}')}"
            )
        )


@teach_app.command("notes")
def notes_command(
    context: typer.Context,
    out: Out = None,
    model: Annotated[
        str | None, option("hf:NAME", "The model to teach. Default: hf:google/flan-t5-base.")
    ] = None,
    start: Annotated[
        str | None,
        option("SPEC", "Go on from taught:notes or hf:DIR, mostly on --lessons. Default: a new adapter."),
    ] = None,
    export: Export = None,
    lessons: Annotated[
        list[Path] | None,
        option("FILE", "Labelled notes of your own, beside the shipped ones. May be repeated."),
    ] = None,
    steps: Annotated[
        int | None, option("N", "Steps, of 16 notes each. Default: 2080, or 100 with --start.")
    ] = None,
    rank: Rank = None,
    scored_notes: Annotated[int | None, option("N", "How many notes score it. Default: all.")] = None,
    seed: options.Seed = None,
    device: Device = None,
    resume: Resume = None,
) -> None:
    """Teach a model to turn notes into facts, for the supervisor and for `zonepilot rules`."""
    from zonepilot.llm.taught_folder import NOTES
    from zonepilot.training.teaching.settings import NotesTeaching

    def make_task(settings: NotesTeaching) -> "FineTuningTask":
        from zonepilot.training.teaching.reading import NotesTask

        return NotesTask(settings)

    if description := _teach(NOTES, NotesTeaching, make_task, context.params):
        counts = "{right} right, {wrong} wrong and {declined} declined".format(**description["scores"])
        print(
            printable(
                f"On the tuning notes, which set its confidence threshold: {counts}.\n"
                "To use it: zonepilot run --controller supervisor --notes FILE "
                f"--model {shlex.quote(f'hf:{out or resume}')}"
            )
        )


@teach_app.command("questions")
def questions_command(
    context: typer.Context,
    out: Out = None,
    model: Annotated[str | None, option("hf:NAME", "The sentence encoder to teach. Default: MiniLM.")] = None,
    export: Export = None,
    lessons: Annotated[
        list[Path] | None,
        option("FILE", "Labelled questions of your own, beside the shipped ones. May be repeated."),
    ] = None,
    steps: Annotated[int | None, option("N", "Steps, of 32 questions each.")] = None,
    rank: Rank = None,
    seed: options.Seed = None,
    device: Device = None,
    resume: Resume = None,
) -> None:
    """Teach a model to tell what a question asks, for `zonepilot ask`."""
    from zonepilot.llm.taught_folder import QUESTIONS
    from zonepilot.training.teaching.settings import QuestionsTeaching

    def make_task(settings: QuestionsTeaching) -> "FineTuningTask":
        from zonepilot.training.teaching.question_task import QuestionsTask

        return QuestionsTask(settings)

    if description := _teach(QUESTIONS, QuestionsTeaching, make_task, context.params):
        counts = (
            "{right} right, {wrong} wrong and {declined} declined. Keywords get {right_by_keywords} right"
        )
        print(f"Of the topics of the lessons that were held out: {counts.format(**description['scores'])}.")
        print(
            printable(f"To use it: zonepilot ask DIR QUESTION --model {shlex.quote(f'hf:{out or resume}')}")
        )


def _teach(
    task: str, kind: type["TeachingSettings"], make: Callable[[Any], "FineTuningTask"], flags: dict[str, Any]
) -> dict[str, Any] | None:
    """The folder's description, unless the lessons were only to be exported."""
    from zonepilot.core.files import refuse_existing, refuse_occupied

    out, resume, export = (flags[name] and Path(flags[name]) for name in ("out", "resume", "export"))
    if resume:
        options.refuse_beside_resume(flags, "device", "export")
    elif out:
        refuse_occupied(out, "Choose another --out, or go on with --resume.")
    elif not export:
        raise InputError("Give --out DIR for a new adapter, --resume DIR, or --export FILE.jsonl.")
    if export:
        refuse_existing(export)
    settings = kind.given({key: value for key, value in flags.items() if value not in (None, (), [])})

    from zonepilot.llm.taught_folder import PLAN
    from zonepilot.training.teaching.fine_tuning import fine_tune, read_plan

    if resume:
        settings = kind.checked(read_plan(resume, task)["settings"])
    if not (folder := resume or out):
        make(settings).export(export)
        return None
    try:
        return fine_tune(make(settings), settings, folder, flags["device"], export)
    except KeyboardInterrupt:
        again = f"Stopped. To go on: zonepilot teach {task} --resume {shlex.quote(str(folder))}"
        say(again if (folder / PLAN).exists() else "Stopped before it began.")
        raise


def _regret_table(rows: list[dict[str, Any]]) -> dict[str, list[str]]:
    names = {"taught": "Taught", "teacher": "Teacher", "adaptive": "Adaptive", "plain": "PI or schedule"}
    offices = [row for row in rows if row["group"] == "offices"]
    summaries = [
        {"group": f"offices, {title}", "building": "", "weather": "", "start": ""}
        | {name: of(row[name] for row in offices) for name in names}
        | {"fallbacks": sum(row["fallbacks"] for row in offices)}
        for title, of in (("median", median), ("worst", max))
    ]
    shown = [*offices, *summaries, *rows[len(offices) :]]
    return {
        "Cases": [row["group"] for row in shown],
        "Building": [row["building"] for row in shown],
        "Start": [f"{row['weather']} {row['start']}" for row in shown],
        **{title: [f"{row[name]:.4f}" for row in shown] for name, title in names.items()},
        "Fallbacks": [str(row["fallbacks"]) for row in shown],
    }
