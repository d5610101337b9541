"""A cheap look at a step that predicts the target, before it is cross-fitted and tried."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from featurekiln.models.linear import linked
from featurekiln.search.contest import Contest
from featurekiln.steps import LinearScore
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import Frame

_ROWS = 3000


def promise(contest: Contest, step: TargetStep) -> float:
    """The share of the model's squared error that blending in the step's first prediction would remove.

    The step learns from the referee's last fold, and is measured on that fold's other rows.
    """
    referee, frame, context = contest.referee, contest.draft.rows.frame, contest.draft.context
    fit, rest = referee.folds[-1]
    inputs, rest, scored = frame.select(step.inputs()), rest[-_ROWS:], slice(-min(_ROWS, len(rest)), None)
    rule = contest.draft.rows.rule.take(fit)
    fitted = step.fit_unit(inputs.take(fit), referee.target.take(fit), rule, context)
    made = Frame(fitted.apply(inputs.take(rest), context), len(rest))
    errors = contest.finding.errors[scored]
    theirs = made.matrix(made)[:, : errors.shape[1]]
    if isinstance(step, LinearScore) and referee.target.task == "binary":
        theirs = expit(theirs)
    gaps = np.nan_to_num(
        theirs - linked(contest.finding.margins[scored], referee.target.task).reshape(errors.shape)
    )
    agreement = max(0.0, (gaps * errors).sum())
    return agreement**2 / ((gaps**2).sum() * (errors**2).sum() or np.inf)
