"""A learner to take away: `Agent` puts any learner behind `act` and `learn`, on raw rows. Read `agent.py` first.

`rows.py` encodes a row, `turns.py` calls the learner, `history.py` keeps the decisions, and `warm_start.py` teaches it
the log. `blueprint.py` holds what builds the learner, and `storage.py` writes and reads the agent's file.
"""
