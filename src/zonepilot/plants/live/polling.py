"""The thread that owns the network. It keeps its rounds while a model thinks, and ends by releasing."""

import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, suppress
from typing import Any

from zonepilot.core.errors import InputError
from zonepilot.plants.live.claims import PointClaims, lock_devices
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.live.command_loop import CommandLoop, Orders, Round
from zonepilot.plants.live.release import outputs_of
from zonepilot.plants.live.signals import signals_interrupt
from zonepilot.plants.live.site_map import PointSite

_LEAST_POLL_S = 0.2
_MOST_ROUNDS_KEPT = 200
_log = logging.getLogger(__name__)


class PollingThread:
    """Ctrl-C reaches only the main thread, so it never cuts a write or a release short."""

    def __init__(self, site: PointSite, write: bool) -> None:
        self._site, self._write = site, write
        self.on_round: Callable[[Round], None] = lambda latest: None  # in this thread, so it must not wait
        self._requests: queue.Queue[tuple[Orders | None, Future[list[Round]] | None] | None] = queue.Queue()
        self._withheld: Mapping[str, str] = {}
        self._clock: Future[Clock] = Future()
        self._ended: Future[None] = Future()
        self._signals = ExitStack()
        self._signals.enter_context(signals_interrupt())
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def clock(self) -> Clock:
        self._await(self._clock)
        return self._clock.result()

    def rounds(self, orders: Orders | None = None) -> list[Round]:
        """Make one now, under new orders or the standing ones. Returns those since the last call."""
        reply: Future[list[Round]] = Future()
        self._requests.put((orders, reply))
        self._await(reply)
        return reply.result()

    def withhold(self, reasons: Mapping[str, str]) -> None:
        """From any thread. A round is made at once, and is not waited for."""
        self._withheld = reasons
        self._requests.put((None, None))

    def sleep(self, seconds: float) -> None:
        self.clock.sleep(seconds)
        self._await(self._ended, 0)

    def close(self) -> None:
        self._requests.put(None)
        with self._signals:
            while not self._ended.done():
                with suppress(KeyboardInterrupt):
                    wait([self._ended])
        self._ended.result()

    def _await(self, future: Future[Any], seconds: float | None = None) -> None:
        wait([future, self._ended], seconds, FIRST_COMPLETED)
        if self._ended.done():
            self._ended.result()

    def _run(self) -> None:
        try:
            with ExitStack() as stack:
                self._poll(stack)
            self._ended.set_result(None)
        except BaseException as error:
            self._ended.set_exception(error)

    def _poll(self, stack: ExitStack) -> None:
        site, outputs = self._site, None
        unlocked = stack.enter_context(lock_devices(site.map.commanded_devices)) if self._write else []
        driver = stack.enter_context(closing(site.connect()))
        point_claims = PointClaims(site, driver)
        if self._write:
            stack.callback(point_claims.close)
            outputs = outputs_of(site, driver, point_claims)
            stack.callback(outputs.release_all)
        if point_claims.claims and self._write:
            _log.warning("Releasing %d point(s) that an earlier run left.", len(point_claims.claims))
        elif point_claims.claims:
            _log.warning(
                "Another run holds %d point(s). If it has died: zonepilot %s release",
                len(point_claims.claims),
                site.plant,
            )
        for problem in (*unlocked, *point_claims.unread.values()):
            if self._write:  # only now, so that what an earlier run left is released on the way out
                raise InputError(problem)
            _log.warning("%s", problem)
        clock = driver.clock()
        command_loop, orders = CommandLoop(site, driver, outputs, clock), Orders()
        self._clock.set_result(clock)
        rounds: deque[Round] = deque(maxlen=_MOST_ROUNDS_KEPT)
        while True:
            try:
                request = self._requests.get(timeout=max(site.poll_s / clock.speed, _LEAST_POLL_S))
            except queue.Empty:
                request = None, None
            if request is None:
                return
            orders, reply = request[0] or orders, request[1]
            rounds.append(command_loop.round(orders, self._withheld))
            self.on_round(rounds[-1])
            if reply:
                reply.set_result([*rounds])
                rounds.clear()
