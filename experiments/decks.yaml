# What the two decks state, in our words. Under each deck's name stands the title of the slide, or its first words.
# A study checks a statement with `report.claim("what is measured", deck("its key"))`.
decks:
  talk: Beygelzimer, Langford, Li, Reyzin and Schapire 2011
  tutorial: Beygelzimer and Langford 2010, Learning through Exploration

statements:
  harder_than_supervised:
    says: A bandit learner has a harder task than a supervised one, since it sees only the reward of its own action.
    talk: Some Observations
    tutorial: "Basic Observation #1"
  context_needed:
    says: Competing with the best constant action is too weak in practice, so a learner must use the context.
    talk: Some Observations
    tutorial: "Basic Observation #2"
  exp4_rate:
    says: Exp4's expected regret is O(√(KT ln N)).
    talk: Previous Results
    tutorial: "Theorem: [Auer et al. ’95]"
  exp4_tail:
    says: Exp4's bound does not hold with high probability.
    talk: Previous Results
  greedy_rate:
    says: ε-greedy and epoch-greedy have regret Õ(T^⅔ (K ln N)^⅓) with high probability.
    talk: Previous Results
  context_free_rate:
    says: Exp3.P and UCB have regret Õ(√(KT)) with high probability.
    talk: Previous Results
  context_free:
    says: Exp3.P and UCB do not compete with policies that use the context.
    talk: Previous Results
  lower_bound:
    says: For every learner, some iid world costs Ω(√(KT)) in expected regret.
    talk: Previous Results
    tutorial: "Theorem: [Auer et al. ’95]"
  exp4p_theorem:
    says: With probability 1 − δ, Exp4.P's regret is at most 6√(KT ln(N/δ)), even against an adversary.
    talk: [Our Result, Lemma 2]
    tutorial: Summary so far
  uniform_over_actions:
    says: Playing uniformly over the actions that the plausible policies name can cost about T/2.
    talk: First Some Failed Approaches
  uniform_over_hypotheses:
    says: Following a random one of more than 2T plausible policies can cost T, with probability above ½.
    talk: First Some Failed Approaches
  explore_first:
    says: Exploring first cannot reach √T, even with two actions and a known T. Its best length and regret are about T^⅔.
    talk: epsilon-greedy
  lemma_1:
    says: With probability 1 − δ, no expert's reward reaches its estimate plus √ln(N/δ)·σ̂.
    talk: Lemma 1
  martingale:
    says: A Freedman-style inequality for martingales underlies Lemma 1.
    talk: Lemma 1
  lemma_2:
    says: Exp4.P earns at least Û, the top upper confidence bound, less terms of order √(KT ln(N/δ)).
    talk: Lemma 2
  explicit_weights:
    says: Exp4 and Exp4.P keep a weight for each policy, so they are not efficient in general.
    talk: [One Problem..., Results]
  special_classes:
    says: For some classes, such as the maps from clusters to articles, the weights can be kept efficiently.
    talk: [One Problem..., Experiments on Yahoo! Data]
  oracle_efficient:
    says: Epoch-greedy is efficient, given an oracle that finds the best policy.
    talk: One Problem...
  no_oracle:
    says: ERM and explore-then-FTL need only an oracle that finds the best policy, and Exp4.P cannot be run from one.
    tutorial: Summary so far
  context_free_efficient:
    says: Exp3.P, UCB and the learners for linear rewards are efficient.
    talk: [Results, Summary]
  infinite_class:
    says: With infinitely many policies, Exp4.P's bound says nothing.
    talk: Infinitely Many Policies
  sauer:
    says: A class of VC dimension d labels τ contexts in at most (eτ/d)^d ways.
    talk: Outline of Analysis of VE
  ve_to_kept:
    says: VE's regret to the policies that it keeps is about τ + O(√(Td ln τ)).
    talk: Outline of Analysis of VE
  kept_to_class:
    says: The best of the kept policies trails the best of the class by about (T/τ) d ln T.
    talk: Outline of Analysis of VE
  ve_length:
    says: A τ of about √(Td ln(1/δ)) is the best trade-off between the two.
    talk: Outline of Analysis of VE
  ve_rate:
    says: With two actions and iid data, VE's regret to the whole class is Õ(√(Td)).
    talk: Outline of Analysis of VE
  ve_inefficient:
    says: VE is still inefficient.
    talk: Outline of Analysis of VE
  ectr_learning:
    says: On Yahoo!'s news, relative eCTR while learning is 1.05 for Exp4.P, 1.10 for Exp4 and 1.38 for ε-greedy.
    talk: Experimental Results
  ectr_deployment:
    says: On Yahoo!'s news, relative eCTR when deployed is 1.65 for Exp4.P, 1.53 for Exp4 and 1.43 for ε-greedy.
    talk: Experimental Results
  first_optimal:
    says: Exp4.P is the first contextual learner that is optimal with high probability.
    talk: Summary
  ftl:
    says: A learner must explore. Follow the leader can have expected regret of at least (T − 1)/8, even in an iid world.
    tutorial: ["Basic Observation #1", "Idea 1: Follow the Leader"]
  eftl_rate:
    says: In an iid world, explore-then-FTL has regret O(T^⅔ (K ln N)^⅓) with high probability.
    tutorial: "Idea 2: Explore τ then Follow the Leader"
  eftl_deviation:
    says: After τ uniform rounds, every policy's estimate is off by O(√(K ln(N/δ)/τ)), with probability 1 − δ.
    tutorial: "Theorem: For all D and Π (the proof)"
  unknown_horizon:
    says: A learner can keep that rate without knowing T, by exploring a little in every round.
    tutorial: Unknown T
  erm_rate:
    says: With every reward in view, ERM has regret O(√(T ln N)) with high probability.
    tutorial: Summary so far
  conditional_mean:
    says: The conditional mean minimises squared loss.
    tutorial: "Approach 1: The Regression Approach"
  regression_bound:
    says: The policy regret of argmax regression is at most √(2K · squared-loss regret).
    tutorial: "Approach 1: The Regression Approach"
  regression_worst_case:
    says: The worst case of that bound is a regressor that puts the best action and another at their midpoint.
    tutorial: Proof sketch
  weighting_bound:
    says: The policy regret of importance-weighted classification is at most 4K · binary regret.
    tutorial: "Approach 2: Importance-Weighted Classification Approach"
  offset_example_1:
    says: With rewards (½, 1), the offset trick gives Left no weight, and Right the weight ½.
    tutorial: Example 1
  offset_example_3:
    says: With rewards (¾, 1), the offset lowers the noise rate from 3/7 to 1/3.
    tutorial: Example 3
  binary_offset:
    says: With two actions, the offset trick's policy regret is at most its binary regret.
    tutorial: Analysis for K = 2
  tree_example:
    says: Among seven actions, the example (x, 3, 0.75, 0.5) teaches Left, Right and Left, each with weight ½.
    tutorial: Training on example (x, 3, 0.75, 0.5)
  online_tree:
    says: The Offset Tree works with online base learners as well as batch ones.
    tutorial: Training on example (x, 3, 0.75, 0.5)
  offset_tree_bound:
    says: The Offset Tree's policy regret is at most (K − 1) · binary regret.
    tutorial: "Denoising with K arms: Analysis"
  best_reduction:
    says: No reduction has a better regret analysis than the Offset Tree.
    tutorial: "Denoising with K arms: Analysis"
  reductions_order:
    says: "In experiments the reductions rank as their bounds do: the Offset Tree, then weighting, then regression."
    tutorial: A Comparison of Approaches
  deploying:
    says: Evaluating a learner by deploying it is very expensive and very noisy.
    tutorial: The Evaluation Problem
  ips_unbiased:
    says: On iid data, importance weighting gives an unbiased estimate of a fixed policy's reward.
    talk: Ideas Behind Exp4.P
    tutorial: How do we measure a Static Policy?
  ips_deviation:
    says: That estimate is off by O(1/√(T · min p)).
    tutorial: How do we measure a Static Policy?
  progressive:
    says: With high probability, the progressive validator is within O(1/√(T · min p)) of its policies' mean reward.
    tutorial: How do we measure a Dynamic Policy?
  progressive_limit:
    says: The progressive validator does not show whether a policy converges.
    tutorial: How do we measure a Dynamic Policy?
  replay:
    says: Replayed on a uniform log of an iid world, a learner has each history with the probability that it has online.
    tutorial: How do we measure a Dynamic Policy? Idea 2
  learned_propensities:
    says: With a learned p̂ and a threshold τ, the estimate of a policy with p ≥ τ is biased by at most √reg(p̂)/τ.
    tutorial: Main Result
  threshold_bias:
    says: Where p < τ, the bias grows with the gap.
    tutorial: Main Result
  linucb_log:
    says: The method was tried on LinUCB's replay of 64.7 million uniformly logged events.
    tutorial: Experimental Results I
  ads_learned:
    says: On an ad log with no propensities, the learned policy's estimate is above the random and the naive policy's.
    tutorial: Experimental Results II
  ads_naive:
    says: On that log, the naive supervised policy's estimate is below even the random policy's.
    tutorial: Experimental Results II
  ads_threshold:
    says: On that log, the estimates fall as τ rises.
    tutorial: Experimental Results II
  dr_unbiased:
    says: The doubly robust estimate is unbiased if either the propensities or the reward model is right.
    tutorial: Double Robust Policy Evaluation
  dr_faster:
    says: With the right reward model it converges faster than importance weighting, and much faster if rewards vary little.
    tutorial: Double Robust Policy Evaluation
  linear_rate:
    says: Where rewards are linear in d features, with bounded weights, a learner can have regret Õ(√T) with high probability.
    tutorial: The Linear Setting
  linear_dimension:
    says: That regret grows only polynomially with d.
    tutorial: The Linear Setting
  linear_actions:
    says: Every update then teaches something of every action, so regret depends only weakly on K.
    tutorial: The Linear Setting
  linear_misspecified:
    says: Those learners are inconsistent where no linear model is right.
    tutorial: The Linear Setting
  lipschitz_rate:
    says: Where similar contexts and actions have similar rewards, a learner can have regret Õ(T^(1 − 1/(2 + dx + dy))).
    tutorial: The Nearest Neighbor Setting
  lipschitz_dimensions:
    says: That rate holds in any dimensions, where dx measures those of the contexts and dy those of the actions.
    tutorial: The Nearest Neighbor Setting
  zooming:
    says: A learner can explore at a coarse scale first, and then zoom in on what looks good.
    tutorial: The Nearest Neighbor Setting

# Slips in the slides' text. The ledger checks what was meant.
errata:
  - says: The ½ power belongs inside the Õ. The rows of ε-greedy and UCB need iid data.
    talk: Previous Results
  - says: An expert's weight grows with its estimated reward. The slide says that it drops.
    talk: Ideas Behind Exp4.P
  - says: ln N/δ means ln(N/δ). The paper's theorem also asks that ln(N/δ) ≤ KT, and that one expert plays uniformly.
    talk: (Exp4.P)
    tutorial: EXP4 can be modified
  - says: τ + O(Td ln τ) has lost a square root. The paper's τ also has a term d ln(eT/d) under its root.
    talk: Outline of Analysis of VE
  - says: ε-greedy's learning eCTR is 1.3829 here, and 1.3827 in the paper.
    talk: Experimental Results
  - says: The deviation √(K ln(N/δ)/τ) holds up to a constant, and the regret pays for it twice.
    tutorial: "Theorem: For all D and Π (the proof)"
  - says: Argmax regression has squared-loss regret under the root, and not binary regret.
    tutorial: A Comparison of Approaches
  - says: The upper side of the theorem should add √reg(p̂)/τ. The slide subtracts it. Its h(x) is π(x).
    tutorial: Main Result
