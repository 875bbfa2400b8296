"""Starting and stopping a service. The steps have the main thread, which signals interrupt."""

import ctypes
import ipaddress
import logging
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from threadpoolctl import threadpool_limits

from zonepilot.app.service.api.app import HEADERS, web_app
from zonepilot.app.service.audit import SERVICE
from zonepilot.app.service.database import Database
from zonepilot.app.service.diagnosing import Diagnosing
from zonepilot.app.service.health import beat, heartbeat_url
from zonepilot.app.service.note_reading import NoteReading
from zonepilot.app.service.service import Service
from zonepilot.app.service.site_file import DEMO, SiteFile
from zonepilot.app.service.stepper import Stepper
from zonepilot.core.errors import InputError, RunError
from zonepilot.core.files import make_folder, sole_writer
from zonepilot.notes.processor import cause_of
from zonepilot.plants.live.signals import signals_interrupt
from zonepilot.plants.registry import plant_kind
from zonepilot.runs.settings import Settings

USUAL_SPEED = 360.0
_M_ARENA_MAX = -8  # in malloc.h
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_log = logging.getLogger(__name__)


def serve(config: Path | None, state: Path, host: str, port: int, speed: float | None, write: bool) -> None:
    """Until Ctrl-C or SIGTERM. With no `config` it is the state's last, or else the built-in office."""
    if config and not config.is_file() and not state.exists():
        raise InputError(f"There is no site file {config}.")
    make_folder(state)
    _suit_many_threads()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(signals_interrupt())
        stack.enter_context(sole_writer(state))
        database = stack.enter_context(closing(Database(state, is_new_allowed=True)))
        service = Service(database, speed or USUAL_SPEED)
        stack.callback(_close, service)
        stepper = Stepper(service, SiteFile(config or Path(database.document("site_file") or DEMO), write))
        settings = stepper.versions.latest.settings
        if speed and plant_kind(settings.plant).live:
            raise InputError(
                "--speed is for a simulation. A rehearsal's is in its site file, as bacnet.speed."
            )
        hosts = _hosts(host, settings)
        listener = stack.enter_context(_listen(host, port))
        stack.enter_context(_answering(service, hosts, listener))
        stack.enter_context(_in_the_background(service))
        address = settings.service.url or f"http://{hosts[0]}:{listener.getsockname()[1]}"
        stepper.run(cache(lambda: _announce(service, address.rstrip("/"), state)))


def _suit_many_threads() -> None:
    # A request gives up the interpreter lock at each read and write, and waits this long to have it back.
    sys.setswitchinterval(0.0001)
    threadpool_limits(1, "blas")  # whose idle threads spin on every core while a plan is made
    if sys.platform == "linux":
        # Or glibc keeps a heap for each thread, and a plan's memory comes to be held in every one.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _hosts(host: str, settings: Settings) -> list[str]:
    """Those that a request may name. The first is the one to print."""
    named = [f"[{host}]" if ":" in host else host]
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_unspecified:
            named = []
    if url := settings.service.url:
        public = str(urlsplit(url).hostname)
        named.append(f"[{public}]" if ":" in public else public)
    if not named:
        raise InputError(
            f"--host {host} needs service.url in the site file: the address that people will use."
        )
    if host not in ("localhost", "::1") and not host.startswith("127."):
        _log.warning("Keys cross the network unencrypted. Keep to 127.0.0.1, with a TLS proxy in front.")
    return [*named, *_LOOPBACK]


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise RunError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Change --host or --port."
        ) from None


@contextmanager
def _answering(service: Service, hosts: list[str], listener: socket.socket) -> Iterator[None]:
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer may wait 40 ms for an ACK
    config = uvicorn.Config(
        web_app(service, hosts, listener.getsockname()[1]),
        headers=HEADERS,
        server_header=False,
        access_log=False,
        log_config=None,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)


@contextmanager
def _in_the_background(service: Service) -> Iterator[None]:
    """Each chore has a thread, and says how long to wait before it is done again."""
    reading = NoteReading(service.notes, service.audit, service.facts, service.alarms.source("notes"))
    diagnosing = Diagnosing(service)

    def reading_of_notes() -> float:
        return reading.work(service.opened())

    def saving() -> float:
        service.savings.refresh(service.audit.now().date())
        return 3.0

    def diagnosis() -> float:
        return diagnosing.work()

    def heartbeat() -> float:
        return beat(heartbeat_url(service.context().settings.service.heartbeat_env), service.health)

    def repeat(chore: Callable[[], float]) -> None:
        pause_s = 0.0
        while not over.wait(pause_s):
            try:
                pause_s = chore() if service.assembly else 0.2
            except Exception as error:
                pause_s = 60.0
                if not over.is_set():
                    _log.warning("The %s is put off: %s", chore.__name__.replace("_", " "), cause_of(error))

    over = threading.Event()
    for chore in (reading_of_notes, saving, diagnosis, heartbeat):
        threading.Thread(target=repeat, args=(chore,), daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _announce(service: Service, address: str, state: Path) -> None:
    with suppress(OSError):  # a full disk
        if invitation := service.keys.invite():
            print(f"Open {address}/#key={invitation}\nThis link signs in once, within a day.", flush=True)
        else:
            print(f"Serving {address}\nFor a new key: zonepilot state key NAME --state {state}", flush=True)


def _close(service: Service) -> None:
    if service.assembly:
        service.queue.put(service.audit.entry(SERVICE, "Stopped."))
    service.queue.close()
    if service.alarms.webhook:
        service.alarms.webhook.close()
