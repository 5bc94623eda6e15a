"""The same work through Vowpal Wabbit and river. VW reads a text file natively, with no Python in its loop."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Timed, timed
from benchmarks.workloads import first_block


def _features(values: np.ndarray) -> str:
    """Features are named, since numbered ones collide in VW's table of weights and it then barely learns."""
    return " ".join(f"f{index}:{value:.5f}" for index, value in enumerate(values.tolist()))


def _vw(lines: list[str], options: list[str], rounds: int) -> Timed:
    """The result's `reward` is VW's mean loss."""
    from vowpalwabbit import Workspace

    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.txt")
        data.write_text("\n".join(lines) + "\n")

        def work() -> float:
            workspace = Workspace(arg_list=["--quiet", "--data", str(data), *options])
            loss = workspace.get_sum_loss() / workspace.get_weighted_examples()
            workspace.finish()
            return loss

        return timed(rounds, work)


def vw_cbify(environment: Any, rounds: int) -> Timed:
    block = first_block(environment, rounds)
    labels = block.rewards.argmax(axis=1) + 1
    lines = [f"{label} |x {_features(x[:-1])}" for label, x in zip(labels, block.rounds.contexts, strict=True)]
    result = _vw(lines, ["--cbify", str(block.rewards.shape[1])], rounds)
    return result._replace(reward=1 - result.reward)


def vw_explore_eval(path: str, events: int, n_actions: int) -> Timed:
    import pyarrow.parquet as pq

    log = next(pq.ParquetFile(path).iter_batches(events)).to_pandas()
    lines = []
    for action, reward, propensity, *x in log.itertuples(index=False):
        lines.append(f"shared |s {_features(np.array(x))}")
        lines += [f"{f'0:{-reward}:{propensity} ' * (a == action)}|a id{a}" for a in range(n_actions)]
        lines.append("")
    result = _vw(lines, ["--explore_eval", "--cb_explore_adf", "--epsilon", "0.05", "--quadratic", "sa"], events)
    return result._replace(reward=-result.reward)


def river_linucb(environment: Any, rounds: int) -> Timed:
    from river import bandit

    block = first_block(environment, rounds)
    contexts, arms = [dict(enumerate(x)) for x in block.rounds.contexts.tolist()], list(range(block.rewards.shape[1]))

    def work() -> float:
        policy: Any = bandit.LinUCBDisjoint(alpha=1.0, beta=1.0, seed=0)
        earned = 0.0
        for context, rewards in zip(contexts, block.rewards.tolist(), strict=True):
            arm = policy.pull(arms, context=context)
            policy.update(arm, context, rewards[arm])
            earned += rewards[arm]
        return earned / rounds

    return timed(rounds, work, repeats=2)


def river_ucb(environment: Any, rounds: int) -> Timed:
    from river import bandit

    table = first_block(environment, rounds).rewards.tolist()
    arms: Any = list(range(len(table[0])))

    def work() -> float:
        policy: Any = bandit.UCB(delta=1, seed=0)
        earned = 0.0
        for rewards in table:
            arm = policy.pull(arms)
            policy.update(arm, rewards[arm])
            earned += rewards[arm]
        return earned / rounds

    return timed(rounds, work, repeats=2)
