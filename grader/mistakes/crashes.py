"""The common kinds of crash, each named from the exception and the student's line."""

import re
from collections.abc import Callable
from typing import NamedTuple

from grader.report.results import Finding
from grader.sandbox import messages
from grader.sandbox.messages import Failure

USUAL_IMPORTS = {
    "np": "import numpy as np",
    "numpy": "import numpy",
    "torch": "import torch",
    "math": "import math",
    "random": "import random",
    "Variable": "from torch.autograd import Variable",
}


class Crash(NamedTuple):
    failure: Failure
    line: str  # where it was raised
    caller: str  # the line of the graded function that was running
    size_written_in: str  # such as "4 actions", if the code has that number and works only at that size

    def says(self, kinds: str, pattern: str = "") -> bool:
        return self.failure.kind in kinds.split() and bool(re.search(pattern, self.failure.message))


class Lesson(NamedTuple):
    """For `grade explain`."""

    idea: str
    wrong: str
    right: str


class Kind(NamedTuple):
    id: str
    what: str
    hint: str
    lesson: Lesson
    fits: Callable[[Crash], object] = lambda crash: False


def _asked_of(crash: Crash) -> str:
    found = re.search(rf"([\w.]+(?:\[[^][]*\])*)\.{re.escape(crash.failure.name)}\b", crash.line)
    return found[1] if found else "the object"


def _holds_state_and_info(crash: Crash) -> bool:
    return any(re.fullmatch(r"is \(\d+, \{\}\)", each) for each in crash.failure.variables.values())


def _unpacks_a_move(crash: Crash) -> bool:
    return crash.says("ValueError TypeError", "unpack") and bool(re.search(r"\.(step|reset)\(", crash.line))


KINDS = [
    Kind(
        "syntax-error",
        "Python cannot read this code: {message}.",
        "Check the brackets, colons and indentation on this line and the one before it.",
        Lesson(
            "Python cannot read the code, so none of it runs.",
            "np.array([a, b]), dtype=float))",
            "np.array([a, b], dtype=float)",
        ),
        lambda c: c.says("SyntaxError"),
    ),
    Kind(
        "debugger-left-in",
        "Your code stops in a debugger, and would wait there for ever.",
        "Remove the `set_trace()` or `breakpoint()` call.",
        Lesson(
            "A debugger waits for a person, and no one is there.", "pdb.set_trace(); return targets", "return targets"
        ),
        lambda c: c.says(messages.DEBUGGER),
    ),
    Kind(
        "missing-module",
        "Your code needs the module `{name}`, which is not available here.",
        "Do without it or, if it is your own, hand it in beside this file.",
        Lesson(
            "The graded code uses a module that the grader does not have.",
            "course_utils.argmax(row)",
            "self.argmax(row)",
        ),
        lambda c: c.says("ModuleNotFoundError"),
    ),
    Kind(
        "missing-import",
        "`{name}` is used but never imported.",
        "It may have worked because your kernel remembered an old import. Add `{usual_import}`.",
        Lesson("A module is used but never imported.", "np.zeros(3)", "import numpy as np; np.zeros(3)"),
        lambda c: c.says("NameError") and c.failure.name in USUAL_IMPORTS,
    ),
    Kind(
        "global-instead-of-self",
        "Inside the class you use `{name}`, which is one object that an experiment makes, not the one being called.",
        "Write `self` in place of `{name}`.",
        Lesson("A method reaches its own object through `self`.", "agent.values[state]", "self.values[state]"),
        lambda c: (
            c.says("NameError")
            and any(f"self.{each}" in c.failure.variables for each in re.findall(rf"\b{c.failure.name}\.(\w+)", c.line))
            and c.failure.name not in ("np", *USUAL_IMPORTS)
            and not c.failure.near_name.startswith("self")
        ),
    ),
    Kind(
        "missing-self",
        "`{name}` belongs to the object, but is written without `self.`.",
        "Write `{near_name}`.",
        Lesson("An attribute is written as if it were a variable.", "discount * value", "self.discount * value"),
        lambda c: c.says("NameError") and c.failure.near_name.startswith("self."),
    ),
    Kind(
        "global-instead-of-method",
        "You call a method as a plain function, `name(self)`, and so reach the last function of that name in the file, "
        "which belongs to another class.",
        "Call it on the object: `self.name()`.",
        Lesson(
            "`%%add_to` leaves each method as a global too, and a later class replaces it.",
            "planning_step(self)",
            "self.planning_step()",
        ),
        lambda c: c.says("AttributeError") and c.line != c.caller and re.search(r"(?<![.\w])\w+\(self\b", c.caller),
    ),
    Kind(
        "near-miss-name",
        "There is no `{written}`.",
        "Did you mean `{near_name}`?",
        Lesson("A name is a letter or two away from the one meant.", "target.append(row)", "targets.append(row)"),
        lambda c: c.says("NameError AttributeError") and c.failure.near_name,
    ),
    Kind(
        "undefined-name",
        "`{name}` has not been given a value.",
        "Define it first, or reach it through the object that has it.",
        Lesson(
            "A name has no value.", "self.q[state, action]  # in agent_end", "self.q[self.prev_state, self.prev_action]"
        ),
        lambda c: c.says("NameError"),
    ),
    Kind(
        "used-before-assignment",
        "A variable is read before anything is assigned to it.",
        "Assign to it first, on every path through the `if`s and loops.",
        Lesson("A variable is set on only some paths.", "if not done: total = best", "total = 0 if done else best"),
        lambda c: c.says("UnboundLocalError"),
    ),
    Kind(
        "uncalled-method",
        "A method is used as a value without being called.",
        "Look for one without its brackets, here or where this line's variables were set: `.max()`, not `.max`.",
        Lesson("Without its brackets a method is not run.", "best = row.max", "best = row.max()"),
        lambda c: c.says(
            "TypeError AttributeError ValueError",
            r"builtin_function_or_method|'(method|function)'|a (method|function) ",
        ),
    ),
    Kind(
        "arguments-not-in-list",
        "Several things are passed one by one where a single list of them is due.",
        "Put them in square brackets: `np.array([a, b])`, not `np.array(a, b)`.",
        Lesson("The second value is taken for another argument.", "np.array(first, last)", "np.array([first, last])"),
        lambda c: (
            c.says(
                "TypeError",
                r"by name .* position|data type|Field elements|positional arg|'tensors'|scalar index|multiple values",
            )
            and re.search(r"\b(array|asarray|stack|tensor|Tensor|cat|concatenate)\((?![\[(])[^()]*(\(\))?,", c.line)
        ),
    ),
    Kind(
        "size-written-in",
        "Your code is written for {size}, and crashes on other sizes.",
        "Take the size from what you are given, not from a constant.",
        Lesson("The code works for one size of table only.", "choice(4, p=row)", "choice(len(row), p=row)"),
        lambda c: c.size_written_in and c.says("IndexError ValueError KeyError RuntimeError " + messages.INTERFACE),
    ),
    Kind(
        "cannot-draw-from-that",
        "You draw from something that is not a flat list: from pairs, or from a dict or its keys.",
        "Make a list, `items = list(...)`, and draw an index into it: `items[generator.choice(len(items))]`.",
        Lesson("`choice` takes a flat list of numbers, or a length.", "choice(model.keys())", "choice(list(model))"),
        lambda c: c.says(
            "ValueError TypeError",
            r"a must be (1-dim|a sequence or an int)|'dict_\w+' object (is not subs|cannot be)|Population must be",
        ),
    ),
    Kind(
        "old-gym-interface",
        "{old_gym}.",
        "In Gymnasium, `reset` returns `(state, info)`, and `step` `(state, reward, terminated, truncated, info)`.",
        Lesson("Gymnasium's `reset` returns a pair.", "state = env.reset()", "state, info = env.reset()"),
        lambda c: (
            _unpacks_a_move(c)
            or (
                c.says("IndexError TypeError", r"only integers|unhashable type: 'dict'|not tuple")
                and _holds_state_and_info(c)
            )
        ),
    ),
    Kind(
        "missing-key",
        "A dict has no key {key}.",
        "An entry must be made before it is read. In a dict of dicts, make the inner one on the first visit.",
        Lesson(
            "The inner dict is not there yet.", "model[state][action] = x", "model.setdefault(state, {})[action] = x"
        ),
        lambda c: c.says("KeyError"),
    ),
    Kind(
        "shapes-do-not-fit",
        "Two arrays meet whose shapes do not fit each other.",
        "Print each one's `.shape`. Do you have a whole table where one row is due, or a row where one number is?",
        Lesson("Arrays combine only where their shapes agree.", "chances * self.q", "chances * self.q[state]"),
        lambda c: c.says(
            "ValueError RuntimeError",
            r"broadcast|not aligned|mismatch in its core|must match the size|same number of dim|cannot be multiplied",
        ),
    ),
    Kind(
        "none-used",
        "A value that you compute with is `None`.",
        "Look for a placeholder that is still there, or a function that does not `return` its result.",
        Lesson("A placeholder is still in the code.", "target = None", "target = reward"),
        lambda c: c.says("TypeError AttributeError", "NoneType"),
    ),
    Kind(
        "attribute-never-set",
        "`self.{name}` is read but has not been set.",
        "Set it when the object is initialised, or use the name that it was given there.",
        Lesson("An attribute is read that nothing has set.", "self.gamma", "self.discount"),
        lambda c: c.says("AttributeError") and _asked_of(c) == "self" and "base class" not in c.failure.message,
    ),
    Kind(
        "asked-of-wrong-object",
        "`{asked_of}` has no attribute `{name}`: {message}.",
        "Check which variable holds what you want.",
        Lesson("The variable holds something else than was meant.", "states[0].action", "series[0].action"),
        lambda c: c.says("AttributeError") and c.failure.name and _asked_of(c) != "self",
    ),
    Kind(
        "called-not-indexed",
        "Something that is not a function is followed by round brackets.",
        "Index a table with square brackets, and write `*` to multiply by a bracket.",
        Lesson("Round brackets call. Square brackets index.", "self.values(state)", "self.values[state]"),
        lambda c: c.says("TypeError", "object is not callable"),
    ),
    Kind(
        "wrong-arguments",
        "A function is called with other arguments than it takes: {message}.",
        "Compare the call with the `def`. A method's first parameter is `self`, which the call does not pass.",
        Lesson("A call does not match its `def`.", "self.argmax(self, row)", "self.argmax(row)"),
        lambda c: c.says("TypeError", r"positional argument|keyword argument|invalid combination of arg"),
    ),
    Kind(
        "not-an-index",
        "A table is indexed with something that is not a whole number.",
        "States and actions are indices. Rewards and values are not.",
        Lesson("Only whole numbers can index a table.", "self.values[reward]", "self.values[state]"),
        lambda c: c.says("IndexError TypeError", r"only integers|indices must be|used as indices"),
    ),
    Kind(
        "index-out-of-range",
        "An index lies outside its table.",
        "Check that each index counts the right thing, in the right order, from 0.",
        Lesson("An index is past the end of its table.", "self.q[action, state]", "self.q[state, action]"),
        lambda c: c.says("IndexError", r"out of (bounds|range)"),
    ),
    Kind(
        "not-a-number",
        "A value has become infinite, or not a number.",
        "Look for an `exp` of a large number, a `log` of 0, or a division by 0.",
        Lesson("`exp` overflows from about 710 on.", "np.exp(scores)", "np.exp(scores - scores.max())"),
        lambda c: c.says("OverflowError", "math range") or c.says("ValueError RuntimeError", r"(?i)\bnan\b"),
    ),
    Kind(
        "row-for-number",
        "A whole row or table is used where one number is due.",
        "Pick one entry, or reduce the row with `max` or `sum`.",
        Lesson("A row stands where one number is due.", "discount * self.q[state]", "discount * self.q[state].max()"),
        lambda c: c.says(
            "ValueError TypeError", r"setting an array element with a sequence\.$|truth value of an array"
        ),
    ),
    Kind(
        "nothing-to-choose-from",
        "You draw from an empty list.",
        "A search for the best actions must start from −∞, and an empty model has nothing to replay.",
        Lesson("Among negative values, nothing beats a start of 0.", "top = 0", "top = float('-inf')"),
        lambda c: c.says("ValueError IndexError", r"cannot be empty|empty sequence"),
    ),
    Kind(
        "endless-recursion",
        "A function keeps calling itself.",
        "Give it a case in which it stops, or check that you meant to call this one.",
        Lesson(
            "A function calls itself without end.",
            "def argmax(self, row): return self.argmax(row)",
            "def argmax(self, row): return np.argmax(row)",
        ),
        lambda c: c.says("RecursionError"),
    ),
    Kind(
        "nothing-returned",
        "{message}",
        "End the function with `return`, outside any loop.",
        Lesson("The result is built and then dropped.", "inputs, targets", "return inputs, targets"),
    ),
    Kind(
        "wrong-shape",
        "{message}",
        "Compare what you build with the form that the lab asks for.",
        Lesson("The result is not of the form that the lab asks for.", "return targets", "return inputs, targets"),
    ),
    Kind(
        "table-replaced",
        "{message}",
        "Assign to one entry, `table[index] = …`, not to the table itself.",
        Lesson("The whole table is overwritten by one number.", "self.values = new", "self.values[state] = new"),
    ),
    Kind(
        "rows-shared",
        "{message}",
        "`[row] * n` repeats one list n times. Make a new row for each state.",
        Lesson("Changing one row changes them all.", "[[0.0] * actions] * states", "np.zeros((states, actions))"),
    ),
    Kind(
        "table-shared",
        "{message}",
        "Make the table in `agent_init`. One made in the class's body, or as a default argument, is made only once.",
        Lesson(
            "Each agent needs its own table.",
            "class Agent: values = {}",
            "def agent_init(self, info): self.values = {}",
        ),
    ),
    Kind(
        "no-stop-at-the-end",
        "{message}",
        "Leave the loop when `terminated` or `truncated` is true, and reset the environment.",
        Lesson(
            "An episode that is over takes no more steps.", "if terminated: pass", "if terminated or truncated: break"
        ),
    ),
    Kind(
        "no-reset",
        "{message}",
        "Begin each episode with `env.reset()`.",
        Lesson("An episode begins with a reset.", "state = 0", "state, info = env.reset()"),
    ),
    Kind(
        "setting-changed",
        "{message}",
        "This lab keeps the settings that `agent_init` was given.",
        Lesson(
            "A setting is changed while the agent runs.", "self.step_size *= error", "nudge = self.step_size * error"
        ),
    ),
    Kind(
        "table-not-found",
        "{message}",
        "Keep the name that the lab gives the table.",
        Lesson("The grader cannot find the agent's table.", "self.V = {}", "self.values = np.zeros(states)"),
    ),
    Kind(
        "wrong-table-size",
        "{message}",
        "Take the number of states from what `agent_init` is given.",
        Lesson("The table is too small for this world.", "np.zeros(48)", "np.zeros(len(self.policy))"),
    ),
]


def name_crash(crash: Crash) -> list[Finding]:
    failure = crash.failure
    id = failure.name if failure.kind == messages.INTERFACE else None
    kind = next((kind for kind in KINDS if kind.fits(crash) or kind.id == id), None)
    if kind is None:
        return [Finding(id, failure.message, "")] if id else []
    details = {
        "message": failure.message,
        "name": failure.name,
        "near_name": failure.near_name,
        "written": f"{_asked_of(crash)}.{failure.name}" if failure.kind == "AttributeError" else failure.name,
        "asked_of": _asked_of(crash),
        "usual_import": USUAL_IMPORTS.get(failure.name),
        "size": crash.size_written_in,
        "key": re.sub(r"np\.\w+\(([^()]*)\)", r"\1", failure.message),
        "old_gym": "Your code expects other results from the environment than it gives"
        if _unpacks_a_move(crash)
        else "You take all that `reset` returns for the state, as the old Gym allowed, and then use it as an index",
    }
    return [Finding(kind.id, kind.what.format(**details), kind.hint.format(**details))]
