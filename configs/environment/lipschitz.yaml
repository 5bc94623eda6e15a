# iid: a fine grid of actions, with similar rewards for similar contexts and actions
_target_: bandit_lab.environments.lipschitz.Lipschitz
n_actions: 32
n_dimensions: 1
action_dimensions: 1
