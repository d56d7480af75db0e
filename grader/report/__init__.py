"""Results, and their views: the terminal, JSON and HTML."""
