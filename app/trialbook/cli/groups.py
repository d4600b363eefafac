"""Commands whose options come in groups: a dataclass parameter stands for one option for each of its fields."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, get_origin

import typer


def grouped(helps: Mapping[str, str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`helps` is by field. Groups that have a field of the same name share its option."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        declared = inspect.signature(command).parameters.values()
        groups: dict[str, Any] = {
            parameter.name: parameter.annotation for parameter in declared if is_dataclass(parameter.annotation)
        }
        own = [parameter for parameter in declared if parameter.name not in groups]
        options = {parameter.name: parameter for group in groups.values() for parameter in _options(group, helps)}

        def run(**given: Any) -> None:
            built = {name: _build(group, given) for name, group in groups.items()}
            command(**{parameter.name: given[parameter.name] for parameter in own}, **built)

        parameters = [*own, *options.values()]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__, run.__doc__ = (
            {parameter.name: parameter.annotation for parameter in parameters},
            command.__doc__,
        )
        return run

    return decorate


def _options(group: Any, helps: Mapping[str, str]) -> Iterator[inspect.Parameter]:
    for field in fields(group):
        repeated = get_origin(field.type) is tuple
        option = typer.Option("--" + field.name.replace("_", "-"), help=helps[field.name])
        yield inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if repeated else field.default,
            annotation=Annotated[list[str] | None if repeated else field.type, option],
        )


def _build(group: Any, given: Mapping[str, Any]) -> Any:
    values = {field.name: given[field.name] for field in fields(group)}
    return group(
        **{
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values.items()
            if value is not None
        }
    )
