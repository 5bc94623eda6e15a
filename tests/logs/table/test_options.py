import inspect

import pytest

from bandit_lab.cli.descriptions import documented_parameters
from bandit_lab.environments.datasets.classification import Classification
from bandit_lab.environments.datasets.reward_table import RewardTable
from bandit_lab.logs.table.log import TableLog
from bandit_lab.tables.formats.source import TableOptions


@pytest.mark.parametrize("environment", [TableLog, Classification, RewardTable])
def test_each_reader_of_a_table_has_the_options_with_their_defaults_and_help(environment):
    parameters = inspect.signature(environment).parameters
    assert inspect.signature(TableOptions).parameters.items() <= parameters.items()
    assert documented_parameters(environment).keys() == parameters.keys()


def test_the_defaults_are_those_of_the_readers_of_files():
    assert Classification().table_options() == TableOptions()
