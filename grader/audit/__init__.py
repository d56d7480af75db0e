"""Measure the grader's own power on a lab."""
