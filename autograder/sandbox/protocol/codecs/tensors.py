"""torch's tensors. `autograd` carries their gradients across the boundary."""

from importlib import import_module
from typing import Any

import numpy as np

from autograder.sandbox.protocol.codecs import autograd
from autograder.sandbox.protocol.codecs.arrays import array
from autograder.sandbox.protocol.codecs.base import (
    Codec,
    Sharing,
    Source,
    UnsupportedError,
    WireError,
    codec_of,
    register,
    require,
)

_MAX_SOURCE_BYTES = 8 << 20  # of the leaves that go with one computed tensor, gradients apart


def _torch() -> Any:
    return import_module("torch")


def _is_tensor(value: Any) -> bool:
    found = codec_of(type(value))
    return bool(found and found[0] in ("torch.Tensor", "torch.Parameter"))


def is_weight(value: Any) -> bool:
    """Returns whether the value is one of a model's parameters."""
    return type(value).__name__ == "Parameter" and _is_tensor(value)


def is_trainable(value: Any) -> bool:
    """Returns whether the value is a tensor that an optimiser could be given."""
    if not _is_tensor(value) or value.layout != _torch().strided or not value.is_leaf:
        return False
    return bool(value.requires_grad or is_weight(value))


def differ(first: Any, second: Any) -> bool:
    """Returns whether two tensors hold other numbers."""
    alike = first.shape == second.shape and first.dtype == second.dtype
    return not (alike and _numbers(first).tobytes() == _numbers(second).tobytes())


def _numbers(tensor: Any) -> np.ndarray:
    torch = _torch()
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta:
        raise UnsupportedError
    tensor = tensor.detach().resolve_conj().resolve_neg()
    return np.asarray((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy())


def _parts(tensor: Any) -> list[Any]:
    torch = _torch()
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise WireError("a tensor inside a transform of torch.func, such as vmap or grad")
    if torch.jit.is_tracing():
        raise WireError("a tensor that torch.jit is tracing")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise WireError("a tensor with a forward-mode derivative")
    grad = tensor.grad if tensor.is_leaf else None
    grad = None if grad is None else grad.detach()
    return [_numbers(tensor), tensor.dtype, is_weight(tensor), tensor.requires_grad, grad]


def _history(tensor: Any, sharing: Sharing | None) -> list[Any]:
    """Return a tensor's history. A test's weights go only if passed, as they may give answers."""
    room = _MAX_SOURCE_BYTES

    def may_share(leaf: Any) -> bool:
        nonlocal room
        if sharing is None or not is_trainable(leaf):
            return False
        if sharing.number_of(leaf) is not None:
            return True
        room -= leaf.nbytes
        return room >= 0 and not (sharing.is_judge_side and is_weight(leaf))

    return [] if tensor.is_leaf else autograd.history(tensor, may_share)


def _build(
    numbers: Any, dtype: Any, is_parameter: bool, tracked: bool, grad: Any, *history: Any
) -> Any:
    torch = _torch()
    require(isinstance(dtype, torch.dtype))
    with torch.inference_mode(False):  # the copy may outlast that mode
        tensor = torch.from_numpy(array(numbers, "biufc")).to(dtype)
        if history:
            return autograd.attach(tensor, *history)
        tensor = (
            torch.nn.Parameter(tensor, tracked) if is_parameter else tensor.requires_grad_(tracked)
        )
        tensor.grad = grad
    return tensor


def _update(old: Any, new: Any) -> None:
    """Update a tensor in place, through `data`, so that a graph that has saved it still works."""
    torch = _torch()
    if not new.is_leaf:  # it took part in a computation in place
        with torch.enable_grad():
            old.copy_(new)
        return
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        old.grad, old.data = None, new.data
    elif differ(old, new):
        with torch.inference_mode(old.is_inference()):
            old.data.copy_(new.data)
    if old.is_leaf:
        old.requires_grad_(new.requires_grad)
        old.grad = new.grad


def _copy(tensor: Any) -> Any:
    copied = tensor.detach().clone().requires_grad_(tensor.requires_grad)
    copied.grad = tensor.grad.clone() if tensor.is_leaf and tensor.grad is not None else None
    return copied


def _is_held(tensor: Any) -> bool:
    """Return whether a graph or a view holds the tensor. Asking adds one user of its storage."""
    users = _torch()._C._storage_Use_Count(tensor.untyped_storage()._cdata)
    return bool(tensor._use_count() > 1 or users > 2)


def _dtype(name: str) -> Any:
    dtype = vars(_torch())[name]
    require(isinstance(dtype, _torch().dtype))
    return dtype


def _take(tensor: Any, axis: int, kept: list[int]) -> Any:
    part = tensor.detach().index_select(axis, _torch().tensor(kept, dtype=int))
    return part.requires_grad_(tensor.requires_grad)


def _source(tensor: Any, source: Source) -> str:
    tracked = ", requires_grad=True" if tensor.requires_grad else ""
    made = f"tensor({source(tensor.tolist())}" if tensor.numel() else f"zeros({(*tensor.shape,)}"
    text = f"torch.{made}, dtype={tensor.dtype}{tracked})"
    return f"torch.nn.Parameter({text})" if type(tensor).__name__ == "Parameter" else text


register(
    "torch.Tensor torch.Parameter",
    Codec(
        parts=_parts,
        build=_build,
        links=_history,
        source=_source,
        imports="import torch",
        plain=_numbers,
        aspects=lambda tensor: {"shape": tuple(tensor.shape), "values": _numbers(tensor)},
        take=_take,
        update=_update,
        is_fixed=lambda tensor: not tensor.is_leaf,
        copy=_copy,
        snapshot=_parts,
        is_held=_is_held,
    ),
)
register(
    "torch.dtype",
    Codec(
        parts=lambda dtype: [str(dtype).removeprefix("torch.")],
        build=_dtype,
        imports="import torch",
    ),
)
register(
    "torch.Size",
    Codec(
        parts=list, build=lambda *sizes: _torch().Size(sizes), imports="import torch", plain=tuple
    ),
)
