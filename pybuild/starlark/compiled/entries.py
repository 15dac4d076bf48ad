"""The ways into compiled code."""

import re
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from pybuild.errors import Location, UndefinedName, UserError, did_you_mean
from pybuild.starlark.compiled.calls import call, for_host, from_host
from pybuild.starlark.compiled.compiler import RUNTIME
from pybuild.starlark.compiled.running import Run, running
from pybuild.starlark.host import CompiledBuiltin, HostObject
from pybuild.starlark.source import Source
from pybuild.starlark.stack import DOTS, NoMethod, Unwinding, unwinding
from pybuild.starlark.values import Constructor, FrozenList, frozen


def enter(run: Run, entry: Callable[..., Any], *args: Any) -> Any:
    token = running.set(run)
    try:
        return entry(*args)
    except (UserError, Unwinding, NoMethod) as error:
        raise unwinding(error, error.__traceback__) from None
    except NameError as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if DOTS not in frame.f_globals:
            raise
        name = re.findall(r"'(\w+)'", str(error))[0]
        scope = "global" if "not defined" in str(error) else "local"
        cause = UserError(f"{scope} variable {name} referenced before assignment")
        raise unwinding(cause, error.__traceback__) from None
    except RecursionError as error:
        raise unwinding(UserError("this value is nested too deeply"), error.__traceback__) from None
    finally:
        running.reset(token)


def run_module(source: Source, environment: Mapping[str, Any]) -> dict[str, Any]:
    """Gives its globals."""
    assert source.code
    values: dict[str, Any] = {"__builtins__": RUNTIME, DOTS: source.code.dots}
    loaded = [local for load in source.loads for local, _ in load.symbols]
    values |= {name: from_host(environment[name]) for name in (*source.free, *loaded) if name in environment}
    for name, place in source.code.unbound.items():
        if name not in values and name not in RUNTIME:
            hint = did_you_mean(name, [*environment, *source.defined])
            raise UndefinedName(name, Location(source.filename, *place), hint)
    if "provider" in source.code.unbound:
        values["provider"] = _defining_compiled(values["provider"])
    exec(source.code.bytecode, values)
    for name in source.defined:
        value = values[name] = frozen(values[name])
        if isinstance(value, HostObject):
            value.exported_as(name)
    return values


def _defining_compiled(provider: Any) -> CompiledBuiltin:
    def define(*args: Any, **kwargs: Any) -> Any:
        defined = call(provider, *args, **kwargs)
        constructor: Constructor = defined[0] if type(defined) is tuple else defined
        constructor.is_compiled = True
        return defined

    return CompiledBuiltin("provider", define)


def call_for_host(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return for_host(call(function, *from_host(args), **from_host(kwargs)))


def call_for_go(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return call(function, *args, **kwargs)


def call_implementation(function: Any, args: tuple[Any, ...]) -> Any:
    """Gives a sequence of what it returns."""
    result = call(function, *args)
    return () if result is None else result if type(result) in (list, tuple, FrozenList) else (result,)
