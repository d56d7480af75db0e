"""In the worker: keep the start of what the student's code prints during each call."""

import io
from collections.abc import Callable

MAX_CHARACTERS, MAX_LINES, MAX_CALLS = 600, 12, 200


class Printed(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, current_call: Callable[[], object]) -> None:
        self._current_call = current_call
        self._texts: list[tuple[object, str]] = []

    def clear(self) -> None:
        self._texts = []

    def write(self, text: str) -> int:
        call = self._current_call()
        if not self._texts or self._texts[-1][0] is not call:
            self._texts[MAX_CALLS:] = [(call, "")]
        if len(kept := self._texts[-1][1]) <= MAX_CHARACTERS:
            self._texts[-1] = call, kept + text[: MAX_CHARACTERS + 1]
        return len(text)

    def by(self, call: object) -> str:
        text = next((text for each, text in reversed(self._texts) if each is call), "").rstrip()
        start = "\n".join(text[:MAX_CHARACTERS].splitlines()[:MAX_LINES])
        is_cut = len(text) > MAX_CHARACTERS or len(text.splitlines()) > MAX_LINES
        return (start + "\n… (the rest is left out)" * is_cut).encode(errors="replace").decode()
