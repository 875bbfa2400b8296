from pydantic import Field

from zonepilot.core.section import Section


class MpcSettings(Section):
    horizon: int = Field(default=10, ge=1, le=96)
    """How many steps MPC plans ahead."""
