"""Making a skewed column more symmetric."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import optimize, special, stats

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted

_FIXED = {"log1p": np.log1p, "sqrt": np.sqrt}
_SAMPLE = 20_000
# A power may squeeze one end of the column by e**20 at most, which leaves its values distinct.
_MOST_SQUEEZE = 20


@step("power")
class Power(Transformer):
    """Makes a skewed column more symmetric, and keeps its order.

    `yeo_johnson` and `box_cox` fit their power by maximum likelihood on up to 20,000 evenly spaced values,
    and then standardise, as scikit-learn's `PowerTransformer` does. The power stays between -3 and 5,
    and closer in where it would make distinct values equal. `log1p` and `sqrt` learn nothing.

    Missing and unseen: missing stays missing. So does a value that the method does not take:
    0 or less for `box_cox`, -1 or less for `log1p`, and a negative one for `sqrt`.
    """

    replaces = True
    after_target = True
    examples = (
        {"columns": ["price", "balance"]},
        {"columns": ["price"], "method": "box_cox"},
        {"columns": ["price"], "method": "log1p"},
        {"columns": ["age"], "method": "sqrt"},
    )

    method: Literal["yeo_johnson", "box_cox", "log1p", "sqrt"] = option("yeo_johnson", "The transform.")

    def learn(self, frame: Frame, context: Context) -> State:
        if self.method in _FIXED:
            return {}
        values = present(frame.array(self.column))
        values = np.sort(values[values > 0] if self.method == "box_cox" else values)
        sample = values[np.linspace(0, len(values) - 1, min(len(values), _SAMPLE)).round().astype(int)]
        pivot = float(sample[len(sample) // 2]) if len(sample) else 1.0
        with np.errstate(all="ignore"):
            power = self._likeliest_power(sample)
            curved = self._curve(values, power, pivot)
        mean, spread = mean_and_spread(curved[np.isfinite(curved)])
        return {"power": power, "pivot": pivot, "offset": mean, "factor": 1 / (spread or 1.0)}

    def features(self, state: State) -> list[Feature]:
        name = quoted(self.column)
        if self.method in _FIXED:
            return [Feature(self.column, f"{self.method}({name})")]
        return [Feature(self.column, f"{self.method}({name}, {state['power']:.4g}), standardised")]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        values = frame.array(self.column)
        if self.method in _FIXED:
            return [_FIXED[self.method](values)]
        return [(self._curve(values, state["power"], state["pivot"]) - state["offset"]) * state["factor"]]

    def _likeliest_power(self, ordered: np.ndarray) -> float:
        if len(ordered) == 0 or ordered[0] == ordered[-1]:
            return 1.0
        is_box_cox = self.method == "box_cox"
        likelihood = stats.boxcox_llf if is_box_cox else stats.yeojohnson_llf
        span = np.ptp(np.log(ordered) if is_box_cox else np.log1p(np.abs(ordered)))
        reach = min(3.0, _MOST_SQUEEZE / span)

        def loss(power: float) -> float:
            return -float(np.nan_to_num(likelihood(power, ordered), nan=-1e300, posinf=-1e300, neginf=-1e300))

        return float(optimize.minimize_scalar(loss, bounds=(-reach, 2 + reach), options={"xatol": 1e-7}).x)

    def _curve(self, values: np.ndarray, power: float, pivot: float) -> np.ndarray:
        """The transform, shifted and stretched to be 0 at `pivot`.

        The textbook form loses every digit on values far from 0, such as years.
        """
        if self.method == "box_cox":
            return special.boxcox(np.where(values > 0, values / pivot, np.nan), power)
        if pivot < 0:
            return -self._curve(-values, 2 - power, -pivot)
        curved = special.boxcox1p((np.maximum(values, 0) - pivot) / (1 + pivot), power)
        negative = values < 0
        curved[negative] -= special.boxcox1p(-values[negative], 2 - power) * np.power(1 + pivot, -power)
        return curved
