"""A class at once: from a platform's download to grades and feedback."""
