"""The learners, and the models that several of them share."""
