"""The folder that `zonepilot teach` writes: a PEFT adapter, and a description of how it was made."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from zonepilot.core.files import read_text, reading, refuse_newer

FORMAT = 1
DESCRIPTION, WORDS, TEACHER = "taught.json", "words.safetensors", "teacher.safetensors"
HEADS = "heads.safetensors"
ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
PLAN, CHECKPOINT = "plan.json", "checkpoint.safetensors"  # until it is finished
CONTROL, NOTES, QUESTIONS = "control", "notes", "questions"
# Each task's back end, which is imported only when it is used.
TASKS = {
    CONTROL: "zonepilot.agents.taught.model:LogModel",
    NOTES: "zonepilot.llm.note_model:NoteModel",
    QUESTIONS: "zonepilot.llm.question_model:QuestionModel",
}
MAX_BYTES = 2_000_000_000


def shipped(task: str) -> Path:
    return Path(str(files("zonepilot.llm") / "adapters" / task))


def folder_of(model: str) -> Path | None:
    """Where this model, such as `taught:control` or `hf:FOLDER`, is one that was taught here."""
    kind, _, name = model.partition(":")
    if kind == "taught":
        return shipped(name)
    return Path(name) if kind == "hf" and Path(name, DESCRIPTION).is_file() else None


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    with reading(path):
        description: dict[str, Any] = json.loads(read_text(path))
        refuse_newer(path, description["format"], FORMAT)
        _ = TASKS[description["task"]]
        return description | {"base": {key: description["base"][key] for key in ("name", "revision")}}
