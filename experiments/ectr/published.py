"""The eCTR table of Beygelzimer, Langford, Li, Reyzin and Schapire (2011), relative to uniform play."""

PUBLISHED = {
    "learning": {"exp4p": 1.0525, "exp4": 1.0988, "exp4p_greedy": 1.3827},
    "deployment": {"exp4p": 1.6512, "exp4": 1.5309, "exp4p_greedy": 1.4290},
}
NAMES = {"exp4p": "Exp4.P", "exp4": "Exp4", "exp4p_greedy": "ε-greedy"}
