"""Deep Q-learning: one gradient step, and a target network that follows (Mnih et al., 2015)."""

import inspect
from typing import Any

from grader.authoring import Lab, discount, end_flag, index, network, optimizer, rate, tensor, their_globals, torch

lab = Lab("dqn", "Learn from a replay memory with a deep Q-network", lesson=15, packages=["torch"])
lab.expect("Agent", marks={"learn", "soft_update|qnetwork_local|local_qnetwork"}, traits={"learn", "soft_update"})
lab.supply("AnyNetwork", "QNetwork", "Network", like=r"(?i)net|model|dqn")
lab.supply("optim", "optim")
NETWORKS = {"local": network(4, 5, 3, role="network"), "target_net": network(4, 5, 3, role="target_network")}
TAU = 0.05


@lab.exercise("Agent.soft_update", **NETWORKS, tau=rate(limits=()))
def soft_update(local: Any, target_net: Any, tau: float) -> None:
    for learnt, following in zip(local.parameters(), target_net.parameters(), strict=True):
        following.data.copy_(tau * learnt.data + (1 - tau) * following.data)


@lab.exercise(
    "Agent.learn",
    **NETWORKS,
    optimizer=optimizer("local"),
    states=tensor("B", 4),
    actions=tensor("B", 1, of=index(3), dtype="int64"),
    rewards=tensor("B", 1),
    next_states=tensor("B", 4),
    dones=tensor("B", 1, of=end_flag(int)),
    gamma=discount(),
)
def learn(
    local: Any,
    target_net: Any,
    optimizer: Any,
    states: Any,
    actions: Any,
    rewards: Any,
    next_states: Any,
    dones: Any,
    gamma: float,
) -> None:
    next_values = target_net(next_states).max(1, keepdim=True).values.detach()
    targets = rewards + gamma * (1 - dones) * next_values
    values = local(states).gather(1, actions)
    loss = ((targets - values) ** 2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    soft_update(local, target_net, TAU)


# How the student's class is called: with our networks and optimiser, under the names of either of two courses.


def new_agent(kind: Any, local: Any, target_net: Any, optimizer: Any = None) -> Any:
    their_globals.update(dict.fromkeys(their_globals.keys() & {"TAU", "tau", "interpolation_parameter"}, TAU))
    needed = [each for each in inspect.signature(kind).parameters.values() if each.default is each.empty]
    agent = kind(*(4, 3, 0)[: len(needed)])
    for name, value in list(vars(agent).items()):
        if isinstance(value, torch.nn.Module) and list(value.parameters()):
            setattr(agent, name, target_net if "target" in name.lower() else local)
        elif hasattr(value, "param_groups"):
            setattr(agent, name, optimizer)
    return agent


def call_soft_update(kind: Any, local: Any, target_net: Any, tau: float) -> None:
    method = new_agent(kind, local, target_net).soft_update
    method(*[local, target_net, tau][-len(inspect.signature(method).parameters) :])


def call_learn(kind: Any, local: Any, target_net: Any, optimizer: Any, gamma: float, **batch: Any) -> None:
    agent = new_agent(kind, local, target_net, optimizer)
    own = getattr(agent, "soft_update", None)

    def with_our_tau(*arguments: Any, **keywords: Any) -> None:
        """Any small rate will do."""
        *models, tau = *arguments, *keywords.values()
        own(*arguments, **keywords) if not isinstance(tau, float) or not 0 < tau < TAU else own(*models, TAU)  # type: ignore[misc]

    agent.soft_update, agent.networks = with_our_tau, (local, target_net)
    order = ["states", "next_states", "actions", "rewards", "dones"] if hasattr(agent, "local_qnetwork") else batch
    agent.learn(tuple(batch[name] for name in order), gamma)


def right_soft_update(agent: Any, *arguments: Any, **keywords: Any) -> None:
    *models, tau = *arguments, *keywords.values()
    for learnt, following in zip(*(each.parameters() for each in models or agent.networks), strict=True):
        following.data.lerp_(learnt.data, tau)


soft_update.name, soft_update.points, soft_update.via = "soft_update", 3, call_soft_update
learn.name, learn.points, learn.via, learn.needs = "learn", 7, call_learn, {soft_update.target: right_soft_update}
learn.sizes, learn.tolerance = {"B": (2, 7)}, 3e-6

MIX = "Each weight of the target network becomes τ × the local one + (1 − τ) × itself."
soft_update.mistake("weights-swapped", "τ and 1 − τ have changed places.", MIX, edit=("tau", "1 - tau"))
soft_update.mistake("hard-update", "The target network becomes a copy of the local one.", MIX, edit=("tau", "1"))
soft_update.mistake(
    "fixed-tau", "Your τ is {constant}, whatever is passed in.", MIX, edit=("tau", "constant"), constant=(1e-5, 0.99)
)
soft_update.mistake(
    "no-write-back", "", "Write into the weights themselves, with `copy_`. `=` only renames a variable."
)

SQUARED, BEST = "(targets - values) ** 2", "target_net(next_states).max(1, keepdim=True).values"
learn.convention("summed", "", edit=("X.mean()", "X.sum()"))
learn.convention("halved", "", edit=("loss = X", "loss = X / 2"))
learn.convention(
    "double",
    "The local network picks the next action and the target network values it. That is Double DQN, which is accepted.",
    edit=(BEST, "target_net(next_states).gather(1, local(next_states).argmax(1, keepdim=True))"),
    mistake=("double-dqn", "You pick the next action by the local network.", "This assignment asks for plain DQN."),
    otherwise=(
        "plain",
        "",
        "plain-dqn",
        "The target network picks the next action.",
        "In Double DQN the local one does.",
    ),
)
learn.convention(
    "huber",
    "You use the Huber loss, as the paper does. That is accepted.",
    edit=(SQUARED, "torch.nn.functional.smooth_l1_loss(values, targets, reduction='none')"),
    mistake=("huber-loss", "You use the Huber loss.", "This assignment asks for the squared error."),
    otherwise=("squared", "", "squared-loss", "You use the squared error.", "This assignment asks for the Huber loss."),
)
learn.mistake(
    "no-maximum",
    "Your target keeps or averages all the next state's values, and does not take the best.",
    "Take the maximum over the actions: `.max(1, keepdim=True).values`.",
    edit=[(BEST, "target_net(next_states)"), (BEST, "target_net(next_states)", "X.gather(1, actions)", "X")],
)
learn.mistake(
    "action-not-gathered",
    "You do not train the value of the action that was taken.",
    "Pick it out of each row with `.gather(1, actions)`.",
    edit=[("X.gather(1, actions)", "X"), ("X.gather(1, actions)", "X.max(1, keepdim=True).values")],
)
learn.mistake(
    "rows-mixed-up",
    "A sample's target is read from another sample's row of the batch.",
    "An index into the flattened batch is not an action. Use `.gather(1, …)`, or `.max(1)`.",
    edit=[
        (BEST, f"target_net(next_states).take({chooser}(next_states).argmax(1, keepdim=True))")
        for chooser in ("local", "target_net")
    ],
)
learn.mistake(
    "target-not-detached",
    "Your target comes from the local network, and the gradient flows through it.",
    "Value the next state with the target network, under `torch.no_grad()`.",
    edit=(f"{BEST}.detach()", BEST.replace("target_net", "local")),
)
FOLLOW = "After the optimiser's step, call `self.soft_update` with the local network, the target network and τ."
learn.mistake(
    "target-never-updated", "The target network stays as it was.", FOLLOW, edit=("soft_update(X, Y, Z)", "None")
)
learn.mistake(
    "networks-swapped",
    "You move the local network towards the target.",
    FOLLOW,
    edit=("soft_update(X, Y, Z)", "soft_update(Y, X, Z)"),
)
learn.mistake(
    "no-write-back",
    "The local network's weights are the same after your update as before it.",
    "Call `loss.backward()`, brackets and all, and then `optimizer.step()`.",
    edit=("X.step()", "None"),
)
