"""The half of each lab that runs beside the student's code. Nothing here knows a right answer."""
