"""`grade make`: a solved notebook → a lab, its starter and its handout."""
