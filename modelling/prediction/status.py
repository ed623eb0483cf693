"""What can be wrong with a fit, in the words of its `status` and `flags` columns."""

LEAST_SCORED = 10
LEAST_R_SQUARED = 0.1
PROBLEMS = {
    "too_few_trials": f"fewer than {LEAST_SCORED} predictions could be scored",
    "foresees_outcome": "predictions follow their own row's outcome, so seem logged a row late",
    "never_moved": "the prediction almost never moved",
    "copied_outcome": "the prediction almost always copied the last outcome",
    "random": "the predictions do not follow the outcomes, as if made at random",
    "unstable": "the best fit sits on a spike or a cliff of the likelihood",
}
"""A row's status is the first of these that holds, or `ok`."""


def flags(status: str, at_bound: str, near_prior: str, r_squared: float) -> str:
    sentences = (
        PROBLEMS.get(status),
        "the model explains little of the predictions" if r_squared < LEAST_R_SQUARED else "",
        at_bound and f"resting on a bound: {at_bound}",
        near_prior and f"barely moved from the prior: {near_prior}",
    )
    return "; ".join(filter(None, sentences))
