import pandas as pd

from bandit_lab import compose, run


def test_a_wrong_baseline_does_not_agree(in_tmp, interpreted):
    others = [f"cases.{name}=false" for name in ("changing", "two_gaussians", "constrained")]
    greedy = "cases.random_means.algorithm={ucb1:{name:ucb1,alpha:0.5},thompson:uniform}"
    run(compose("experiment=classics", *others, greedy, "seeds=50", "n_jobs=1", "out=run"))
    claims = pd.read_csv("run/claims.csv").dropna(subset="measured")
    # Uniform play agrees with its published figure, but so does the impostor that is its control here.
    assert claims["verdict"].tolist() == ["uninformative", "not reproduced"] and "UCB1" in claims["claim"].iloc[1]
