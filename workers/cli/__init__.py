"""The `eyeful` command. A subcommand's module is imported only when it is run, so that `--help` is quick."""

from importlib import import_module
from typing import Any

import click

from workers.cli.unused_options import CommandGroup

# Each command's module in `commands`, and its line in the help.
COMMANDS = {
    "add": ("folders", "Add photos, and learn from their stars."),
    "best": ("best", "List or copy your best photos."),
    "cull": ("cull", "Pick the best of a shoot by your taste."),
    "duplicates": ("rankings", "List the spare copies of photos."),
    "embed": ("embed", "Encode images into a Parquet file for `import`."),
    "evaluate": ("evaluate", "Measure the feed, taste or search on your data."),
    "export": ("export", "Write an archive, the ratings, or one person's data."),
    "finetune": ("finetune", "Fine-tune an encoder on ratings."),
    "forget": ("people", "Erase a user."),
    "import": ("import_", "Import tables or vectors, or restore an archive."),
    "invite": ("people", "Print a link to the page for one person."),
    "learn": ("serve", "Run the learners only."),
    "query": ("serve", "Run a query worker only."),
    "rate": ("ratings", "Rate an image."),
    "reindex": ("reindex", "Change the encoder."),
    "remove": ("folders", "Take photos or folders out of the library."),
    "score": ("ratings", "Predict a user's ratings."),
    "search": ("rankings", "Search by words or by an image."),
    "serve": ("serve", "Run the service and its page."),
    "status": ("status", "Show the library's counts and progress."),
    "top": ("rankings", "List a user's best unrated images."),
    "worst": ("rankings", "List the photos that have most against them."),
    "write-stars": ("write_stars", "Write your ratings into XMP sidecars."),
}


class LazyGroup(CommandGroup):
    """The group of `COMMANDS`."""

    def main(self, *arguments: Any, **named: Any) -> Any:
        """On Windows, Click would expand the pattern of `--exclude '*.png'` as if it named files."""
        named["windows_expand_args"] = False
        return super().main(*arguments, **named)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        members = vars(import_module(f"{__name__}.commands.{COMMANDS[cmd_name][0]}")) if cmd_name in COMMANDS else {}
        return next(
            (each for each in members.values() if isinstance(each, click.Command) and each.name == cmd_name), None
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=LazyGroup, context_settings={"show_default": True, "max_content_width": 110})
@click.version_option(package_name="eyeful")
def main() -> None:
    """Eyeful learns what each person finds beautiful, and what people mean when they search images."""
