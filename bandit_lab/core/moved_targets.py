"""The `_target_` paths that a release wrote into manifests, and where each has moved since."""

MOVED_TARGETS = {
    f"bandit_lab.measurements.{old}": f"bandit_lab.experiments.{new}"
    for old, new in {
        "bakeoff.tuned_losses": "bakeoff.measure.tuned_losses",
        "coverage.measure": "ope.measure.coverage",
        "evaluate.measure": "evaluate.measure.evaluation",
        "explore_first.best_length": "rates.measure.best_length",
        "footprint.numbers_kept": "open_problems.measure.numbers_kept",
        "lemmas.martingale": "lemmas.measure.martingale",
        "lemmas.proof_terms": "lemmas.measure.proof_terms",
        "missing_propensities.bias": "missing_propensities.measure.bias",
        "missing_propensities.on_learner": "missing_propensities.measure.on_learner",
        "missing_propensities.on_mixture": "missing_propensities.measure.on_mixture",
        "ope.deviation": "ope.measure.deviation",
        "ope.double_robustness": "ope.measure.double_robustness",
        "ope.on_dataset": "ope.measure.on_dataset",
        "reductions.bounds": "reductions.measure.bounds",
        "reductions.examples": "reductions.measure.examples",
        "reductions.on_dataset": "reductions.measure.on_dataset",
        "replay_validity.online_and_replayed": "replay_validity.measure.online_and_replayed",
        "replay_validity.progressive": "replay_validity.measure.progressive",
        "stress.worst_case": "stress.measure.worst_case",
        "vc.against_class": "vc.measure.against_class",
        "vc.labellings": "vc.measure.labellings",
    }.items()
} | {"bandit_lab.policies.classes.constants": "bandit_lab.core.problem.constants"}
