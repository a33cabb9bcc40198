"""Which device and which arithmetic this machine uses."""

import platform

import torch

from ..features.placement import INT8, INT8_AND_BFLOAT16


def choose_device(device: str = "auto") -> torch.device:
    """CUDA, else Apple's MPS, else the CPU; or the device that is named, if this machine has it.

    Examples
    --------
    >>> import affectlib as al
    >>> al.choose_device("cpu")
    device(type='cpu')
    """
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, there in present.items() if there]
    if device == "auto":
        return torch.device(usable[0])
    kind, _, number = str(device).partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if kind not in usable or (number and number not in map(str, range(count))):
        raise ValueError(f"There is no device {device!r} here. Choose from: auto, {', '.join(usable)}.")
    return torch.device(device)


def _has_bfloat16() -> bool:
    try:
        return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    except (AttributeError, RuntimeError):  # both are private to torch
        return False


def choose_arithmetic(device: torch.device, precision: str, integers: str | None = None) -> str:
    """The fastest that the hardware has, unless `precision` asks for float32.

    `integers` is the eight-bit form that the network has, if any: INT8 or FIRST_INT8.
    """
    if precision == "float32":
        return precision
    if device.type != "cpu":
        return "float16"
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return "float32"
    if integers is not None:
        from . import int8

        if integers == INT8 and _has_bfloat16() and int8.works(True):
            return INT8_AND_BFLOAT16
        if int8.works(False):
            return integers
    return "bfloat16" if _has_bfloat16() else "float32"
