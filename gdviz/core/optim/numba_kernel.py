"""The mini-batch kernel, compiled by numba, which is an optional dependency.

It defines no loss or update rule. It calls the loss's derivative and the optimizer's update, which
the NumPy loop applies to arrays, on scalars. Their `self` is a named tuple of hyperparameters.
"""

import math
import threading
from collections import namedtuple
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, types
from numba.core import event
from numba.extending import overload_method
from numba.np.unsafe.ndarray import to_fixed_tuple

from gdviz.core.hyperparameters import get_hyperparameters
from gdviz.core.objectives.losses import Loss
from gdviz.core.objectives.penalties import soft_threshold
from gdviz.core.optim.optimizers import Optimizer
from gdviz.core.types import Array

type Kernel = Callable[..., None]

_kernel_cache: dict[tuple[type[Loss], type[Optimizer]], Kernel] = {}
# Division by 0 gives infinity, as in NumPy, and fused multiply-add is allowed.
_jit: Any = njit(nogil=True, error_model="numpy", fastmath={"contract"})


def get_or_compile_kernel(
    loss: Loss, optimizer: Optimizer, on_compiler_pass: Callable[[], None]
) -> Kernel:
    """Return the cached kernel for the classes of `loss` and `optimizer`.

    The first call for a pair compiles for a second or two, and often calls `on_compiler_pass`.
    """
    if (key := (type(loss), type(optimizer))) not in _kernel_cache:
        with event.install_listener("numba:run_pass", _CompilerPassListener(on_compiler_pass)):
            _kernel_cache[key] = _compile_kernel(*key)
    return _kernel_cache[key]


def _compile_kernel(loss_class: type[Loss], optimizer_class: type[Optimizer]) -> Kernel:
    """Compile and return the mini-batch loop for one loss class and one optimizer class."""
    loss_derivative, compute_update, prox = map(
        _jit, (loss_class.compute_gradient, optimizer_class.compute_update, soft_threshold)
    )
    loss_tuple = _create_namedtuple_class(loss_class)
    optimizer_tuple = _create_namedtuple_class(optimizer_class)
    state_size = len(optimizer_class.state_names)

    def run_steps(
        rows: Array,
        batch_size: int,
        params: Array,
        state: Array,
        rate: float,
        t: int,
        hyperparameters: Any,
        next_recorded_step: int,
        record_stride: int,
        recorded_params: Array,
    ) -> None:
        """Take one step for each `batch_size` rows of [X y], after `t` earlier steps.

        `params` and `state`, shape (n_params, state_size), change in place. `recorded_params`
        receives the params after step `next_recorded_step`, and after every `record_stride` more.
        """
        loss = loss_tuple(0.0, *hyperparameters[0])
        optimizer = optimizer_tuple(0.0, *hyperparameters[1])
        (ridge, lasso), param_count, record_count = hyperparameters[2], len(params), 0
        clip_norm, weight_decay = hyperparameters[3]
        gradient_sums, batch_end, row_weight = np.zeros(param_count), 0, 1.0
        for i in range(len(rows)):
            if i == batch_end:  # a new batch
                batch_end, t = min(i + batch_size, len(rows)), t + 1
                row_weight = 1 / (batch_end - i)
            z = 0.0
            for j in range(param_count):
                z += rows[i, j] * params[j]
            output_gradient = loss_derivative(loss, z, rows[i, param_count])
            if i + 1 < batch_end:
                for j in range(param_count):
                    gradient_sums[j] += output_gradient * (row_weight * rows[i, j])
                continue
            clip_factor = 1.0
            if clip_norm:
                norm = 0.0
                for j in range(param_count):
                    gradient = gradient_sums[j] + output_gradient * (row_weight * rows[i, j])
                    norm = math.hypot(norm, gradient + ridge * params[j] if j else gradient)
                clip_factor = clip_norm / max(norm, clip_norm)
            for j in range(param_count):
                gradient = gradient_sums[j] + output_gradient * (row_weight * rows[i, j])
                gradient_sums[j] = 0.0
                if ridge and j:
                    gradient += ridge * params[j]
                if clip_norm:
                    gradient *= clip_factor
                if state_size:
                    old_state = to_fixed_tuple(state[j], state_size)
                    update, new_state = compute_update(optimizer, gradient, old_state, float(t))
                    for k in range(state_size):
                        state[j, k] = new_state[k]
                else:
                    update = compute_update(optimizer, gradient, (), float(t))[0]
                updated = params[j] - rate * update
                if weight_decay and j:
                    updated -= rate * weight_decay * params[j]
                params[j] = prox(updated, rate * lasso) if lasso and j else updated
            if t == next_recorded_step and record_count < len(recorded_params):
                for j in range(param_count):
                    recorded_params[record_count, j] = params[j]
                next_recorded_step = next_recorded_step + record_stride
                record_count = record_count + 1

    real, integer, matrix = types.float64, types.int64, types.float64[:, ::1]
    field_counts = (
        len(get_hyperparameters(loss_class)),
        len(get_hyperparameters(optimizer_class)),
        2,
        2,
    )
    hyperparameter_types = types.Tuple(
        [types.Tuple([real] * field_count) for field_count in field_counts]
    )
    kernel = _jit(run_steps)
    kernel.compile(
        (
            matrix,
            integer,
            real[::1],
            matrix,
            real,
            integer,
            hyperparameter_types,
            integer,
            integer,
            matrix,
        )
    )
    kernel.disable_compile()
    return kernel  # type: ignore[no-any-return]


def _create_namedtuple_class(cls: type[Loss] | type[Optimizer]) -> Any:
    """Return a named tuple class with the options of `cls`, to pass as `self` under numba."""
    # numba cannot attach a method to an empty tuple, so there is always a placeholder field.
    names = ["unused", *get_hyperparameters(cls)]
    return type(cls.__name__, (namedtuple("Hyperparameters", names),), {"source_class": cls})


@overload_method(types.BaseNamedTuple, "apply_inverse_link", strict=False)  # type: ignore[untyped-decorator]
def _overload_inverse_link(self: Any, z: Any) -> Any:
    """Let a compiled loss derivative call `self.apply_inverse_link`."""
    cls = getattr(self.instance_class, "source_class", None)
    return cls and cls.apply_inverse_link


class _CompilerPassListener(event.Listener):
    """Calls back on this thread's compiler passes only, as numba reports those of all threads."""

    def __init__(self, on_compiler_pass: Callable[[], None]) -> None:
        self._on_compiler_pass, self._thread_id = on_compiler_pass, threading.get_ident()

    def on_start(self, event: event.Event) -> None:
        if threading.get_ident() == self._thread_id:
            self._on_compiler_pass()

    def on_end(self, event: event.Event) -> None:
        pass
