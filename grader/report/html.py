"""Reports as HTML that needs nothing from the network. Jinja escapes every value, so students' text stays text."""

from functools import cache, lru_cache
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from grader.report.results import FED_BY, Grids, Report, Timeline, printable, show


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("pages")),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"show": show, "printable": printable, "code": _code, "picture": _picture}
    environment.globals["FED_BY"] = FED_BY
    return environment


def _code(text: str) -> Markup:
    """Set what stands between backticks as code."""
    pieces = printable(text).split("`")
    return Markup().join(
        Markup("<code>%s</code>") % piece if index % 2 else piece for index, piece in enumerate(pieces)
    )


def _picture(picture: Grids | Timeline) -> Markup:
    return _drawn(msgspec.json.encode(picture))


@lru_cache(maxsize=256)
def _drawn(encoded: bytes) -> Markup:
    """Students who share a mistake share a picture, and drawing is most of what a page costs."""
    picture = msgspec.json.decode(encoded, type=Grids | Timeline)
    return Markup(templates().get_template("pictures.html").module.draw(picture))  # type: ignore[attr-defined]


def is_ours(content: bytes) -> bool:
    return b'<body class="rlg">' in content


def fragment(report: Report) -> str:
    """For a notebook's output. It takes its colours from the page around it."""
    return templates().get_template("fragment.html").render(report=report)


def page(report: Report) -> str:
    return templates().get_template("feedback.html").render(report=report, title=report.submission)
