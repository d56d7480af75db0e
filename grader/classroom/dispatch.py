"""Hand students' work to an executor a few at a time, so that memory stays flat and no one can stop the batch."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from typing import Generic, Self, TypeVar

from grader.classroom.choice import Outcome, grade_all
from grader.classroom.cluster import Cluster
from grader.classroom.work import Work
from grader.errors import GraderError
from grader.judge.session import Settings
from grader.pool import cores, process_pool

Tag = TypeVar("Tag")
TASK_BYTES = 4_000_000
BYTES_IN_FLIGHT = 100_000_000


class Dispatcher(Generic[Tag]):
    def __init__(self, students: int, jobs: int | None, scheduler: str | None, unconfined: bool) -> None:
        self._unconfined = unconfined
        self._workers = min(jobs or cores(), students)
        self._cluster = Cluster(scheduler) if scheduler else None
        if self._cluster:
            self._workers = self._cluster.threads()
        self._executor = self._new_executor()
        self._task_size = max(1, min(8, students // (8 * self._workers)))
        # Empty tasks: they start the fork servers while the cases are being drawn, and tell whether they can confine.
        self._ready = [self._executor.submit(grade_all, [], Settings(), unconfined) for _ in range(self._workers)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._cluster:
            self._cluster.close()
        else:
            self._executor.shutdown(cancel_futures=True)

    def check_confinement(self) -> None:
        try:
            self._finished(self._ready[:1]).pop().result()
        except GraderError:
            raise
        except Exception as error:
            raise GraderError(
                f"A grading process could not start: {error!r}. On a cluster, install this version on every worker."
            ) from error

    def grade(self, works: Iterable[tuple[Tag, Work]], settings: Settings) -> Iterator[tuple[Tag, Outcome]]:
        running: dict[Future[list[Outcome]], list[tuple[Tag, Work]]] = {}
        suspects: list[tuple[Tag, Work]] = []

        def collect(enough: Callable[[], bool]) -> Iterator[tuple[Tag, Outcome]]:
            while running and not enough():
                for future in self._finished(running):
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
            reports = _outcome(self._finished([self._submit([work], settings)]).pop())
            died = Outcome(
                "".join(item.path for item in work.items[:1]),
                "not-graded",
                "The grader's process died twice on this submission.",
            )
            yield tag, reports[0] if reports else died

    def _finished(self, futures: Collection[Future[list[Outcome]]]) -> set[Future[list[Outcome]]]:
        """Wait for at least one. A cluster that is lost must not be waited on for ever, nor be taken for a bad file."""
        while True:
            done = wait(futures, 1, FIRST_COMPLETED).done
            if self._cluster and (not done or any(each.cancelled() or each.exception() for each in done)):
                self._cluster.threads()
            if done:
                return done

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
        return self._cluster.executor() if self._cluster else process_pool(self._workers)

    def _submit(self, works: list[Work], settings: Settings) -> Future[list[Outcome]]:
        with suppress(Exception if self._cluster else BrokenExecutor):
            return self._executor.submit(grade_all, works, settings, self._unconfined)
        if self._cluster:
            self._cluster.threads()
        self._executor = self._new_executor()
        return self._executor.submit(grade_all, works, settings, self._unconfined)


def _outcome(future: Future[list[Outcome]]) -> list[Outcome] | None:
    try:
        return future.result()
    except GraderError:
        raise
    except Exception:
        return None
