"""A Dask cluster as an executor, which says so when it has no workers or its scheduler is gone."""

import logging
import time
from concurrent.futures import Executor
from contextlib import suppress

from grader.errors import GraderError

PATIENCE_SECONDS = 20
RESUME = "Finished work is kept: the same command, with or without --scheduler, goes on from here."


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client  # an extra
        except ImportError as error:
            raise GraderError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from error
        for library in ("distributed", "distributed.client", "asyncio"):  # they log a traceback for what we say
            logging.getLogger(library).setLevel(logging.CRITICAL)
        self._address = address
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GraderError(f"Cannot reach a Dask scheduler at {address}: {error}") from error

    def executor(self) -> Executor:
        executor: Executor = self._client.get_executor(pure=False)
        return executor

    def threads(self) -> int:
        """How many tasks it can run at once. Workers that are starting are waited for."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (threads := self._ask_threads()):
            if time.monotonic() > deadline:
                self.close()
                raise GraderError(f"The Dask scheduler at {self._address} has no workers. {RESUME}")
            time.sleep(0.2)
        return threads

    def close(self) -> None:
        with suppress(Exception):  # there may be no one left to say goodbye to
            self._client.close(timeout=2)

    def _ask_threads(self) -> int:
        with suppress(Exception):  # which one depends on how far Dask has got with reconnecting
            if self._client.status == "running":
                return sum(self._client.sync(self._client.scheduler.ncores, callback_timeout=PATIENCE_SECONDS).values())
        raise GraderError(f"The Dask scheduler at {self._address} was lost. {RESUME}")
