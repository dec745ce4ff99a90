"""torch's tensors. Gradients flow back across the boundary through a call to the other side."""

from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from autograder.sandbox.protocol.codecs.arrays import array
from autograder.sandbox.protocol.codecs.base import (
    Codec,
    Source,
    UnsupportedError,
    register,
    require,
)


def _torch() -> Any:
    return import_module("torch")


def _numbers(tensor: Any) -> np.ndarray:
    torch = _torch()
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta:
        raise UnsupportedError
    tensor = tensor.detach().resolve_conj()
    return np.asarray((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy())


def _parts(tensor: Any) -> list[Any]:
    is_parameter = type(tensor).__name__ == "Parameter"
    if tensor.is_leaf:
        history = [tensor.grad, None]
    else:
        history = [None, partial(tensor.backward, retain_graph=True)]
    return [_numbers(tensor), tensor.dtype, is_parameter, tensor.requires_grad, *history]


def _build(
    numbers: Any, dtype: Any, is_parameter: bool, tracked: bool, grad: Any, backward: Any
) -> Any:
    torch = _torch()
    require(isinstance(dtype, torch.dtype))
    tensor = torch.from_numpy(array(numbers, "biufc")).to(dtype)
    if backward is not None:
        with torch.enable_grad():
            return _link().apply(torch.zeros((), requires_grad=True), tensor, backward)
    tensor = torch.nn.Parameter(tensor, tracked) if is_parameter else tensor.requires_grad_(tracked)
    tensor.grad = grad
    return tensor


@cache
def _link() -> Any:
    def forward(context: Any, anchor: Any, tensor: Any, backward: Any) -> Any:
        context.send_back = backward
        return tensor.clone()

    def backward(context: Any, gradient: Any) -> tuple[None, None, None]:
        context.send_back(gradient.detach())
        return None, None, None

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("AcrossTheSandbox", (_torch().autograd.Function,), methods)


def _update(old: Any, new: Any) -> None:
    old.detach().copy_(new.detach())
    if old.is_leaf:
        old.requires_grad_(new.requires_grad)
        old.grad = new.grad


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
        source=_source,
        imports="import torch",
        plain=_numbers,
        aspects=lambda tensor: {"shape": tuple(tensor.shape), "values": _numbers(tensor)},
        take=_take,
        update=_update,
        is_fixed=lambda tensor: not tensor.is_leaf,
        is_held=lambda tensor: tensor.requires_grad,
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
