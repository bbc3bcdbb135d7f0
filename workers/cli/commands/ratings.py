"""The commands that give and predict ratings: `rate` and `score`."""

import click

from workers.cli.options import ClientOptions, OutputOptions, client_options, listing_options, user_option
from workers.cli.reporting import reporting


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("image")
@click.argument("rating", type=float, required=False)
@click.option("--delete", is_flag=True, help="Take the rating back.")
@user_option
@client_options
@reporting
def rate(
    image: str, rating: float | None, delete: bool, user: str, library: ClientOptions, output: OutputOptions
) -> None:
    """Rate an IMAGE, named by its id or its file."""
    if delete == (rating is not None):
        raise click.UsageError("give either a RATING or --delete")
    from workers.cli.connection import connect
    from workers.cli.lookup import ids_of
    from workers.cli.output import tell

    with connect(library) as connection:
        [id_] = ids_of(connection.client, [image])
        if rating is None:
            connection.client.delete_rating(user, id_, wait=True)
        else:
            connection.client.rate(user, id_, rating, wait=True)
    sentence = f"{user} has not rated {id_}" if rating is None else f"{user} has rated {id_} {rating:g}"
    tell({"user": user, "image": id_, "rating": rating}, sentence, output)


@click.command()
@click.argument("images", nargs=-1, required=True)
@user_option
@listing_options
@client_options
@reporting
def score(images: tuple[str, ...], user: str, library: ClientOptions, output: OutputOptions) -> None:
    """Predict a user's ratings of IMAGES, named by their ids or their files."""
    import msgspec

    from workers.cli.connection import connect
    from workers.cli.lookup import ids_of
    from workers.cli.output import show

    with connect(library) as connection:
        scores = connection.client.scores(user, ids_of(connection.client, images))
    lines = (f"{each.score:.3f}\t{each.stddev:.3f}\t{each.image}" for each in scores)
    show(msgspec.to_builtins(scores), lines, output)
