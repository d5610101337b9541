"""Every step. Each is a scikit-learn transformer, and has a name for use in settings."""

from featurekiln.steps.aggregation import *  # noqa: F403
from featurekiln.steps.creation import *  # noqa: F403
from featurekiln.steps.encoding import *  # noqa: F403
from featurekiln.steps.scaling import *  # noqa: F403
from featurekiln.steps.selection import *  # noqa: F403
