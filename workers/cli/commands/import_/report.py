"""What an import has done, or would do."""

from dataclasses import dataclass, field

from workers.cli.output import column_lines, counted

MISFITS_NAMED = 20


@dataclass
class ImportCounts:
    """What an import has done.

    `erased` counts the rows left out as their user was erased. `again` lists files imported before, and `examples` some
    images that are missing. `matched` counts the rows that name an image by other than its id. `labelled` counts the
    images that were given tags or `fields`, and `passed_over` has the reason for each column that was not read.
    The labels of `changed` images differ from the library's. `misfits` counts the cells that were left out.
    """

    images: int = 0
    ratings: int = 0
    interactions: int = 0
    empty: int = 0
    erased: int = 0
    again: list[str] = field(default_factory=list)
    unmatched: int = 0
    examples: list[str] = field(default_factory=list)
    matched: int = 0
    matched_examples: dict[str, str] = field(default_factory=dict)
    labelled: int = 0
    fields: dict[str, str] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    changed: int = 0
    misfits: int = 0
    misfit_examples: list[str] = field(default_factory=list)
    hidden: int = 0
    hidden_examples: list[str] = field(default_factory=list)
    restored: int = 0
    dry_run: bool = False


def summary(outcome: ImportCounts) -> str:
    parts = []
    if outcome.images:
        parts.append(counted(outcome.images, "vector"))
    if outcome.ratings:
        parts.append(counted(outcome.ratings, "rating"))
    if outcome.interactions:
        parts.append(counted(outcome.interactions, "interaction"))
    if outcome.labelled:
        parts.append(f"the fields of {counted(outcome.labelled, 'image')}")
    sentence = f"{'Would import' if outcome.dry_run else 'Imported'} {' and '.join(parts) or 'nothing'}"
    sentence += column_lines(outcome.fields, outcome.passed_over)
    if outcome.labelled:
        sentence += f"\nImages whose tags or fields differ from before: {outcome.changed:,}"
    if outcome.hidden:
        examples = ", ".join(map(repr, outcome.hidden_examples))
        sentence += (
            f"\n{'To hide' if outcome.dry_run else 'Hidden'}, as not listed: {outcome.hidden:,}, such as {examples}"
        )
    if outcome.restored:
        sentence += f"\n{'To show' if outcome.dry_run else 'Shown'}, as listed again: {outcome.restored:,}"
    if outcome.misfits:
        sentence += f"\nCells left out, as they do not fit their field: {outcome.misfits:,}"
        sentence += "".join(f"\n  {each}" for each in outcome.misfit_examples)
    if outcome.empty:
        sentence += f"\nEmpty ratings passed over: {outcome.empty:,}"
    if outcome.matched:
        name, id_ = next(iter(outcome.matched_examples.items()))
        sentence += f"\nRows matched by path or file name: {outcome.matched:,}, such as {name!r} to {id_!r}"
    if outcome.erased:
        sentence += f"\nRows left out because their user was erased: {outcome.erased:,}"
    if outcome.again:
        sentence += f"\nImported before: {', '.join(outcome.again)}. What was changed, deleted or erased since stays so"
    if outcome.unmatched:
        rows = "Rows" if outcome.interactions or outcome.labelled else "Ratings"
        sentence += (
            f"\n{rows} that match no image: {outcome.unmatched:,}, such as {', '.join(map(repr, outcome.examples))}. "
            "They are kept, and learned when images with those ids come"
        )
    return sentence
