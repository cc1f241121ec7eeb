"""Renames "mps" wherever PyTorch takes a device.

Only the callables that have a device parameter are wrapped. A torch function mode would be less
code, but would slow down every operator.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.jit._builtins import _find_builtin, _register_builtin
from torch.utils._device import _device_constructors

_Device = torch.device
_DEVICE_KEYWORDS = ("device", "device_type")
_CLASSES = ["device", "Event", "Generator", "Stream"]
_FACTORIES_WITHOUT_SCHEMA = ["asarray", "as_tensor", "from_dlpack", "new", "tensor", "new_tensor"]
_AUTOCAST_STATE = [
    "get_autocast_dtype",
    "is_autocast_enabled",
    "set_autocast_dtype",
    "set_autocast_enabled",
]


def renamed(value: Any) -> Any:
    """The "vk" counterpart of an "mps" device or device name; anything else as it is."""
    if isinstance(value, str):
        return "vk" + value[3:] if value.partition(":")[0] == "mps" else value
    if type(value) is _Device and value.type == "mps":
        return _Device("vk", value.index)
    return value


def _renaming(function: Callable[..., Any], *, by_position: bool) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        for keyword in _DEVICE_KEYWORDS:
            if keyword in keywords:
                keywords[keyword] = renamed(keywords[keyword])
        return function(*(map(renamed, arguments) if by_position else arguments), **keywords)

    return wrapper


def _wrap(owner: Any, name: str, *, by_position: bool = True) -> None:
    function = getattr(owner, name)
    wrapper = _renaming(function, by_position=by_position)
    if isinstance(owner, type):
        wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__name__}.{name}"
    else:  # pickle finds a function by its name
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
    if operator := _find_builtin(function):  # TorchScript knows functions by their identity
        _register_builtin(wrapper, operator)
    setattr(owner, name, wrapper)


def _wrap_class(name: str) -> None:
    """These classes are immutable, so a stand-in makes and recognises their instances."""
    original = getattr(torch, name)
    construct = _renaming(original, by_position=True)

    class StandIn(type):
        def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            real_bases = tuple(original if isinstance(base, cls) else base for base in bases)
            return type(name, real_bases, namespace)

        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return construct(*arguments, **keywords)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, original)

        def __subclasscheck__(cls, subclass: type) -> bool:
            return subclass is cls or issubclass(subclass, original)

        # Tables that are keyed by type find either class under the other.
        def __eq__(cls, other: object) -> bool:
            return other is cls or other is original

        def __hash__(cls) -> int:
            return hash(original)

        def __getattr__(cls, attribute: str) -> Any:
            return getattr(original, attribute)

    stand_in = StandIn(name, (), {"__module__": "torch", "__doc__": original.__doc__})
    if operator := _find_builtin(original):
        _register_builtin(stand_in, operator)
    setattr(torch, name, stand_in)


def _factory_names() -> set[str]:
    names = set(_FACTORIES_WITHOUT_SCHEMA)
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, name = schema.name.partition("::")
        if namespace == "aten" and any(a.name == "device" for a in schema.arguments):
            names.add(name)
    return {name for name in names if not name.startswith("_")} - {"to", *_CLASSES}


def _restore_storage(storage: Any, location: str) -> Any:
    if renamed(location) != location:
        return torch.serialization.default_restore_location(storage, renamed(location))
    return None


def redirect_device_arguments() -> None:
    _device_constructors()  # It remembers the functions that set_default_device() will be shown.
    for name in _factory_names():
        places = [(torch, name), (torch.Tensor, name), (torch.fft, name.removeprefix("fft_"))]
        for owner, attribute in places:
            if callable(getattr(owner, attribute, None)):
                _wrap(owner, attribute, by_position=False)
    for name in _CLASSES:
        _wrap_class(name)
    _wrap(torch.Tensor, "to")
    _wrap(torch.nn.Module, "to")

    for name in _AUTOCAST_STATE:
        _wrap(torch, name)
    for name in ("custom_fwd", "custom_bwd", "is_autocast_available"):
        _wrap(torch.amp, name)
    _wrap(torch.autocast, "__init__")
    _wrap(torch.amp.GradScaler, "__init__")

    before_mps = 15  # PyTorch's own entry has priority 21
    torch.serialization.register_package(before_mps, lambda _: None, _restore_storage)
