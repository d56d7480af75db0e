"""Hand students' work to an executor a few at a time, so that memory stays flat and no one can stop the batch."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from typing import Generic, Self, TypeVar

from grader.classroom.work import Work, grade_all
from grader.errors import GraderError
from grader.pool import cores, process_pool
from grader.report.results import Report
from grader.sitting import Settings

Tag = TypeVar("Tag")
TASK_BYTES = 4_000_000
BYTES_IN_FLIGHT = 100_000_000


class Dispatcher(Generic[Tag]):
    def __init__(self, students: int, jobs: int | None, scheduler: str | None, unconfined: bool) -> None:
        self._unconfined = unconfined
        self._workers = min(jobs or cores(), students)
        self._client = None
        if scheduler:
            try:
                from distributed import Client
            except ImportError as error:
                raise GraderError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from error
            try:
                self._client = Client(scheduler, timeout=10, set_as_default=False)
            except (OSError, ValueError) as error:
                raise GraderError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
            self._workers = max(sum(self._client.nthreads().values()), 1)
        self._executor = self._new_executor()
        self._task_size = max(1, min(8, students // (8 * self._workers)))
        # Empty tasks: they start the fork servers while the cases are being drawn, and tell whether they can confine.
        self._ready = [self._executor.submit(grade_all, [], Settings(), unconfined) for _ in range(self._workers)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._executor.shutdown(wait=not self._client)
        if self._client:
            self._client.close()

    def check_confinement(self) -> None:
        self._ready[0].result()

    def grade(self, works: Iterable[tuple[Tag, Work]], settings: Settings) -> Iterator[tuple[Tag, Report]]:
        running: dict[Future[list[Report]], list[tuple[Tag, Work]]] = {}
        suspects: list[tuple[Tag, Work]] = []

        def collect(enough: Callable[[], bool]) -> Iterator[tuple[Tag, Report]]:
            while running and not enough():
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    task = running.pop(future)
                    if reports := _outcome(future):
                        yield from zip((tag for tag, _ in task), reports, strict=True)
                    else:
                        suspects.extend(task)

        def has_room() -> bool:
            size = sum(work.size for task in running.values() for _, work in task)
            return len(running) < 3 * self._workers and size < BYTES_IN_FLIGHT

        for task in self._tasks(works):
            yield from collect(has_room)
            running[self._submit([work for _, work in task], settings)] = task
        yield from collect(lambda: False)
        for tag, work in suspects:  # a process died with these in hand; one at a time, only the cause can kill another
            reports = _outcome(self._submit([work], settings))
            yield (
                tag,
                reports[0]
                if reports
                else Report(work.uploads[0].path, "not-graded", "The grader's process died twice on this submission."),
            )

    def _tasks(self, works: Iterable[tuple[Tag, Work]]) -> Iterator[list[tuple[Tag, Work]]]:
        task: list[tuple[Tag, Work]] = []
        for each in works:
            task.append(each)
            if len(task) == self._task_size or sum(work.size for _, work in task) > TASK_BYTES:
                yield task
                task = []
        if task:
            yield task

    def _new_executor(self) -> Executor:
        return self._client.get_executor(pure=False) if self._client else process_pool(self._workers)

    def _submit(self, works: list[Work], settings: Settings) -> Future[list[Report]]:
        with suppress(BrokenExecutor):
            return self._executor.submit(grade_all, works, settings, self._unconfined)
        self._executor = self._new_executor()
        return self._executor.submit(grade_all, works, settings, self._unconfined)


def _outcome(future: Future[list[Report]]) -> list[Report] | None:
    try:
        return future.result()
    except GraderError:
        raise
    except Exception:
        return None
