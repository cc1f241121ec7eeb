"""Replaces PyTorch's functions and classes, so that pickle and TorchScript still know them."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from torch.jit._builtins import _find_builtin, _register_builtin

from torch_vk._aliases.names import renamed

Function = Callable[..., Any]
_DEVICE_KEYWORDS = ("device", "device_type", "type")


def renaming(
    function: Function, rename: Function = renamed, *, by_position: bool = True
) -> Function:
    """``function``, with its device arguments passed through ``rename``."""

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        for keyword in _DEVICE_KEYWORDS:
            if keyword in keywords:
                keywords[keyword] = rename(keywords[keyword])
        return function(*(map(rename, arguments) if by_position else arguments), **keywords)

    return wrapper


def wrap(owner: Any, name: str, decorate: Callable[[Function], Function] = renaming) -> None:
    """Decorates a function of a module or a class in place."""
    function = getattr(owner, name)
    wrapper = decorate(function)
    if isinstance(owner, type):
        wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__name__}.{name}"
    else:  # pickle finds a function by its name
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
    if operator := _find_builtin(function):  # TorchScript knows functions by their identity
        _register_builtin(wrapper, operator)
    setattr(owner, name, wrapper)


def _copy(function: FunctionType, module: str, name: str) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, name, function.__defaults__, function.__closure__
    )
    functools.update_wrapper(copy, function, assigned=("__doc__", "__kwdefaults__"))
    copy.__module__, copy.__qualname__ = module, name
    return copy


def replace(package: Any, **attributes: Any) -> None:
    """Sets attributes of a package, and of each of its modules that has one of the name."""
    prefix = f"{package.__name__}."
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(prefix)]
    for name, value in attributes.items():
        if isinstance(value, FunctionType):  # Dynamo refuses one function under two names.
            value = _copy(value, package.__name__, name)
        old = getattr(package, name, None)
        for module in modules:
            if old is not None and getattr(module, "__dict__", {}).get(name) is old:
                setattr(module, name, value)
        setattr(package, name, value)


def stand_in(original: type, construct: Function) -> type:
    """For a class that is immutable: one that makes and recognises its instances."""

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

    result = StandIn(original.__name__, (), {"__module__": "torch", "__doc__": original.__doc__})
    if operator := _find_builtin(original):
        _register_builtin(result, operator)
    return result
