"""Run the notebook, and work out for each exercise which rule it follows or which inputs it takes."""

import re

from grader.authoring.lab import Follower
from grader.authoring.storing import Unsupported
from grader.drivers.function import Function
from grader.drivers.stored import kind_of
from grader.errors import GraderError
from grader.make.followers import agent_follower, is_loop, loop_follower
from grader.make.notebook import Solved
from grader.make.patience import Patience
from grader.make.proposal import Proposal, Proposer, SolutionFails
from grader.make.reading import Reading
from grader.make.recording import Example
from grader.make.running import Ran
from grader.make.solving import Solver


class Study:
    def __init__(self, solved: Solved, given_text: str, patience: Patience) -> None:
        """`given_text` is all that students get."""
        self._solved, self._given_text, self._patience = solved, given_text, patience
        self.ran = Ran(solved.submission, solved.exercises, patience)
        self.followers = self._followers()
        followed = {each.target for each in self.followers}
        recorded = [each for each in solved.exercises if not followed & {each, each.partition(".")[0]}]
        self.solvers = {target: self._solver(target) for target in recorded}
        self.proposals = {target: self._proposal(target) for target in recorded}

    def _examples(self, target: str) -> list[Example]:
        recorder = self.ran.recorder
        if examples := recorder.examples[target]:
            return examples
        if why := recorder.unsupported.get(target):
            raise GraderError(
                f"`{target}` has an input that cannot be kept as a case: {why}. Pass it as numbers, "
                "arrays or a class of your own, or leave this exercise out with --exercise."
            )
        failed = next((f" {each}" for each in self.ran.remarks if "failed" in each), "")
        raise GraderError(f"Nothing in the notebook calls `{target}`. Add a cell with one example call.{failed}")

    def _followers(self) -> list[Follower]:
        solved, code, found = self._solved, self.ran.code, list[Follower]()
        nodes = {target: solved.definition(target)[1] for target in solved.exercises}
        for owner in dict.fromkeys(target.partition(".")[0] for target in nodes if "." in target):
            targets = [each for each in nodes if each.startswith(f"{owner}.")]
            examples = [example for each in targets for example in self.ran.recorder.examples[each]]
            found += filter(
                None, [agent_follower(owner, [nodes[each].name for each in targets], examples, code, self._patience)]
            )
        for target in (each for each in nodes if is_loop(nodes[each]) and "." not in each):
            example = self._examples(target)[0]
            helpers = {name: node for name, node in nodes.items() if name in Reading(nodes[target], "", "").calls}
            if example.raised:
                raise GraderError(f"`{target}` fails on its example in {example.where}: {example.raised}.")
            if follower := loop_follower(target, example, code, self._patience, helpers):
                found.append(follower)
            elif re.search("'(world|unsupported)'", repr([example.arguments, example.globals])):
                raise GraderError(
                    f"`{target}` runs episodes in an environment, so it cannot be recorded, and it follows none of the "
                    "rules that loops are held to: one-step Q-learning, Sarsa and Expected Sarsa, on a table. Make its "
                    "update a function of its own and name that with --exercise."
                )
        return found

    def _solver(self, target: str) -> Solver:
        cell, node = self._solved.definition(target)
        cells = self._solved.cells
        prose = [each for each in cells if not each.is_code and not each.is_solution]
        earlier = [each.source for each in prose if cells.index(each) < cells.index(cell)]
        naming = [each.source for each in prose if node.name in each.source]
        own = "\n".join([*earlier[-1:], *naming, *cell.lines[node.lineno - 1 : node.end_lineno]])
        told = "\n".join(line for line in own.split("\n") if line.strip() in self._given_text)
        return Solver(self.ran.code, Function(target), Reading(node, self._given_text, told), self._patience)

    def _proposal(self, target: str) -> Proposal:
        examples, solver = self._examples(target), self.solvers[target]
        siblings = (each for name, each in self.ran.recorder.examples.items() if name.startswith(f"{solver.owner}."))
        set_directly = {name for each in siblings for example in each for name in example.set_directly}
        for example in examples:  # a table that the notebook sets for one method may be set for any
            example.set_directly |= {name for name in set_directly if kind_of(example.state.get(name)) == "array"}
        try:
            return Proposer(solver, examples).proposal()
        except SolutionFails:
            why = examples[0].raised or (self.ran.describe(solver.error) if solver.error else "")
            raise GraderError(f"`{target}` fails on its example in {examples[0].where}: {why.rstrip('.')}.") from None
        except Unsupported as error:
            raise GraderError(f"`{target}` has an input that cannot be kept as a case: {error}.") from error
