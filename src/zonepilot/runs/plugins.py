"""Users' own classes, named as `MODULE:CLASS`."""

import importlib
import inspect
import sys
from pathlib import Path
from typing import Any

from zonepilot.core.errors import InputError
from zonepilot.core.names import suggest
from zonepilot.core.observation import Site
from zonepilot.core.text import one_line


def instantiate(name: str, site: Site, methods: tuple[str, ...]) -> Any:
    """The class is given the site, if it takes an argument."""
    factory = _find(name)
    instance = factory(site) if inspect.signature(factory).parameters else factory()
    require_methods(instance, name, methods)
    return instance


def source_of(name: str) -> bytes:
    """The module's file, so that a resumed run notices an edit."""
    path = getattr(inspect.getmodule(_find(name)), "__file__", None)
    return Path(path).read_bytes() if path else b""


def require_methods(instance: object, name: str, methods: tuple[str, ...]) -> None:
    for method in methods:
        if not hasattr(instance, method):
            raise InputError(f"{name} lacks {method!r}. It needs: {', '.join(methods)}.")


def _find(name: str) -> Any:
    module_name, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:  # an installed command does not look in the working folder
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name.removesuffix(".py"))
    except (ImportError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(f"Cannot import {name}: {one_line(error)}.") from None
    if not callable(getattr(module, attribute, None)):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(f"{module_name} has no class {attribute!r}. {suggest(attribute, classes)}")
    return getattr(module, attribute)
