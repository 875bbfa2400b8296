import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

from zonepilot import Settings
from zonepilot.analysis.study.definition import read_study
from zonepilot.app.cli.main import app
from zonepilot.io.building_file import read_building
from zonepilot.io.comfort_file import ComfortFile
from zonepilot.io.facts_file import FactsFile
from zonepilot.io.tariff_file import read_tariff
from zonepilot.plants.boptest.point_map import PointMap
from zonepilot.runs.config import load_settings
from zonepilot.runs.registry import CONTROLLERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
ROOT_COMMAND = typer.main.get_command(app)
COMMANDS = dict(REFERENCE["leaves"](ROOT_COMMAND))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(language):
    return [
        pytest.param(code, id=page.name)
        for page in PAGES
        for code in re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)
    ]


def flags_of(command):
    return {flag for each in command.params if not each.hidden for flag in (*each.opts, *each.secondary_opts)}


def test_the_reference_is_the_real_help_and_settings():
    assert text_of(REFERENCE["PAGE"]) == REFERENCE["page"](), "Run: make reference"


def test_the_reference_shows_every_flag_and_setting():
    text = text_of(REFERENCE["PAGE"])
    for name, command in COMMANDS.items():
        section = text.partition(f"\n### {name}\n")[2].partition("\n#")[0]
        flags = {flag for flag in flags_of(command) if flag.startswith("--")}
        assert flags <= set(re.findall(r"--[\w-]+", section)), name
    for name, value in Settings():
        if isinstance(value, BaseModel):
            section = text.partition(f"\n### [{name}]\n")[2].partition("\n#")[0]
            assert set(type(value).model_fields) <= set(re.findall(r"`(\w+)`", section)), name
        else:
            assert f"\n- `{name}`" in text.partition("\n## Settings\n")[2].partition("\n#")[0]


def test_the_glossary_explains_every_controller():
    assert set(CONTROLLERS) <= set(re.findall(r"`(\w+)`", text_of(ROOT / "docs/glossary.md")))


@each_page
def test_a_page_opens_with_a_command(page):
    assert re.search("```(sh|python)", text_of(page).partition("\n## ")[0])


@each_page
def test_flags_and_settings_named_in_prose_exist(page):
    text = text_of(page)
    assert set(re.findall(r"`(--[\w-]+)", text)) <= {"--help"}.union(*map(flags_of, COMMANDS.values()))
    sections = {name: type(value) for name, value in Settings() if isinstance(value, BaseModel)}
    for name, key in re.findall(rf"`({'|'.join(sections)})\.(\w+)", text):
        assert key in sections[name].model_fields, f"{name}.{key}"


@each_page
def test_paths_named_exist(page):
    for path in re.findall(
        r"(?<![\w/.])(?:src|tests|scripts|benchmarks|examples|docs)/[\w./-]*\w", text_of(page)
    ):
        assert (ROOT / path).exists(), path


@pytest.mark.slow
@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, capsys):
    exec(code, {"__name__": "example"})
    assert bool(capsys.readouterr().out) == ("print(" in code)


@pytest.mark.parametrize("code", blocks("sh"))
def test_shell_examples_use_real_commands_flags_and_names(code):
    for line in code.splitlines():
        program, *words = shlex.split(line, comments=True)
        command = ROOT_COMMAND
        while program == "zonepilot" and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert program in ("zonepilot", "make", "source", "python", "export")
        if program == "make":
            assert words[0] in " ".join(re.findall(r"^([a-z ]+):", text_of(ROOT / "Makefile"), re.M)).split()
        flags = command.make_context(program, words).params if program == "zonepilot" else {}
        if program == "zonepilot" and command.name == "notes":  # its --start is a model, and no date
            flags["model"] = flags.pop("start") or flags["model"]
        for key in flags.keys() & {"building", "weather", "controller", "model", "preset", "plant", "start"}:
            for value in filter(None, [flags[key]] if isinstance(flags[key], str | None) else flags[key]):
                assert Settings(**{key: value})


READERS = {
    "building": read_building,
    "map": PointMap.read,
    "comfort": ComfortFile.read,
    "facts": FactsFile.read,
    "tariff": read_tariff,
    "study": lambda path: read_study(path, {}).cells(path.parent, {}),
}


@pytest.mark.parametrize("code", blocks("toml"))
def test_toml_examples_are_valid(code):
    """An example opens with a comment that names its kind, unless it is settings."""
    Path("example.toml").write_text(code, encoding="utf-8")
    read = READERS.get(code.removeprefix("# ").partition(".toml")[0], lambda path: load_settings(path, {}))
    assert read(Path("example.toml"))


@each_page
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\((?!https:)([^)#]*)(#([^)]+))?\)", text_of(page)):
        text = (page.parent / target if target else page).read_text(encoding="utf-8", errors="replace")
        headings = [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall("^#+ (.*)", text, re.M)
        ]
        assert not anchor or anchor in headings, f"{target}#{anchor}"
