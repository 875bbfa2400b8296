"""Which outputs a driver takes, and releasing a site from outside any run."""

import logging
from contextlib import closing

from zonepilot.core.errors import RunError
from zonepilot.plants.live.claims import PointClaims, lock_devices
from zonepilot.plants.live.driver import Driver, PriorityDriver
from zonepilot.plants.live.outputs import Outputs, PriorityOutputs
from zonepilot.plants.live.restoring import RestoringOutputs
from zonepilot.plants.live.site_map import PointSite

_log = logging.getLogger(__name__)


def outputs_of(site: PointSite, driver: Driver, point_claims: PointClaims) -> Outputs:
    kind = PriorityOutputs if isinstance(driver, PriorityDriver) else RestoringOutputs
    return kind(site, driver, point_claims)


def release_site(site: PointSite, force: bool = False) -> int:
    """After a run was killed. Returns how many points were held. Raises if any is left at our priority."""
    with (
        lock_devices(site.map.commanded_devices),
        closing(site.connect()) as driver,
        closing(PointClaims(site, driver)) as point_claims,
    ):
        try:
            mapped = {(point, driver.priority) for point in site.map.outputs}
            count, _, others = outputs_of(site, driver, point_claims).release_all(mapped, force)
        finally:
            for problem in dict.fromkeys(point_claims.unread.values()):
                _log.warning("%s", problem)
    if others and driver.priority:
        raise RunError(
            f"Released {count} point(s), and left {len(others)} that may be another system's. "
            "If they are ours, as after a run by another user or machine, add --force."
        )
    return count
