"""A generated Canvas class on two labs, in which everything that can happen to a student happens to some."""

import random

from classes import text_cell, zipped
from helpers import TD0, WRONG_STATE, edited, notebook, reference

FIRST = ["Ann", "Bo", "Zoë", "Mary Jo", "李", "Łukasz", "José", "Søren", "Ola", "Cy", "Di", "Ed", "Flo", "Gus"]
LAST = ["Lee", "Müller", "O'Neil", "de la Cruz", "Nguyễn", "Best", "Roy", "Wu", "Kay", "Tan", "Ruiz", "Park"]
HOSTILE = '<img src=x onerror="alert(1)"></pre></script>```'
PROMPT = "Why does a constant step size never settle?"
Q_LEARNING = reference("q-learning")
BEST = "* self.q[state].max()"
TD0_ANSWERS = [
    *[TD0] * 5,
    WRONG_STATE,
    edited(TD0, "self.discount * self", "self"),
    *(edited(TD0, "reward + ", f"{twice} + ") for twice in ("2 * reward", "reward + reward")),
    edited(TD0, "        target = ", f"        raise ValueError({HOSTILE!r})\n        target = "),
    TD0[: TD0.index("    def agent_end")],
]
Q_ANSWERS = [
    *[Q_LEARNING] * 4,
    *(edited(Q_LEARNING, BEST, BEST.replace("max", other)) for other in ("min", "mean", "mean", "sum")),
    edited(Q_LEARNING, "self.discount * ", ""),
]
TOML = f"""labs = ["td0", "q-learning"]
feedback = "score"
questions.why = {{points = 5, prompt = "{PROMPT}"}}
late = {{percent_per_day = 10}}
students.1001 = {{score = 18, note = "Marked from the PDF."}}
students.1002 = {{score = 25}}
students.1003 = {{days_late = 0}}
students.1004 = {{score = 12}}
"""


def untidy_class(size, seed=0):
    """Its files and its gradebook. Students 1000 and 1005 are namesakes."""
    chance = random.Random(seed)
    names = [(first, last) for first in FIRST for last in LAST]
    names = (chance.sample(names, len(names)) * (size // len(names) + 1))[:size]
    names[5] = names[0]
    files = {"solution.ipynb": notebook(TD0), "stranger_7_70_td0.ipynb": notebook(TD0, Q_LEARNING)}
    lines = ["Student,ID,SIS Login ID,Section,TD (1)", "Points Possible,,,,100"]
    for id, (first, last) in enumerate(names, 1000):
        lines.append(f'"{last}, {first}",{id},u{id},A,{"EX" * (id % 50 == 7)}')
        late = "_LATE" * (id == 1003 or chance.random() < 0.15)
        prefix = "".join(filter(str.isalnum, last + first)).lower() + f"{late}_{id}_{id}"
        said = chance.choice(["Each reward adds noise.", "", HOSTILE, "=1+1"])
        td0, q = notebook(chance.choice(TD0_ANSWERS), text_cell(PROMPT), text_cell(said)), chance.choice(Q_ANSWERS)
        usual = {"1_td0.ipynb": td0, "2_q.py": q}
        unusual = [
            {},
            {"1_essay.pdf": "%PDF"},
            {"1_td0.ipynb": td0[:99], "2_q.py": q},
            {"0_td0.ipynb": notebook(WRONG_STATE), **usual},
            {"0_old.ipynb": "{", "3_notes.txt": HOSTILE, **usual},
            {"1_all.zip": zipped({"td0.ipynb": td0, "q.py": q, "plot.png": "PNG", "page.html": HOSTILE})},
        ]
        fixed = {1000: usual, 1001: unusual[1], 1003: usual, 1004: {}, 1005: usual} | dict(enumerate(unusual, 1010))
        own = fixed.get(id, chance.choice(unusual) if chance.random() < 0.25 else usual)
        files |= {prefix + name: content for name, content in own.items()}
    return files, "\n".join(lines)
