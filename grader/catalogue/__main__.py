"""The built-in labs' cases ship with the package. `python -m grader.catalogue LAB...` finds them again."""

import sys

from grader.catalogue.cases import as_lines
from grader.catalogue.load import LabRef, cases_file, load
from grader.files import write_atomically

for ref in map(LabRef, sys.argv[1:]):
    write_atomically(cases_file(ref), as_lines(load(ref).find_cases()))
