"""The interface to what a solver has established about a problem's minimum."""

from abc import ABC, abstractmethod

from gdviz.core.objectives.quadratic_model import QuadraticModel
from gdviz.core.types import Array, Mask


class Solution(ABC):
    """A problem's minimum, computed independently of any run. `params` are the optimizer's."""

    # In canonical coordinates: the optimum or, if there is none, a point with a low loss.
    reference_params: Array

    @property
    @abstractmethod
    def min_loss(self) -> float | None:
        """The lowest loss, or None if no point attains it."""

    @property
    @abstractmethod
    def gap_resolution(self) -> float:
        """The smallest optimality gap that is distinguishable from 0."""

    @property
    @abstractmethod
    def quadratic_model(self) -> QuadraticModel:
        """The second-order approximation of the objective at `reference_params`."""

    @property
    @abstractmethod
    def is_quadratic(self) -> bool:
        """Whether `quadratic_model` is exact everywhere."""

    @property
    @abstractmethod
    def is_smooth(self) -> bool:
        """Whether the data term is differentiable everywhere."""

    @property
    @abstractmethod
    def curvature_bound(self) -> float | None:
        """An upper bound on the Hessian's eigenvalues everywhere, if one is known."""

    @property
    @abstractmethod
    def standardized_condition_number(self) -> float:
        """The condition number that the problem would have if it were standardized."""

    @abstractmethod
    def compute_losses_and_gaps(self, param_stack: Array) -> tuple[Array, Array]:
        """Return the losses and the optimality gaps, each of shape `param_stack.shape[:-1]`."""

    @abstractmethod
    def compute_loss_scale(self, initial_gaps: Array) -> float:
        """Return what counts as a high loss, given the gaps at a run's and the default start."""

    @abstractmethod
    def check_convergence(self, param_stack: Array, gaps: Array) -> Mask:
        """Return which parameter vectors, whose optimality gaps are `gaps`, have converged."""

    @abstractmethod
    def find_best_optimum(self, run_params: Array) -> tuple[Array | None, float | None]:
        """Return the optimum in original units and the lowest loss, each None if unknown.

        `run_params` holds a run's first and last parameters, which may lead to a lower minimum.
        """

    @abstractmethod
    def fill_caches(self) -> None:
        """Fill the caches that views read, so that a worker does this and no frame waits."""
