"""A manifest is code: it names what to import and run. Before a repeat, the user is told what that is."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bandit_lab.analysis.scripts import shipped_scripts
from bandit_lab.analysis.terminal import Terminal
from bandit_lab.core.components import TARGET
from bandit_lab.core.moved_targets import MOVED_TARGETS
from bandit_lab.core.paths import CONFIGS
from bandit_lab.core.presets import POLICY_CLASSES
from bandit_lab.errors import require
from bandit_lab.runner import provenance

_FAMILIES = ("bandit_lab.policies.infinite.Thresholds", "bandit_lab.policies.infinite.Intervals")


def require_consent(config: dict[str, Any], folder: Path, trusted: bool, terminal: Terminal) -> None:
    """List the code that is not built in. Unless it is `trusted`, refuse any in the run's `folder`, and ask."""
    targets = sorted(set(_targets_in(config)) - _built_in_targets())
    script = str(config.get("analysis") or "")
    scripts = [script] if script and script not in shipped_scripts() else []
    if not (outside := [*targets, *scripts]):
        return
    terminal.say("\n  ".join(["This manifest runs code that is not part of bandit-lab:", *map(ascii, outside)]))
    if trusted:
        return
    places = [*map(Path, scripts), *(place for target in targets for place in _places_of(target))]
    require(
        not any(_is_carried(place, folder) for place in places),
        f"That code is carried in {folder}. Read it, and if you trust it, add trust=true.",
    )
    if sys.stdin and sys.stdin.isatty():
        print("Run it? [y/N] ", end="", file=sys.stderr, flush=True)
        require(sys.stdin.readline().strip().lower() in ("y", "yes"), "Nothing was run.")


def _targets_in(value: Any, is_target: bool = False) -> Iterator[str]:
    """A grid can list targets too, under a path that ends in the key."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _targets_in(item, key.endswith(TARGET))
    elif isinstance(value, list):
        for item in value:
            yield from _targets_in(item, is_target)
    elif is_target:
        yield str(value)


def _built_in_targets() -> set[str]:
    """A prefix would not do, since a path such as `bandit_lab.core.files.os.remove` reaches anything."""
    configs = "".join(path.read_text(encoding="utf-8") for path in CONFIGS.rglob("*.yaml"))
    return {*re.findall(rf"{TARGET}: ([\w.]+)", configs), *POLICY_CLASSES.values(), *MOVED_TARGETS, *_FAMILIES}


def _places_of(target: str) -> Iterator[Path]:
    """The files and folders that importing it could run."""
    parts = re.split(r"[.:]", target)
    for root in sys.path:
        for end in range(1, len(parts) + 1):
            stem = Path(root, *parts[:end])
            yield from (place for place in (stem, Path(f"{stem}.py")) if place.exists())


def _is_carried(place: Path, folder: Path) -> bool:
    """A manifest that lies in the folder where the user works does not make the user's own code carried."""
    place, folder, here = place.resolve(), folder.resolve(), Path.cwd()
    return place.is_relative_to(folder / provenance.FOLDER if here.is_relative_to(folder) else folder)
