"""Failures that a user can act on. Each message is one line that names the cause and the fix."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

# Each extra, with what it is for and the modules that it brings. A module in two is listed under the smaller.
EXTRAS = {
    "hosted": ("models on a chat server", ("openai", "genai_prices", "sklearn")),
    "local": (
        "local models and sentence encoders",
        (
            *("torch", "transformers", "huggingface_hub", "peft", "llguidance", "sentence_transformers"),
            *("anyascii", "opencc", "text_to_num"),
        ),
    ),
    "ppo": ("training PPO", ("stable_baselines3",)),
    "data": ("CSV files, PDFs and DataFrames", ("pandas", "babel", "pint", "pvlib", "pypdf", "statsmodels")),
    "bacnet": ("BACnet", ("bacpypes3", "tzlocal")),
    "serve": (
        "the service",
        (
            *("fastapi", "uvicorn", "asgi_cross_origin_protection", "limits", "prometheus_client", "segno"),
            "threadpoolctl",
        ),
    ),
    "mcp": ("an MCP server", ("mcp",)),
    "cluster": ("studies on a Dask cluster", ("dask", "distributed")),
    "energyplus": ("EnergyPlus", ("pyenergyplus",)),
}
_EXTRA_OF = {module: extra for extra, (_, modules) in EXTRAS.items() for module in modules}


class InputError(ValueError):
    """A setting or file is wrong. The command line exits with status 2."""


class RunError(RuntimeError):
    """A run cannot go on, for a reason outside its inputs. The command line exits with status 1."""


class WriteError(RunError, OSError):
    """The disk is full, or will not take a file."""


class OverBudgetError(RunError):
    """A call to a model was not made, since it could have passed the cap on cost. A run stops in order."""


class MissingExtraError(InputError, ImportError):
    """An optional library, the module `name`, is not installed."""

    @property
    def extra(self) -> str:
        return _EXTRA_OF[str(self.name)]


def require(module: str, purpose: str = "", alternative: str = "") -> None:
    """Refuse now what would need this optional module later. `purpose` is by default that of its extra."""
    if find_spec(module) is None:
        raise _missing(module, purpose, alternative)


@contextmanager
def explain_missing_extras() -> Iterator[None]:
    """Around an entry point, or as its decorator: a failed import of an optional library names its extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA_OF:
            raise
        raise _missing(error.name) from None


def _missing(module: str, purpose: str = "", alternative: str = "") -> MissingExtraError:
    # pip reads the extras of the copy that is installed, whether it came from a clone, a wheel or a git URL.
    extra = _EXTRA_OF[module]
    error = MissingExtraError(
        f'The extra "{extra}" is needed for {purpose or EXTRAS[extra][0]} (no module {module}). '
        f"{f'Either {alternative}, or install' if alternative else 'Install'} it: "
        f'{shlex.quote(sys.executable)} -m pip install "zonepilot[{extra}]"'
    )
    error.name = module
    return error
