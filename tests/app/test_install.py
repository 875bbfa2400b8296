"""What works with no extras, and what is said of the rest."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import pytest

from zonepilot.core.errors import EXTRAS, explain_missing_extras

ROOT = Path(__file__).parents[2]
OPTIONAL = {module for _, modules in EXTRAS.values() for module in modules}
COMMANDS = """
import sys
from zonepilot.app.cli.main import invoke

for command in sys.argv[1:]:
    sys.argv = ["zonepilot", *command.split()]
    assert not invoke(), command
print(*sys.modules)
"""
# As if they were not installed.
HIDING = f"""
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {OPTIONAL} else find(name, *rest)
"""


def python(program, *arguments):
    return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)


@pytest.mark.slow
def test_the_base_commands_import_no_optional_library():
    Path("notes.txt").write_text("CORE_ZN is closed tomorrow\n")
    Path("mine.toml").write_text('controllers = ["pi"]\n[settings]\nsteps = 2\ndemos = "none"\n')
    result = python(
        COMMANDS,
        "run --controller adaptive --steps 2 --set demo_count=24 --out first",
        "run --controller mpc --steps 2 --no-compare --notes notes.txt --model none",
        "report first",
        "ask first energy? --model none",
        "prompt --model manual --demos none",
        "study mine.toml --jobs 1",
        "list",
    )
    assert result.returncode == 0, result.stderr
    imported = set(result.stdout.splitlines()[-1].split())
    assert "scipy" in imported
    assert not imported & {*OPTIONAL, "plotly"}


@pytest.mark.slow
def test_a_missing_extra_gets_one_line_before_any_work():
    extras = {
        "run": "local",
        "run --model ollama:m": "hosted",
        "run --model manual": "hosted",
        "run --controller pi --preset paper": "local",
        "run --controller pi --weather weather.csv": "data",
        "run --controller pi --plant energyplus": "energyplus",
        "train --out policy": "ppo",
        "mcp .": "mcp",
    }
    program = f"""{HIDING}
from zonepilot.app.cli.main import main

for command in sys.argv[1:]:
    sys.argv = ["zonepilot", *command.split()]
    try:
        main()
    except SystemExit as end:
        print(end.code)
"""
    Path("weather.csv").write_text("time,outdoor\n")
    result = python(program, *extras)
    assert result.stdout.split() == ["2"] * len(extras), result.stderr
    assert [line.partition(" -m pip install ")[2] for line in result.stderr.splitlines()] == [
        f'"zonepilot[{extra}]"' for extra in extras.values()
    ]
    assert not Path("runs").exists()


@pytest.mark.slow
def test_a_program_is_told_the_missing_extra_too():
    program = f"""{HIDING}
from zonepilot import Settings, run, run_study

done = run(Settings(controller="off", steps=1, compare=False))
for call in (lambda: run(Settings(model="ollama:m")), done.to_pandas, lambda: run_study("none.toml")):
    try:
        call()
    except ValueError as error:
        print(str(error).split()[-1])
"""
    result = python(program)
    assert result.stdout.split() == ['"zonepilot[hosted]"', *['"zonepilot[data]"'] * 2], result.stderr


def test_a_module_of_no_extra_is_missed_as_usual():
    with pytest.raises(ModuleNotFoundError), explain_missing_extras():
        import no_such_module  # noqa: F401


@pytest.mark.slow
def test_every_imported_library_comes_with_the_base_or_with_the_extra_that_is_named_for_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {None: project["dependencies"], **project["optional-dependencies"]}
    extra_of = {module: extra for extra, (_, modules) in EXTRAS.items() for module in modules}
    provided = {
        extra: set().union(*map(_modules_of, each)) for extra, each in wanted.items() if extra != "dev"
    }
    for module in filter(find_spec, _imported_libraries() - sys.stdlib_module_names):
        assert module in provided[extra_of.get(module)], module


def _imported_libraries():
    modules = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - {"zonepilot", "pydantic_core"}


def _modules_of(requirement):
    """The top-level names that it installs, by its own list of files."""
    lists = (each.read_text("RECORD") for each in distributions(name=re.match(r"[\w-]+", requirement)[0]))
    return set(re.findall(r"(?m)^\w+", "\n".join(lists)))
