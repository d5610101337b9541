"""Principal components and ZCA whitening. Each is learned as one affine map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Count, described
from featurekiln.steps.creation.standardised import learn_standard, standard_matrix
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted
from featurekiln.threads import one_thread

Share = Annotated[float, Field(gt=0, lt=1)]


@dataclass(eq=False, repr=False, kw_only=True)
class _Rotation(Transformer):
    """The state's `map` has a row for each feature."""

    jointly = True

    standardise: bool = option(
        True, "Give the columns equal variance first. Otherwise they are only centred."
    )

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return list(state["map"] @ standard_matrix(state["standard"], frame, self.names).T)

    def _spectrum(self, frame: Frame) -> tuple[State, np.ndarray, np.ndarray]:
        """The scaling, the falling variances, and their axes as rows.

        This is scikit-learn's `covariance_eigh` solver, without its copy and its warnings on flat data.
        """
        standard = learn_standard(frame, self.names)
        if not self.standardise:
            standard["scale"] = np.ones(len(self.names))
        matrix = standard_matrix(standard, frame, self.names)
        with one_thread():
            variances, columns = np.linalg.eigh(matrix.T @ matrix / max(frame.n_rows - 1, 1))
        variances, axes = variances[::-1], columns.T[::-1]
        # Rounded, so that noise cannot flip an axis whose two largest weights tie.
        signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).round(9).argmax(axis=1)])
        noise = variances[0] * len(variances) * 1e-14
        return standard, np.where(variances > noise, variances, 0), axes * signs[:, None]


@step("pca")
class Pca(_Rotation):
    """Adds the principal components of several columns, by count or by the share of variance to keep.

    Each feature's formula gives the share that its axis explains, and its largest weights.

    Missing and unseen: a missing value counts as the training mean. An axis with no variance is always 0.
    """

    examples = (
        {"columns": ["price", "quantity", "age", "balance"], "components": 2},
        {"columns": ["price", "age", "balance"], "components": 0.9, "whiten": True},
    )

    components: Count | Share = option(0.95, "How many axes, or below 1 the share of variance to keep.")
    whiten: bool = option(False, "Scale each component to unit variance.")
    name: str = option("pca", "The start of the features' names.")

    def learn(self, frame: Frame, context: Context) -> State:
        if self.components > len(self.names):
            raise KilnError(
                f"components is {self.components}, but the columns allow at most {len(self.names)}."
            )
        standard, variances, axes = self._spectrum(frame)
        shares = variances / (variances.sum() or 1)
        count = int(self.components) or _enough_axes(shares, self.components)
        gains = _inverse_root(variances) if self.whiten else variances > 0
        return {"standard": standard, "map": (axes * gains[:, None])[:count], "explained": shares[:count]}

    def pinned(self, state: State) -> Self:
        return replace(self, components=len(state["map"]))

    def features(self, state: State) -> list[Feature]:
        return [
            Feature(
                f"{self.name}_{number}",
                f"principal axis {number}, explaining {share:.1%} of the variance: {self._weights(axis)}",
            )
            for number, (axis, share) in enumerate(zip(state["map"], state["explained"], strict=True), 1)
        ]

    def _weights(self, axis: np.ndarray, most: int = 4) -> str:
        wrap = "z" if self.standardise else "centred"
        places = np.argsort(-np.abs(axis).round(9), kind="stable")[:most]
        terms = " + ".join(f"{axis[place]:.3g} * {wrap}({quoted(self.names[place])})" for place in places)
        return terms.replace("+ -", "- ") + (" + ..." if len(axis) > most else "")


@step("zca")
class Zca(_Rotation):
    """Adds whitened columns: uncorrelated, of unit variance, and each as close as it can be to its original.

    Missing and unseen: a missing value counts as the training mean. Directions with no variance stay 0.
    """

    examples = ({"columns": ["price", "quantity", "age"]},)

    epsilon: Annotated[float, Field(ge=0, allow_inf_nan=False)] = option(
        1e-6, "Added to each axis's variance, so that faint directions are not blown up."
    )

    def learn(self, frame: Frame, context: Context) -> State:
        standard, variances, axes = self._spectrum(frame)
        gains = _inverse_root((variances + self.epsilon) * (variances > 0))
        with one_thread():
            return {"standard": standard, "map": axes.T * gains @ axes}

    def features(self, state: State) -> list[Feature]:
        among = described(self.names)
        return [Feature(f"{name}_zca", f"{quoted(name)}, ZCA-whitened among {among}") for name in self.names]


def _enough_axes(shares: np.ndarray, wanted: float) -> int:
    return 1 + int(np.count_nonzero((shares.cumsum()[:-1] <= wanted) & (shares[1:] > 0)))


def _inverse_root(variances: np.ndarray) -> np.ndarray:
    return np.where(variances > 0, variances, np.inf) ** -0.5
