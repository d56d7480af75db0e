"""The ways in: the `grade` command, `check` in a notebook, and pytest."""
