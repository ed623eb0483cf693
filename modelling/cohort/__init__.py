"""The hierarchical model of a cohort, and its sampler."""

from pulseprior.modelling.cohort.fit import CohortFit, Settings, fit_cohort, pool_sessions

__all__ = ["CohortFit", "Settings", "fit_cohort", "pool_sessions"]
