"""What each kind of trial adds to a run's report. Read `standard.py` first: it has the interface and its defaults.

A kind that needs more than the defaults has a module here, and an entry in `OUTPUTS`.
"""

from bandit_lab.analysis.kinds.deep_tails import DeepTailOutputs
from bandit_lab.analysis.kinds.forecast import ForecastOutputs
from bandit_lab.analysis.kinds.online import OnlineOutputs
from bandit_lab.analysis.kinds.replay import ReplayOutputs
from bandit_lab.analysis.kinds.standard import KindOutputs
from bandit_lab.protocols.deep_tails.trial import DeepTailTrial
from bandit_lab.protocols.forecast.trial import ForecastTrial
from bandit_lab.protocols.online.trial import OnlineTrial
from bandit_lab.protocols.replay.trial import ReplayTrial
from bandit_lab.protocols.trial import Trial

# A run that has several kinds reports them in this order.
OUTPUTS: dict[type[Trial], KindOutputs] = {
    ForecastTrial: ForecastOutputs(),
    ReplayTrial: ReplayOutputs(),
    OnlineTrial: OnlineOutputs(),
    DeepTailTrial: DeepTailOutputs(),
}


def outputs_of(kind: type[Trial]) -> KindOutputs:
    return OUTPUTS.get(kind) or KindOutputs()
