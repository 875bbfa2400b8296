"""What a part has learnt from its steps, as JSON and arrays, with no pickle.

A class names in `LEARNT` the attributes that `observe` changes. They are loaded into a part that was made
in the same way, by the same code.
"""

import io
import json
from collections import Counter, deque
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from pkgutil import resolve_name
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

_COLLECTIONS = {each.__name__: each for each in (list, tuple, set, deque)}
_MAPPINGS = {each.__name__: each for each in (dict, Counter)}
_MOST_INLINE = 1000  # items of an array that is kept in the JSON


class NotSavableError(TypeError):
    """A part, such as a user's controller, does not say what it has learnt."""


def packed(parts: list[object], **header: object) -> bytes:
    """As an `.npz` file, whose first array is the JSON of the `header` and the `parts`."""
    arrays: list[Any] = []
    text, content = json.dumps(header | {"parts": encoded(parts, arrays)}), io.BytesIO()
    np.savez(content, np.frombuffer(text.encode(), np.uint8), *arrays, allow_pickle=False)
    return content.getvalue()


def unpacked(content: bytes) -> tuple[dict[str, Any], list[Any]]:
    """The header, whose `parts` are for `decoded`, and the arrays."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        text, *arrays = archive.values()
    return json.loads(text.tobytes()), arrays


def encoded(value: Any, arrays: list[Any]) -> Any:
    """Large arrays are added to `arrays`. All that is not a plain value becomes `[kind, content]`."""
    kind = type(value)
    if isinstance(value, np.ndarray | np.generic):
        if value.size > _MOST_INLINE:
            arrays.append(value)
            return ["stored", len(arrays) - 1]
        plain = value.astype(str) if value.dtype.kind == "M" else value
        return ["array", [plain.ravel().tolist(), value.dtype.str, value.shape]]
    if value is None or kind in (bool, int, float, str):
        return value
    if hasattr(kind, "LEARNT"):  # of the class, since a user's wrapper may pass on what it is asked
        return ["part", {name: encoded(getattr(value, name), arrays) for name in value.LEARNT}]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, [encoded(each, arrays) for each in value]]
    if kind in _MAPPINGS.values():
        return [kind.__name__, encoded(list(value.items()), arrays)]
    if kind is datetime:
        return ["datetime", [value.isoformat(), getattr(value.tzinfo, "key", None)]]
    if kind is date:
        return ["date", value.isoformat()]
    if kind.__name__ == "Tensor":
        return ["tensor", encoded(value.numpy(), arrays)]
    names = [each.name for each in fields(value)] if is_dataclass(value) else getattr(value, "_fields", None)
    if names is None or not kind.__module__.startswith("zonepilot."):
        raise NotSavableError(kind.__qualname__)
    content = {name: encoded(getattr(value, name), arrays) for name in names}
    return ["record", [f"{kind.__module__}:{kind.__qualname__}", content]]


def decoded(stored: Any, arrays: list[Any], fresh: Any = None) -> Any:
    """`fresh` is the value in a new part. Parts within it are filled in, and not made again."""
    if not isinstance(stored, list):
        return stored
    kind, content = stored
    if kind == "stored":
        return arrays[content]
    if kind == "array":
        return np.array(content[0], content[1]).reshape(content[2])[()]
    if kind == "part":
        for name in fresh.LEARNT:
            object.__setattr__(fresh, name, decoded(content[name], arrays, getattr(fresh, name)))
        return fresh
    if kind in _COLLECTIONS:
        parts = (
            fresh if isinstance(fresh, list | tuple) and len(fresh) == len(content) else [None] * len(content)
        )
        items = [decoded(each, arrays, part) for each, part in zip(content, parts, strict=True)]
        return deque(items, fresh.maxlen) if kind == "deque" else _COLLECTIONS[kind](items)
    if kind in _MAPPINGS:
        return _MAPPINGS[kind](dict(decoded(content, arrays)))
    if kind == "datetime":
        time = datetime.fromisoformat(content[0])
        return time.astimezone(ZoneInfo(content[1])) if content[1] else time
    if kind == "date":
        return date.fromisoformat(content)
    if kind == "tensor":
        return resolve_name("torch:tensor")(decoded(content, arrays))
    return _record_class(content[0])(**{name: decoded(each, arrays) for name, each in content[1].items()})


def _record_class(name: str) -> Any:
    """A stored file may make our own dataclasses and named tuples, and call nothing else."""
    found = resolve_name(name) if name.startswith("zonepilot.") else None
    is_ours = isinstance(found, type) and found.__module__.startswith("zonepilot.")
    if not (is_ours and (is_dataclass(found) or hasattr(found, "_fields"))):
        raise ValueError(name)
    return found
