"""From settings to a folder with a scored LoRA adapter, for any task. One left half done is finished."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save
from torch import Tensor
from transformers import AutoConfig

from zonepilot.core.errors import InputError
from zonepilot.core.files import make_folder, read_text, reading, refuse_newer, sole_writer, write_atomically
from zonepilot.core.version import __version__
from zonepilot.llm.chat import Message
from zonepilot.llm.hub import loading
from zonepilot.llm.taught_folder import (
    ADAPTER_CONFIG,
    ADAPTER_WEIGHTS,
    CHECKPOINT,
    DESCRIPTION,
    FORMAT,
    PLAN,
    read_description,
)
from zonepilot.llm.weights import device_of, version_of
from zonepilot.training.teaching.settings import TeachingSettings


class FineTuningTask(Protocol):
    """`data` is a hash of all that its lessons are made from."""

    task: ClassVar[str]
    data: str

    def teach(self, folder: Path, device: Any, export: Path | None) -> dict[str, Any]:
        """Save the weights, and give what the description must say of them."""

    def export(self, path: Path) -> None: ...

    def scores(self, folder: Path) -> dict[str, Any]:
        """`scores`, and whatever else of the description they settle."""


def fine_tune(
    task: FineTuningTask, settings: TeachingSettings, folder: Path, device: str | None, export: Path | None
) -> dict[str, Any]:
    """The folder's description."""
    plan = {
        "format": FORMAT,
        "task": task.task,
        "settings": settings.model_dump(mode="json"),
        "data": task.data,
    }
    chosen = device_of(device)
    revision = _revision(settings.base)
    make_folder(folder)
    with sole_writer(folder):
        if not (folder / DESCRIPTION).exists():
            if (folder / PLAN).exists() and read_plan(folder, task.task) != plan:
                raise InputError(f"Cannot resume {folder}: what it learns from changed after it began.")
            _write(folder / PLAN, plan)
            learnt = task.teach(folder, chosen, export)
            base = {"name": settings.base, "revision": revision}
            _write(folder / DESCRIPTION, plan | {"zonepilot": __version__, "base": base, **learnt})
        elif export:
            task.export(export)
        description = read_description(folder)
        if "scores" not in description:
            description |= task.scores(folder.absolute())
            _write(folder / DESCRIPTION, description)
        for name in (CHECKPOINT, PLAN):
            (folder / name).unlink(missing_ok=True)
    return description


def read_plan(folder: Path, task: str) -> dict[str, Any]:
    path = next((folder / name for name in (PLAN, DESCRIPTION) if (folder / name).exists()), None)
    if path is None:
        raise InputError(f"{folder} holds no teaching to resume: it has no {PLAN}. Start one with --out.")
    with reading(path):
        plan = json.loads(read_text(path))
        refuse_newer(path, plan["format"], FORMAT)
        if plan["task"] != task:
            raise InputError(f"{folder} was begun by `zonepilot teach {plan['task']}`, and is resumed so.")
        return {key: plan[key] for key in ("format", "task", "settings", "data")}


def _revision(name: str) -> str | None:
    """The hub's commit. An adapter fits only the weights that it was taught on."""
    with loading(name):
        AutoConfig.from_pretrained(name, trust_remote_code=False)
    return None if Path(name).is_dir() else version_of(name)


def _write(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode())


def with_new_adapter(model: Any, rank: int, **options: Any) -> Any:
    return get_peft_model(model, LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear", **options))


def adapter_weights(model: Any) -> list[Tensor]:
    return [each for each in model.parameters() if each.requires_grad]


def save_adapter(model: Any, folder: Path) -> None:
    """As PEFT saves one, but in half precision, and each file whole or not at all."""
    config = model.active_peft_config.to_dict() | {"inference_mode": True}
    write_atomically(folder / ADAPTER_CONFIG, json.dumps(config, indent=1, default=sorted).encode())
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    save_weights({name: each.half() for name, each in weights.items()}, folder / ADAPTER_WEIGHTS)


def save_weights(weights: dict[str, Tensor], path: Path) -> None:
    write_atomically(path, save({name: each.detach().cpu().contiguous() for name, each in weights.items()}))


def export_chats(chats: Iterable[Sequence[Message]], path: Path) -> int:
    """As JSON Lines of `messages`, which hosted fine-tuning services take. Returns how many."""
    lines = [
        json.dumps({"messages": list(map(Message.as_dict, each))}, ensure_ascii=False) + "\n"
        for each in chats
    ]
    write_atomically(path, "".join(lines).encode())
    return len(lines)
