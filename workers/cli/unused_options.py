"""What happens to an option that would have no effect: a usage error or, if it is harmless, a note on standard error.

Options go by their parameters' names. Only those on the command line count, since one environment serves many commands.
"""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import wraps

import click
from click.core import ParameterSource

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def is_on_command_line(name: str) -> bool:
    """Whether the running command's option was typed, even if with its default value."""
    return click.get_current_context().get_parameter_source(name) == ParameterSource.COMMANDLINE


def unused(names: Collection[str], reason: str, *, harmless: bool = False) -> None:
    """Refuses these options if they are on the command line. `reason` follows the words "has no effect"."""
    context = click.get_current_context()
    for name in filter(is_on_command_line, sorted(names)):
        message = f"{_flag(name)} has no effect {reason}; leave it out"
        if not harmless:
            raise click.UsageError(message)
        click.echo(message, err=True)
        context.set_parameter_source(name, ParameterSource.DEFAULT)  # One note is enough.


def only_with(needed: str, *names: str, harmless: bool = False) -> Decorator:
    """A decorator for a command whose options of these `names` mean nothing without the `needed` one."""
    return _rule(needed, False, names, harmless)


def not_with(other: str, *names: str, harmless: bool = False) -> Decorator:
    """A decorator for a command whose options of these `names` mean nothing beside the `other` one."""
    return _rule(other, True, names, harmless)


class CommandGroup(click.Group):
    """A group that checks its commands for an option given twice, of which Click keeps only the last value.

    A setting, which is an option with an environment variable, may be overridden in that way.
    """

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            context = click.Context(command, ctx, name, **command.context_settings)
            for option in _repeated(context, rest):
                message = f"{_spelling(option)} is given more than once"
                if not option.envvar:
                    raise click.UsageError(f"{message}, and takes one value; give it once", context)
                click.echo(f"{message}; only the last has an effect", err=True)
        return name, command, rest


def _repeated(context: click.Context, arguments: list[str]) -> list[click.Option]:
    given = Counter[click.Parameter]()
    with suppress(click.UsageError):  # The command's own parsing reports it.
        given.update(context.command.make_parser(context).parse_args(list(arguments))[2])
    options = [each for each, count in given.items() if count > 1 and isinstance(each, click.Option)]
    return [each for each in options if not each.multiple and (each.secondary_opts or not each.is_flag)]


def _rule(other: str, when_set: bool, names: Collection[str], harmless: bool) -> Decorator:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def checked(**values: object) -> None:
            value = click.get_current_context().params[other]
            is_set = value is not False and value not in (None, "", ())  # The port 0 is set.
            if is_set == when_set:
                unused(names, f"{'with' if is_set else 'without'} {_flag(other, is_set)}", harmless=harmless)
            command(**values)

        return checked

    return decorate


def _flag(name: str, is_set: bool = False) -> str:
    """How the user knows a parameter. One that `is_set` by the environment goes by its variable."""
    context = click.get_current_context()
    parameter = next(each for each in context.command.params if each.name == name)
    if is_set and context.get_parameter_source(name) == ParameterSource.ENVIRONMENT:
        return str(parameter.envvar)
    return _spelling(parameter) if isinstance(parameter, click.Option) else parameter.human_readable_name.strip("[].")


def _spelling(option: click.Option) -> str:
    return "/".join([*option.opts, *option.secondary_opts])
