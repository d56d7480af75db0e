"""A real kernel, and a notebook that is edited, run and saved in front of it."""

import ast
import os
import tempfile
from contextlib import contextmanager

import msgspec
from helpers import notebook, write
from jupyter_client import KernelManager

from grader.report.results import Report

NEW_SESSION = "import os; os.chdir({0!r}); os.environ['JPY_SESSION_NAME'] = {1!r}; get_ipython().starting_dir = {0!r}"


@contextmanager
def running_kernel():
    """Over files rather than ports, which tests in parallel would race for."""
    with tempfile.TemporaryDirectory() as sockets:
        manager = KernelManager(transport="ipc", ip=f"{sockets}/kernel")
        manager.start_kernel(env=os.environ | {"IPYTHONDIR": sockets})
        client = manager.blocking_client()
        client.start_channels()
        try:
            client.wait_for_ready(120)
            yield manager, client
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


class Session:
    """It begins with no variables and no history, as after a restart, which would take a second."""

    def __init__(self, kernel, path):
        (self.manager, self.client), self.path = kernel, path
        self.run(NEW_SESSION.format(str(path.parent), str(path)) + "; get_ipython().reset()", silent=True)
        self.run("from grader import check, ready")

    def run(self, *sources, **options):
        """The last cell's outputs, each as the content of its message."""
        for source in sources:
            messages = []
            hook = messages.append
            self.reply = self.client.execute_interactive(
                source, output_hook=hook, stop_on_error=False, timeout=120, **options
            )
        return [each["content"] for each in messages if each["msg_type"] not in ("status", "execute_input")]

    def printed(self, *sources):
        return "".join(each.get("text", "") for each in self.run(*sources)).strip()

    def save(self, *sources):
        write(self.path, notebook("from grader import check, ready", *sources))

    def check(self, arguments="TDAgent"):
        """The report. `shown` is then what the student saw of it."""
        outputs = self.run(f"report = check({arguments})", user_expressions={"json": "report.to_json()"})
        assert self.reply["content"]["status"] == "ok", outputs
        (self.shown,) = (each["data"] for each in outputs)
        text = self.reply["content"]["user_expressions"]["json"]["data"]["text/plain"]
        return msgspec.json.decode(ast.literal_eval(text), type=Report)
