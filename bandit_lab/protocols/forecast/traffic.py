"""The gain at other levels of traffic, each of which is a forecast of its own on the same log."""

from dataclasses import replace
from typing import TYPE_CHECKING

from bandit_lab.config.sections import Forecast

if TYPE_CHECKING:
    from bandit_lab.protocols.forecast.cross_fitting import CrossFitting

MULTIPLES, MULTIPLES_OF_A_LONG_PERIOD, LONG_PERIOD = (1 / 16, 1 / 4, 1, 4), (1 / 64, 1 / 16, 1 / 4, 1), 250_000
"""Beyond so many visits, four times the traffic would take longer to play than all the rest of the forecast."""
EFFORT = 0.25


def traffic_levels(forecast: Forecast) -> list[int]:
    """The visits per day at which the gain is drawn. The site's own are among them."""
    multiples = MULTIPLES if forecast.visits <= LONG_PERIOD else MULTIPLES_OF_A_LONG_PERIOD
    return sorted({max(round(multiple * (forecast.visits_per_day or 0)), 1) for multiple in multiples})


def gains_by_traffic(fitting: "CrossFitting", seed: int, own_gain: float) -> list[float]:
    """The gain per visit at each of the `traffic_levels`, given the one at the site's own."""
    return [
        own_gain
        if level == fitting.forecast.visits_per_day
        else replace(fitting, forecast=replace(fitting.forecast, visits_per_day=level), effort=EFFORT).mean_gain(seed)
        for level in traffic_levels(fitting.forecast)
    ]
