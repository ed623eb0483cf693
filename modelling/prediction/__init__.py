"""Models of the predictive-inference tasks: learners, their likelihood and their fits."""
