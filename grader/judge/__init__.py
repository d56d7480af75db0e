"""Reach verdicts on what the worker saw, and explain them. Nothing here knows any one lab."""
