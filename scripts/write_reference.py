"""Write the generated halves of docs/cli.md and docs/settings.md from the real help and the real settings."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from zonepilot import Settings
from zonepilot.language.settings import PromptSettings

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- `make reference` writes everything below this line. -->\n"


def commands() -> Iterator[str]:
    for command in ("run", "prompt", "list"):
        arguments = [sys.executable, "-m", "zonepilot", command, "--help"]
        text = subprocess.check_output(arguments, text=True, env={**os.environ, "COLUMNS": "100"})
        yield f"\n## zonepilot {command}\n\n```text\n{text}```"


def settings() -> Iterator[str]:
    yield from table("Top level", Settings, {"Default": Settings()})
    presets = {f"`{name}`": PromptSettings().resolved(name, False) for name in ("informed", "paper")}
    yield from table("[prompt]", PromptSettings, presets)
    for name in ("chat", "mpc"):
        section = getattr(Settings(), name)
        yield from table(f"[{name}]", type(section), {"Default": section})


def table(title: str, section: type[BaseModel], columns: dict[str, BaseModel]) -> Iterator[str]:
    yield f"\n## {title}\n"
    yield f"| Key | {' | '.join(columns)} | Meaning |"
    yield "|---" * (len(columns) + 2) + "|"
    for key, field in section.model_fields.items():
        if not isinstance(field.default, BaseModel):
            values = [getattr(column, key) for column in columns.values()]
            cells = ["" if value is None else f"`{json.dumps(value)}`" for value in values]
            yield f"| `{key}` | {' | '.join(cells)} | {field.description} |"


def pages() -> dict[Path, str]:
    return {
        path: path.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"
        for path, lines in ((DOCS / "cli.md", commands()), (DOCS / "settings.md", settings()))
    }


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8")
