"""What a variable means, going by the names that the field uses."""

import ast
import re
from collections.abc import Mapping
from functools import cache

Roles = Mapping[str, list[str]]  # a role → the expressions that play it, such as "discount" → ["self.gamma"]

_STATE = r"(s|x|phi|(state|obs|observation|feature)s?)"
_ACTION = r"(a|(act|action|arm)s?)"
_BEFORE = r"(last|prev|previous|past|old)_"
INDICES = ("state", "action", "next_state", "next_action")  # the roles that index a table
NAMES = {
    "discount": r"gamma|γ|discount(_factor|_rate)?",
    "step_size": r"alpha|α|eta|lr|learning_rate|step_?size",
    "epsilon": r"ε|eps|epsilon|exploration_rate",
    "lam": r"λ|(gae_|td_)?(lam|lamb|lambd|lambda|lmbda|lamda)_?|trace_decay",
    "reward": r"rs?|r_t|rews?|rewards?",
    "done": r"d|(is_|next_)?(dones?|terminated|terminations?|terminals?|terms?|end|ends|ended)",
    "continues": r"not_?dones?|(next_?)?non_?terminals?|continues?|masks?",
    "next_state": rf"(next|new)_?{_STATE}|{_STATE}(_?(next|new|prime|tp1|2)|_|p)|ns",
    "next_action": rf"(next|new)_?{_ACTION}|{_ACTION}(_?(next|new|prime|tp1|2)|_|p)",
    "state": rf"({_BEFORE}|current_|cur_)?{_STATE}(_t)?",
    "action": rf"({_BEFORE}|current_|cur_)?{_ACTION}(_t)?",
    "values": r"((next|last|bootstrap|final|old)_)?([vq]s?[12ab]?|(q_|v_|state_|action_)?(values?|vals?)|q_?table)"
    r"(_next)?|w|weights?|theta|returns?|adv|advantages?",
    "target": r"(td_|q_)?targets?",
    "error": r"(td_)?(error|delta)",
    "target_network": r"(\w+_)?(target|tgt)_?(q?net(work)?|model)|(q_?)?net(work)?_target|q_target_net",
    "network": r"((q|online|local|policy|main)_?)?(q?net(work)?|model)(_local|_online)?",
}


@cache
def role_of(name: str) -> str | None:
    name = re.sub(r"^(_+|batch_|mb_|b_)|_(batch|list|arr)$", "", name.rpartition(".")[2].lower())
    return next((role for role, pattern in NAMES.items() if re.fullmatch(pattern, name)), None)


def roles_in(function: ast.FunctionDef, stated: Mapping[str, str | None]) -> Roles:
    """`stated` gives the roles of some names outright. The role "entry" is played by whatever is stored into."""
    nodes = list(ast.walk(function))
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = [node.id for node in nodes if isinstance(node, ast.Name)] + [each.arg for each in function.args.args]
    names += [
        f"{node.value.id}.{node.attr}"
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        if node.value.id == "self" or (id(node) not in called and node.attr not in ("values", "T"))
    ]
    roles: dict[str, list[str]] = {}
    for name in dict.fromkeys([*names, *stated]):
        if role := stated[name] if name in stated else role_of(name):
            roles.setdefault(role, []).append(name)
    for role in ("state", "action"):  # beside a `last_state`, `state` is the one reached
        earlier = [name for name in roles.get(role, []) if re.search(_BEFORE, name)]
        if earlier and f"next_{role}" not in roles and earlier != roles[role]:
            roles[f"next_{role}"], roles[role] = [name for name in roles[role] if name not in earlier], earlier
    if entries := [*dict.fromkeys(ast.unparse(target_of(store)) for store in stores(function))]:
        roles["entry"] = entries
    else:  # then α is some other weight
        roles.pop("step_size", None)
    if any(isinstance(node, ast.Attribute) and re.match("clip|clamp|sqrt|std|log$", node.attr) for node in nodes):
        roles.pop("epsilon", None)  # a margin, not a rate of exploring
    return roles


def target_of(store: ast.Assign | ast.AugAssign) -> ast.expr:
    return store.targets[0] if isinstance(store, ast.Assign) else store.target


def stores(function: ast.FunctionDef) -> list[ast.Assign | ast.AugAssign]:
    """The statements that put something learnt or computed into a table, an attribute or an argument."""
    parameters = {each.arg for each in function.args.args}
    found = []
    for node in ast.walk(function):
        if isinstance(node, ast.Assign | ast.AugAssign) and not isinstance(node.value, ast.Constant):
            match target_of(node):
                case ast.Subscript():
                    found.append(node)
                case ast.Attribute(attr=name) if role_of(name) not in ("state", "action", "epsilon", "step_size"):
                    found += [node] if isinstance(node, ast.AugAssign) or role_of(name) == "values" else []
                case ast.Name(name) if isinstance(node, ast.AugAssign) and name in parameters:
                    found.append(node)
    return found
