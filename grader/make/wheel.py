"""A wheel of the grader as it is installed, so that students get the same version with no clone."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata, resources
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
TAG = "py3-none-any"


def wheel() -> tuple[str, bytes]:
    """Its file's name, and its content."""
    installed = metadata.distribution("rl-grader")
    stem = f"rl_grader-{installed.version}"
    sources = {"grader": PACKAGE, "grader/templates": Path(str(resources.files("grader.templates")))}
    files = {
        f"{prefix}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for prefix, folder in sources.items()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    about = {
        "METADATA": (installed.read_text("METADATA") or installed.read_text("PKG-INFO") or "").partition("\n\n")[0]
        + "\n",
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: rl-grader\nRoot-Is-Purelib: true\nTag: {TAG}\n",
    }
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "\n".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return f"{stem}-{TAG}.whl", content.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
