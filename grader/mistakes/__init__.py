"""A rule is a plain function, and a mistake is an edit to it. Here are the edits, and the one library of mistakes."""
