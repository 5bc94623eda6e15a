"""What every other package speaks of: learners, rounds, problems, policy classes, distributions and seeds."""
