"""The key of a setting's stored trials: its config, its data and the code that computes it."""

import functools
import importlib.metadata
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bandit_lab.compiler.fingerprint import digest, fingerprint, is_users
from bandit_lab.core.components import TARGET
from bandit_lab.logs.log import Log
from bandit_lab.protocols.kinds import build_environment, build_trial
from bandit_lab.protocols.trial import TrialConfig

COMPUTING_LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn")


def versions(*packages: str) -> dict[str, str]:
    found = {package: importlib.metadata.distributions(name=package) for package in packages}
    return {package: next((each.version for each in installed), "unknown") for package, installed in found.items()}


def checksum_of(config: TrialConfig) -> str | None:
    environment = build_environment(config)
    if isinstance(environment, Log):
        return environment.describe().checksum
    return environment.checksum() if hasattr(environment, "checksum") else None


class Keys:
    """Lives for one run, during which no code changes."""

    def __init__(self) -> None:
        self._libraries = versions(*COMPUTING_LIBRARIES)
        self._code = functools.cache(_code_version)

    def of(self, config: TrialConfig, checksum: str | None) -> str:
        described = fingerprint(self._described(config.for_manifest()))
        return digest(self._code(build_trial), described, checksum, self._libraries)

    def _described(self, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return value
        # Beside a target, `name` is only a label.
        kept = (key for key in value if key != "name" or TARGET not in value)
        return {key: self._code(value[key]) if key == TARGET else self._described(value[key]) for key in kept}


def _code_version(target: Any) -> str:
    """A user's file counts whole, in case it computes something in a way that the fingerprint cannot follow."""
    module = getattr(target, "__module__", "")
    file = getattr(sys.modules.get(module), "__file__", None)
    own_file = is_users(module) and module != "__main__" and file and Path(file).is_file()
    return fingerprint(target, Path(str(file)).read_bytes() if own_file else None)
