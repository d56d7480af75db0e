"""The errors that users see. Each message is one line that names the cause and the way out."""


class GraderError(Exception):
    """The work could not be done as asked."""


class Unreadable(GraderError):
    """The submitted file is not something that can be graded."""
