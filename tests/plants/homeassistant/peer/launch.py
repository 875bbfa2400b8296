"""Starts Home Assistant with only what configuration.yaml names, and so with no discovery or cloud.

Usage: launch.py FOLDER PORT. The first start makes the users and areas, and records past.json as history.
"""

import asyncio
import json
import sys
from datetime import datetime, timedelta
from pathlib import Path

from homeassistant import bootstrap, runner
from homeassistant.auth.models import TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN
from homeassistant.components import demo, recorder
from homeassistant.components.http import config as http
from homeassistant.core import State
from homeassistant.helpers import area_registry, entity_registry

FOLDER = Path(sys.argv[1])
PAST = (FOLDER / "past.json").read_text()
USERS = {"admin": "system-admin", "user": "system-users", "doomed": "system-admin"}
AREAS = {"climate.lounge_radiator": "Lounge", "climate.study_radiator": "=Study (west)"}


async def furnish(hass):
    tokens = {}
    for name, group in USERS.items():
        user = await hass.auth.async_create_user(name, group_ids=[group])
        refresh = await hass.auth.async_create_refresh_token(
            user,
            client_name=name,
            token_type=TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
            access_token_expiration=timedelta(days=1),
        )
        tokens[name] = {"access": hass.auth.async_create_access_token(refresh), "refresh": refresh.token}
    for entity, area in AREAS.items():
        entity_registry.async_get(hass).async_update_entity(
            entity, area_id=area_registry.async_get(hass).async_create(area).id
        )
    for entity, value, attributes, time in json.loads(PAST):
        at = datetime.fromisoformat(time)
        state = State(entity, value, attributes, last_changed=at, last_reported=at, last_updated=at)
        hass.bus.async_fire("state_changed", {"entity_id": entity, "old_state": None, "new_state": state})
    await recorder.get_instance(hass).async_block_till_done()
    recorder.get_instance(hass).states_manager._oldest_ts = 1.0  # which it would next look up at a start
    await asyncio.to_thread((FOLDER / "tokens.json").write_text, json.dumps(tokens))


async def main():
    bootstrap.DEFAULT_INTEGRATIONS.clear()
    bootstrap.CRITICAL_INTEGRATIONS.clear()
    demo.COMPONENTS_WITH_CONFIG_ENTRY_DEMO_PLATFORM[:] = ["climate", "switch", "weather"]
    demo.COMPONENTS_WITH_DEMO_PLATFORM.clear()
    # Not in YAML, which it would try for five minutes, and then go back to every interface.
    for defaults in (http._DEFAULT_CONFIG, http._DEFAULT_CONFIG_LEGACY_PORT):
        defaults.update(server_host=["127.0.0.1"], server_port=int(sys.argv[2]), login_attempts_threshold=3)
    hass = await bootstrap.async_setup_hass(runner.RuntimeConfig(config_dir=str(FOLDER), skip_pip=True))
    assert hass is not None
    assert not hass.config.recovery_mode

    async def use_units(call):
        await hass.config.async_update(unit_system=call.data["system"])
        for entity in hass.data["climate"].entities:
            entity.async_write_ha_state()

    async def settle(event):
        if not (FOLDER / "tokens.json").exists():
            await furnish(hass)

    hass.services.async_register("peer", "use_units", use_units)
    hass.bus.async_listen_once("homeassistant_started", settle)
    await hass.async_run()


asyncio.run(main())
