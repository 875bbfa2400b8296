from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from zonepilot.app.service.alarms import Alarm
from zonepilot.app.service.api.bodies import LAST, Before, Done, Most, Number
from zonepilot.app.service.api.rights import EXPORTS, Operator, TheGate, TheService, Viewer, may_view
from zonepilot.app.service.export import run_folders, zipped
from zonepilot.app.service.saving import Saving
from zonepilot.app.service.schedule import Day

router, _viewing = APIRouter(tags=["records"]), [Depends(may_view)]


class AlarmList(BaseModel):
    """`open` has all that are open, and `cleared` a page of the rest."""

    open: list[Alarm]
    cleared: list[Alarm]


class LogEntry(BaseModel):
    id: int
    time: str
    author: str
    text: str


@router.get("/alarms", dependencies=_viewing)
async def alarms(service: TheService, before: Before = LAST, most: Most = 50) -> AlarmList:
    return AlarmList(open=service.alarms.opened(), cleared=service.alarms.cleared(before, most))


@router.post("/alarms/{number}/acknowledge")
def acknowledge(number: Number, service: TheService, key: Operator) -> Done:
    service.alarms.acknowledge(key.name, number)
    return Done(message=f"Alarm {number} is acknowledged.")


@router.get("/saving", dependencies=_viewing)
async def saving(service: TheService) -> Saving:
    return service.savings.latest


@router.get("/log", dependencies=_viewing)
async def log(service: TheService, before: Before = LAST, most: Most = 50) -> list[LogEntry]:
    """Who changed what, the latest first."""
    rows = service.database.rows("SELECT * FROM log WHERE id < ? ORDER BY id DESC LIMIT ?", before, most)
    return [LogEntry(**each) for each in rows]


@router.get(
    "/export", response_class=StreamingResponse, responses={200: {"content": {"application/zip": {}}}}
)
def export(first: Day, last: Day, gate: TheGate, key: Viewer) -> StreamingResponse:
    """These days as a run's folder, zipped, for `zonepilot report` and `zonepilot savings`."""
    gate.limit(EXPORTS, key.id)
    folders, name = run_folders(gate.service.database, first, last), f"zonepilot-{first}-to-{last}"
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return StreamingResponse(zipped(folders, name), media_type="application/zip", headers=headers)
