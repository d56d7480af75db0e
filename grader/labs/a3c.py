"""Advantage actor-critic: one update from a step in each of several worlds (Mnih et al., 2016, algorithm S3)."""

import inspect
from typing import Any

from grader.authoring import Lab, array, discount, end_flag, index, network, optimizer, their_globals, torch

lab = Lab("a3c", "Train an actor and a critic together", lesson=16, packages=["torch"])
lab.expect("Agent", marks={"step", r"self\.network", "next_states?"})
lab.supply("AnyNetwork", "Network", like=r"(?i)net|model|critic")
lab.supply("optim", "optim")
ACTIONS, ENTROPY_WEIGHT = 3, 0.2


@lab.exercise(
    "Agent.step",
    network=network(4, 5, ACTIONS + 1),
    optimizer=optimizer("network"),
    state=array("B", 4, dtype="float32"),
    action=array("B", of=index(ACTIONS), dtype="int64"),
    reward=array("B", dtype="float32"),
    next_state=array("B", 4, dtype="float32"),
    done=array("B", of=end_flag(), dtype="bool"),
    gamma=discount(),
)
def step(
    network: Any, optimizer: Any, state: Any, action: Any, reward: Any, next_state: Any, done: Any, gamma: float
) -> None:
    logits, value = heads(network, state)
    _, next_value = heads(network, next_state)
    target = torch.as_tensor(reward) + gamma * (1 - torch.as_tensor(done).float()) * next_value
    advantage = target - value
    log_chances = logits.log_softmax(1)
    entropy = -(logits.softmax(1) * log_chances).sum(1)
    actor_loss = -(log_chances[range(len(action)), action] * advantage.detach()).mean()
    critic_loss = ((target.detach() - value) ** 2).mean()
    loss = actor_loss + critic_loss - ENTROPY_WEIGHT * entropy.mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def heads(network: Any, states: Any) -> tuple[Any, Any]:
    """The logits and the values."""
    outputs = network(torch.as_tensor(states))
    return outputs[:, :-1], outputs[:, -1]


def call(kind: Any, network: Any, optimizer: Any, gamma: float, **batch: Any) -> None:
    class ActorCritic(torch.nn.Sequential):  # type: ignore[misc]
        def forward(self, states: Any) -> tuple[Any, Any]:
            return heads(network, states)

    their_globals.update(discount_factor=gamma, entropy_weight=ENTROPY_WEIGHT)
    needed = [each for each in inspect.signature(kind).parameters.values() if each.default is each.empty]
    agent = kind(*[(4,), ACTIONS][-max(len(needed), 1) :])
    agent.network, agent.optimizer = ActorCritic(network), optimizer
    agent.step(*(each.copy() for each in batch.values()))


step.name, step.via, step.sizes, step.tolerance = "step", call, {"B": (2, 7)}, 3e-7
step.convention("entropy-0.001", "", edit=("ENTROPY_WEIGHT", "0.001"))
step.convention("entropy-0.01", "", edit=("ENTROPY_WEIGHT", "0.01"))

SUMMED = ("actor_loss = X", "actor_loss = len(action) * X", "entropy.mean()", "entropy.sum()")
step.mistake(
    "target-not-detached",
    "The critic's gradient flows through its target.",
    "The target is held fixed: use `target.detach()` in the critic's loss.",
    edit=[("target.detach()", "target"), ("target.detach()", "target", *SUMMED)],
)
step.mistake(
    "advantage-not-detached",
    "The actor's gradient flows through the advantage, into the critic.",
    "The advantage only weighs each log-probability: use `advantage.detach()`.",
    edit=[("advantage.detach()", "advantage"), ("advantage.detach()", "target.detach() - value")],
)
step.mistake(
    "losses-out-of-proportion",
    "You sum the actor's loss over the batch, but average the critic's.",
    "Take the mean of each, so that their balance does not depend on the size of the batch.",
    edit=[SUMMED, SUMMED[:2]],
)
step.mistake(
    "shapes-broadcast",
    edit=[
        ("advantage.detach()", "advantage.detach()[:, None]"),
        ("advantage.detach()", "advantage.detach()[:, None]", "target.detach()", "target.detach()[:, None]"),
        ("next_value", "next_value[:, None]"),
    ],
)
step.mistake(
    "probabilities-for-log-probabilities",
    edit=[("log_chances[X]", "log_chances.exp()[X]"), ("X.log_softmax(1)", "X.softmax(1)")],
)
BONUS = "Entropy is −Σ π log π. A small multiple of it is subtracted from the loss, to keep the policy exploring."
step.mistake("no-entropy", "Your loss has no entropy term.", BONUS, edit=("entropy.mean()", "0"))
step.mistake(
    "entropy-penalised", "Your loss rises with the entropy.", BONUS, edit=("entropy.mean()", "-entropy.mean()")
)
step.mistake(
    "sign-flipped",
    "The actor learns to avoid the actions that turned out well.",
    "The advantage is target − value, and the loss is minus log π × advantage.",
    edit=("actor_loss = -X", "actor_loss = X"),
)
step.omit("probabilities-for-log-probabilities", "target-not-detached")
