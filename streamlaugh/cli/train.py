"""`streamlaugh train`: fine-tune the shipped model, build it afresh, or train a published system."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamlaugh.cli.console import escape_unencodable
from streamlaugh.terminal import printable
from streamlaugh.training.research import recipes

if TYPE_CHECKING:
    from streamlaugh.training.finetuning import Result

EXAMPLES = """\b
Examples:
  streamlaugh train my-recordings --output mine.onnx
  streamlaugh train my-corpus --recipe lstm+cw+s --folds 6 --output system.onnx
  streamlaugh train clips --build models/recipe.toml --output built
"""


@click.command(epilog=f"{EXAMPLES}\nPublished systems: {', '.join(recipes.names())}.")
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model file or folder to write."
)
@click.option("--recipe", metavar="NAME|PATH", help="Train this published system instead.")
@click.option(
    "--build",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Build the shipped models from folders of clips, by this recipe.",
)
@click.option("--seed", type=click.IntRange(0), help="For the split and the training.  [default: 0, or the recipe's]")
@click.option("--folds", type=int, help="For a published system: cross-validate it first.")
@click.option("--repeats", default=1, show_default=True, help="Of the cross-validation.")
@click.option("--overwrite", is_flag=True, help="Replace a model file that is already there.")
def command(
    folders: tuple[Path, ...],
    output: Path,
    recipe: str | None,
    build: Path | None,
    seed: int | None,
    folds: int | None,
    repeats: int,
    overwrite: bool,
) -> None:
    """Fine-tune the shipped model on a folder of recordings with label files.

    Whole recordings are held out, to choose a threshold and to compare the model before and after.
    """
    if recipe and build:
        raise click.UsageError("give --recipe or --build, not both")
    if len(folders) > 1 and not build:
        raise click.UsageError("give one folder; it may have folders inside it")
    if folds and not recipe:
        raise click.UsageError("--folds goes with the --recipe of a published system")
    if output.is_file() and not overwrite:
        raise click.ClickException(f"{output} is already there; give another --output, or --overwrite")
    try:
        if recipe:
            from streamlaugh.training.research.run import train_system

            train_system(recipe, folders[0], output, seed=seed or 0, folds=folds, repeats=repeats)
        elif build:
            from streamlaugh.training import pipeline
            from streamlaugh.training.recipe import read_recipe

            settings = read_recipe(build)
            pipeline.build(settings if seed is None else replace(settings, seed=seed), folders, output)
            click.echo(f"Wrote {output / 'fast.onnx'} and {output / 'accurate.onnx'}", err=True)
        else:
            from streamlaugh.training.finetuning import fine_tune

            _show(fine_tune(folders[0], output, seed=seed or 0), output)
    except ModuleNotFoundError as error:
        raise click.ClickException(f"training needs {error.name}: pip install 'streamlaugh[train]'") from error


def _show(results: list["Result"], output: Path) -> None:
    escape_unencodable()
    click.echo(f"Held out: {printable(', '.join(results[0].held_out))}")
    for result in results:
        click.echo(f"\n{result.cue}, {result.before['events']} events")
        click.echo(f"{'':8}threshold  precision  recall     F1  false alarms an hour")
        rows = (("before", result.old_threshold, result.before), ("after", result.new_threshold, result.after))
        for name, threshold, scores in rows:
            click.echo(
                f"{name:8}{threshold:9.2f}{scores['precision']:11.2f}{scores['recall']:8.2f}"
                f"{scores['event_f1']:7.2f}{scores['false_alarms_per_hour']:22.1f}"
            )
        if result.after["event_f1"] < result.before["event_f1"]:
            click.echo(f"Warning: the shipped model finds {result.cue} better on these recordings.", err=True)
    click.echo(f"\nWrote {output}; use it with --model.", err=True)
