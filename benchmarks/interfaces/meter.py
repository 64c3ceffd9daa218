"""The peak memory of the largest process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil

_SAMPLE_EVERY_S = 0.1


class Peak:
    def __init__(self) -> None:
        self.megabytes = 0

    @contextmanager
    def watching(self, parent: psutil.Process) -> Iterator[None]:
        """This process, and those that it has started by now."""
        watched, done = [parent, *parent.children(recursive=True)], Event()

        def sample() -> None:
            while not done.wait(_SAMPLE_EVERY_S):
                for process in watched:
                    with suppress(psutil.NoSuchProcess):
                        self.megabytes = max(self.megabytes, process.memory_info().rss // 2**20)

        Thread(target=sample, daemon=True).start()
        try:
            yield
        finally:
            done.set()
