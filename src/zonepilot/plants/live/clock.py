import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo


class Clock:
    """The site's time: this machine's or, in a rehearsal, one that runs from `start` at `speed`.

    A subclass with its own `_monotonic` and `sleep` drives a rehearsal with no waiting.
    """

    def __init__(self, time_zone: str, start: datetime | None = None, speed: float = 1.0) -> None:
        self._zone, self.speed = ZoneInfo(time_zone), speed
        self._start = start and start.replace(tzinfo=start.tzinfo or self._zone).astimezone(UTC)
        self._began = self._monotonic()

    @property
    def pace(self) -> float:
        """Its seconds in a real one."""
        return self.speed

    def now(self) -> datetime:
        elapsed = timedelta(seconds=self.speed * (self._monotonic() - self._began))
        return (self._start + elapsed if self._start else datetime.now(UTC)).astimezone(self._zone)

    def step_start(self, step_s: float) -> datetime:
        """Of the step that holds the present. Steps keep to the wall clock: on the hour, and so on."""
        now = self.now()
        into_s = now.replace(tzinfo=UTC).timestamp() % step_s
        return datetime.fromtimestamp(round(now.timestamp() - into_s, 3), self._zone)

    def wait_s(self, timestamp: float) -> float:
        """In real seconds."""
        return (timestamp - self.now().timestamp()) / self.speed

    def sleep(self, seconds: float) -> None:
        """In real seconds."""
        time.sleep(seconds)

    def _monotonic(self) -> float:
        return time.monotonic()
