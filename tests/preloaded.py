"""What the fork server does once, and each command would otherwise do again.

It leaves out PyTorch, which few commands need, and Dask (with Pint, which imports it), which reads its
settings from the environment as it is imported.
"""

import gc
from importlib import import_module

gc.disable()

for name in (
    "zonepilot.app.cli.main",
    "zonepilot.app.cli.site_draft",
    "zonepilot.app.service.serving",
    "zonepilot.analysis.asking.answering",
    "zonepilot.analysis.report.page",
    "zonepilot.analysis.savings.findings",
    "zonepilot.analysis.study.api",
    "zonepilot.io.fitting.fit",
    "zonepilot.io.fitting.from_tables",
    "zonepilot.llm.server",
    "zonepilot.plants.bacnet.driver",
    "bs4",
    "genai_prices.data",
    "httpcore2",
    "openai.resources.chat",
    "piqp",
    "sklearn.cluster",
    "uvicorn.protocols.http.h11_impl",
):
    import_module(name)


def fill_caches():
    from zonepilot.agents.language.template import built_in
    from zonepilot.core.fingerprint import code_fingerprint
    from zonepilot.io.catalogue import own_city, weather_year
    from zonepilot.plants.registry import PLANTS
    from zonepilot.runs.registry import CONTROLLERS
    from zonepilot.runs.settings import Settings

    for registry in (PLANTS, CONTROLLERS):
        list(registry.values())
    for climate in ("Hot_Dry", "Cool_Humid"):
        weather_year(climate, own_city(climate))
    built_in(Settings().built_in_template)
    code_fingerprint()


fill_caches()
gc.freeze()  # or a fork's garbage collection would copy all the memory that it shares with the server
gc.enable()
