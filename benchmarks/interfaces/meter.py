"""Wall time, and the peak memory of the largest process involved."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Thread

import psutil

_SAMPLE_EVERY_S = 0.05


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure[Value](work: Callable[[], Value], processes: Iterable[psutil.Process]) -> tuple[Value, Cost]:
    watched, done, sizes = list(processes), Event(), [0]

    def sample() -> None:
        while not done.is_set():
            with suppress(psutil.NoSuchProcess):
                sizes.extend(process.memory_info().rss for process in watched)
            done.wait(_SAMPLE_EVERY_S)

    Thread(target=sample, daemon=True).start()
    start = time.perf_counter()
    try:
        value = work()
    finally:
        done.set()
    return value, Cost(time.perf_counter() - start, max(sizes) / 2**20)
