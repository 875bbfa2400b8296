"""Reading and writing many points at once. A failure is a value, and never an exception."""

import asyncio
import socket
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from bacpypes3 import basetypes, primitivedata
from bacpypes3.apdu import AbortPDU, AbortReason, ErrorPDU, ErrorRejectAbortNack
from bacpypes3.app import Application
from bacpypes3.local.device import DeviceObject
from bacpypes3.pdu import Address

from zonepilot.core.errors import InputError
from zonepilot.plants.bacnet.points import Point, network_of, parse_device
from zonepilot.plants.bacnet.settings import BacnetSettings
from zonepilot.plants.bacnet.stack import attach, bound_socket, host_and_port

_ANY_INSTANCE = 4_194_303
_CHUNK = 40  # properties in a request, until a device refuses so many
_DEVICES_AT_ONCE = 32


@dataclass(frozen=True)
class Failure:
    cause: str


SILENT = Failure("the device does not answer")


class Ask(NamedTuple):
    point: Point
    property: str
    item: int | None = None


class Write(NamedTuple):
    """A `value` of None releases the point."""

    point: Point
    value: float | None
    priority: int


class Link:
    """For one thread at a time. Each device gets one request at a time, and a silent one no more."""

    def __init__(self, settings: BacnetSettings, device: str) -> None:
        self._loop, self._timeout_s = asyncio.new_event_loop(), settings.timeout_s
        self._chunk: dict[str, int] = defaultdict(lambda: _CHUNK)
        self._proven: dict[str, int] = defaultdict(int)
        self._loop.run_until_complete(self._open(settings, device))

    def read(self, asks: Iterable[Ask]) -> dict[Ask, Any]:
        """Plain numbers, text, tuples and None, or a `Failure`."""
        asks = list(asks)
        return dict.fromkeys(asks, SILENT) | self._by_device(asks, self._read_all)

    def write(self, writes: list[Write]) -> dict[Write, Failure | None]:
        """In this order, device by device."""
        return dict.fromkeys(writes, SILENT) | self._by_device(writes, self._write_all)

    def identify(self, device: str) -> Point | None:
        """Its device object. Some answer to the wildcard, and others to a Who-Is sent to them alone."""

        async def who_is() -> Any:
            return await self._app.who_is(address=Address(device), timeout=self._timeout_s)

        (answer,) = self.read([Ask(Point(device, "device", _ANY_INSTANCE), "object-identifier")]).values()
        if isinstance(answer, Failure):
            replies = self._loop.run_until_complete(who_is())
            answer = replies and _plain(replies[0].iAmDeviceIdentifier)
        return Point(device, *answer) if answer else None

    def close(self) -> None:
        self._layer.close()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    async def _open(self, settings: BacnetSettings, device: str) -> None:
        network = network_of(device)
        if network and network not in settings.routers:
            raise InputError(f"Give the router of network {network} in bacnet.routers: nothing is broadcast.")
        first_hop = device if network is None else parse_device(settings.routers[network])
        local = host_and_port(parse_device(settings.local)) if settings.local else (_facing(first_hop), 0)
        ourselves = DeviceObject(
            objectIdentifier=("device", _ANY_INSTANCE - 1),
            objectName="zonepilot",
            apduTimeout=round(1000 * settings.timeout_s),
            numberOfApduRetries=1,
        )
        self._app = Application()
        self._layer = attach(self._app, ourselves, bound_socket(*local))
        for number, router in settings.routers.items():
            await self._app.nsap.update_router_references(None, Address(parse_device(router)), [number])

    def _by_device(
        self, items: list[Any], work: Callable[[list[Any], dict[Any, Any]], Awaitable[None]]
    ) -> dict[Any, Any]:
        groups, results = defaultdict(list), dict[Any, Any]()
        for item in items:
            groups[item.point.device].append(item)

        async def one(group: list[Any], room: asyncio.Semaphore) -> None:
            async with room:
                with suppress(TimeoutError):
                    await work(group, results)

        async def every() -> None:
            room = asyncio.Semaphore(_DEVICES_AT_ONCE)
            await asyncio.gather(*(one(group, room) for group in groups.values()))

        self._loop.run_until_complete(every())
        return results

    async def _read_all(self, asks: list[Ask], results: dict[Ask, Any]) -> None:
        while asks:
            size = self._chunk[asks[0].point.device]
            await self._read_some(asks[:size], results)
            asks = asks[size:]

    async def _read_some(self, asks: list[Ask], results: dict[Ask, Any]) -> None:
        """A device that refuses many is asked for half, down to a plain read of one."""
        device, (point, name, item) = asks[0].point.device, asks[0]
        if len(asks) == 1:
            request = self._app.read_property(device, _object(point), _property(name), item)
            results[asks[0]] = _plain(await _answer(request))
            return
        flat = [part for ask in asks for part in (_object(ask.point), [_reference(ask)])]
        try:
            answer = await _answer(self._app.read_property_multiple(device, flat))
        except TimeoutError:
            if len(asks) <= self._proven[device]:
                raise
            await self._read_some(asks[:1], results)  # it may be silent only about so many
            answer = None
        if isinstance(answer, list) and len(answer) == len(asks):
            self._proven[device] = max(self._proven[device], len(asks))
            results.update((ask, _plain(each[3])) for ask, each in zip(asks, answer, strict=True))
            return
        half = len(asks) // 2
        if not isinstance(answer, ErrorPDU):  # which is about one of the points, and not about their number
            self._chunk[device] = min(self._chunk[device], half)
        await self._read_all(asks[:half], results)
        await self._read_all(asks[half:], results)

    async def _write_all(self, writes: list[Write], results: dict[Write, Failure | None]) -> None:
        for write in writes:
            point, value, priority = write
            sent = (
                primitivedata.Null(()) if value is None else int(value) if point.is_binary else float(value)
            )
            name = _property("present-value")
            answer = await _answer(
                self._app.write_property(point.device, _object(point), name, sent, None, priority)
            )
            results[write] = None if answer is None else _failure(answer)


async def _answer(request: Awaitable[Any]) -> Any:
    """The library's refusals are no `Exception`s, and a malformed answer can raise any."""
    try:
        return await request
    except (ErrorRejectAbortNack, Exception) as error:
        if isinstance(error, AbortPDU) and error.apduAbortRejectReason == AbortReason.noResponse:
            raise TimeoutError from None
        return error


def _facing(device: str) -> str:
    """The address of the interface that leads there. Connecting a UDP socket sends nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect(host_and_port(device))
        return str(probe.getsockname()[0])
    return "0.0.0.0"  # the network is down, and may come up


def _object(point: Point) -> Any:
    return primitivedata.ObjectIdentifier((point.kind, point.instance))


def _property(name: str) -> Any:
    return basetypes.PropertyIdentifier(name)


def _reference(ask: Ask) -> Any:
    return basetypes.PropertyReference(
        propertyIdentifier=_property(ask.property), propertyArrayIndex=ask.item
    )


def _failure(answer: Any) -> Failure:
    return Failure(f"the device says {getattr(answer, 'errorCode', None) or answer}")


def _plain(value: Any) -> Any:
    match value:
        case BaseException() | basetypes.ErrorType():
            return _failure(value)
        case basetypes.PriorityValue():
            return None if value.null is not None else _plain(getattr(value, value._choice))
        case basetypes.BinaryPV():
            return int(value)
        case primitivedata.Enumerated() | primitivedata.CharacterString():
            return str(value)
        case list() | tuple():
            return tuple(map(_plain, value))
        case float() | int():
            return value + 0
    return Failure("the device's answer cannot be read")
