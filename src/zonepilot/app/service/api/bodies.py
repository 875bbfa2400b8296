"""What several routes take or give."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import AfterValidator, BaseModel, StringConstraints

from zonepilot.core.text import printable

LAST = 2**62
Number = Annotated[int, Path(ge=1, lt=LAST)]
Before = Annotated[int, Query(ge=1, le=LAST, description="Only those with a lower id, for the next page.")]
Most = Annotated[int, Query(ge=1, le=500)]


def _on_one_line(text: str) -> str:
    return printable(" ".join(text.split()))


Line = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_on_one_line)]


class Done(BaseModel):
    """What will happen, in words."""

    message: str
