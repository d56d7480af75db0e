"""The worker process that runs a student's code, its confinement and limits, and the messages to and from it."""
