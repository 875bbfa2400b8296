"""Every plant, by name."""

from zonepilot.core import plugins
from zonepilot.core.registry import Registry
from zonepilot.plants.kind import PlantKind
from zonepilot.plants.traits import traits_of

PLANT_METHODS = ("site", "observe", "apply", "close")
PLANTS: Registry[PlantKind] = Registry(
    "plant",
    {
        "simulator": "zonepilot.plants.simulator:SIMULATOR",
        "energyplus": "zonepilot.plants.energyplus.plant:ENERGYPLUS",
        "boptest": "zonepilot.plants.boptest.plant:BOPTEST",
        "bacnet": "zonepilot.plants.bacnet.opening:BACNET",
        "homeassistant": "zonepilot.plants.homeassistant.opening:HOME_ASSISTANT",
    },
)


def plant_kind(name: str) -> PlantKind:
    """Of a built-in name, or of a `MODULE:CLASS`, whose class attribute `traits` says whether it is live."""
    if name in PLANTS:
        return PLANTS[name]
    return PlantKind(
        open=lambda settings, notices: plugins.instantiate(name, PLANT_METHODS, **settings.plant_args),
        actuations=(),
        live=traits_of(plugins.find(name)).live,
        has_bands=True,
        title=lambda settings: name,
    )
