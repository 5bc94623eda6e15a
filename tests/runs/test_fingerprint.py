import collections
import functools
import re
import subprocess
import sys
import types

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

from bandit_lab.compiler import fingerprint as module
from bandit_lab.compiler.fingerprint import adopt, fingerprint


class Holder:
    def __init__(self, value):
        self.value, self.itself = value, self

    def get(self):
        return self.value


@pytest.mark.parametrize(
    "make",
    [
        range,
        Holder,
        Ridge,
        np.random.default_rng,
        np.ones,
        stats.poisson,
        lambda n: Holder(n).get,
        lambda n: lambda: n,
        lambda n: functools.partial(max, n),
        lambda n: types.SimpleNamespace(n=n),
        lambda n: collections.deque([n]),
        lambda n: re.compile("a" * n),
    ],
)
def test_an_object_is_named_by_its_value(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_an_installed_plug_in_is_followed_once_adopted(monkeypatch):
    plug_in = types.ModuleType("installed_plug_in")
    plug_in.__file__ = np.__file__
    monkeypatch.setitem(sys.modules, plug_in.__name__, plug_in)
    monkeypatch.setattr(module, "_own_packages", set(module._own_packages))

    def version(number):
        exec(f"def build(problem): return {number}", vars(plug_in))
        return fingerprint(plug_in.build)

    assert version(1) == version(2)
    adopt(plug_in.build)
    assert version(1) != version(2)


def test_every_studys_keys_are_the_same_in_another_process():
    program = (
        "from bandit_lab import compose; from bandit_lab.runner import keys, plan; known = keys.Keys()\n"
        "for name in compose('experiment=all')['studies']:\n"
        "    print(*(known.of(each.config, None) for each in plan.plan(compose(f'experiment={name}'), '').settings))"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert first == second and len(set(first.split())) > 100
