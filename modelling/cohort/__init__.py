"""The hierarchical model of a cohort: its design, its fit and its tables."""

from pulseprior.modelling.cohort.fit import CohortFit, Settings, fit_cohort, pool_sessions

__all__ = ["CohortFit", "Settings", "fit_cohort", "pool_sessions"]
