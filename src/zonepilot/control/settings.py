from pydantic import Field

from zonepilot.core.section import Section


class MpcSettings(Section):
    horizon: int | None = Field(default=None, ge=1, le=96)
    """How many steps MPC plans ahead. Unset, 10, or 24 in a building with mass."""
