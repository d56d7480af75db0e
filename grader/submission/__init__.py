"""From a file to its cells, and from those to the statements that the exercises need."""
