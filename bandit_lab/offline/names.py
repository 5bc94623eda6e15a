"""What candidates and intervals are called: in tables and options, such as `always:video`, and in sentences."""

LOGGED, UNIFORM = "logged", "uniform"
CONSTANT, SUPPLIED, LEARNED = "always:", "policy:", "learned:"
TREE, SEQUENTIAL = "tree", "sequential"
_PHRASES = {LOGGED: "the logged behaviour", UNIFORM: "a uniform mix", LEARNED + TREE: "the policy tree"}


def called(candidate: str) -> str:
    """What a sentence calls a candidate."""
    if candidate.startswith(LEARNED) and candidate not in _PHRASES:
        return f"the model learned by {candidate.removeprefix(LEARNED)}"
    return _PHRASES.get(candidate) or action_called(candidate.removeprefix(CONSTANT))


def row_label(candidate: str) -> str:
    """What the report's tables and figures call a candidate."""
    if candidate.startswith(LEARNED):
        return "personalised by a tree" if candidate == LEARNED + TREE else "personalised by a model"
    return f"your {candidate.removeprefix(SUPPLIED)}" if candidate.startswith(SUPPLIED) else called(candidate)


def action_called(label: str) -> str:
    """What a sentence calls an action. A bare number would read as an amount."""
    return label if any(map(str.isalpha, label)) else f"action {label}"


def interval_called(confidence: float, method: str) -> str:
    return f"{100 * confidence:g}% {'sequential interval' if method == SEQUENTIAL else 'interval'}"
