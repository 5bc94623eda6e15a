# @package algorithm
# Exp4.P without its confidence bonus
exp4p_no_bonus:
  name: exp4p
  bonus: 0
