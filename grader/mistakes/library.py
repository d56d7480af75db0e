"""Every shared mistake, by its id."""

from grader.mistakes import planning
from grader.mistakes.choices import CHOICES
from grader.mistakes.gradients import GRADIENTS
from grader.mistakes.outputs import FUNCTION_SIGNS
from grader.mistakes.signs import MEMORY_SIGNS, TRANSITION_SIGNS
from grader.mistakes.slips import SLIPS
from grader.mistakes.updates import UPDATES

_ALL = [*UPDATES, *CHOICES, *GRADIENTS, *TRANSITION_SIGNS, *MEMORY_SIGNS, *planning.PLANNING, *FUNCTION_SIGNS, *SLIPS]
WORDING = {mistake.id: mistake for mistake in reversed(_ALL)}  # where a mistake has several forms, the first
