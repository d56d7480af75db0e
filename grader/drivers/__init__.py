"""The half of each shape that runs beside the student's code. Nothing here knows a right answer."""
