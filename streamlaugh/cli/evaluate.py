"""`streamlaugh evaluate`: how well models, or other tools, find what a folder's labels mark."""

import json
import os
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamlaugh.cli import options
from streamlaugh.cli.console import escape_unencodable, tracked, warn
from streamlaugh.training.research import recipes

if TYPE_CHECKING:
    from streamlaugh.analysis.evaluation.results import Result

EXAMPLES = """\b
Examples:
  streamlaugh evaluate data/ami
  streamlaugh evaluate data/ami --format json --threshold 0.4
  streamlaugh evaluate data/ami --sweep --plots plots --errors errors.csv
  streamlaugh evaluate data/ami --model fast --model accurate --detections other-tool.jsonl
  streamlaugh evaluate data/svc --peak-inside --empty exclude
  streamlaugh evaluate data/svc --recipe lstm+cw+s --recipe whisper --folds 6 --repeats 3
  streamlaugh evaluate data/svc --fit 'streamlaugh train {train} --seed {seed} --output {model}'
"""
TRAITS = ("sex", "role", "pairing", "recording")
ERROR_COLUMNS = ("file", "start", "end", "label", "true_class", "system")


@click.command("evaluate", epilog=EXAMPLES, context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, metavar="NAME|PATH", help="fast (the default), accurate, or a file.")
@click.option(
    "--detections",
    "files",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Another tool's events (JSON lines), table, or folder of label files.",
)
@click.option(
    "--fit",
    "commands",
    multiple=True,
    metavar="COMMAND",
    help="Run this for each fold, to train on {train} and {dev} with {seed}, and write {model} or, for {test}, "
    "{detections}.",
)
@click.option(
    "--recipe", "published", multiple=True, metavar="NAME|PATH", help="Train this published system in each fold."
)
@options.threshold
@options.channels
@click.option("--cue", "--cues", default="laughter", help="The one cue to score.")
@click.option("--format", "form", type=click.Choice(["text", "json", "jsonl"]), default="text")
@click.option("--merge", default=0.5, help="Labels less than this many seconds apart are one event.")
@click.option("--tolerance", default=0.25, help="A hit peaks within this many seconds of an event.")
@click.option("--peak-inside", is_flag=True, help="A hit peaks inside its event: the same as --tolerance 0.")
@click.option("--near-misses", is_flag=True, help="Forgive false alarms within 0.46 s of an event.")
@click.option("--side", metavar="SPEAKER|SEX|ROLE", help="Score one side, and ignore the others' events.")
@click.option(
    "--empty",
    type=click.Choice(["merge", "exclude"]),
    default="merge",
    help="Pool all recordings, or exclude those with no event and average the rest.",
)
@click.option("--by", type=click.Choice(TRAITS), multiple=True, default=TRAITS[:3], help="The breakdowns to print.")
@click.option("--sweep", is_flag=True, help="Score models at eleven thresholds too.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Draw plots into this folder.")
@click.option("--errors", type=click.Path(dir_okay=False, path_type=Path), help="List the errors in this CSV file.")
@click.option("--folds", "count", type=click.IntRange(2), help="Score by fold.  [default: 6, to compare or to fit]")
@click.option("--repeats", type=click.IntRange(1, 1000), default=3, help="How often to train for each fold.")
@click.option("--compare", type=click.Choice(["event_f1", "frame_f1", "precision", "recall"]), default="event_f1")
@click.option("--bootstrap", "draws", type=click.IntRange(0, 100_000), default=1000, help="Draws for the intervals.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the folds and the intervals.")
def command(
    folder: Path,
    models: tuple[str, ...],
    files: tuple[Path, ...],
    commands: tuple[str, ...],
    published: tuple[str, ...],
    plots: Path | None,
    errors: Path | None,
    count: int | None,
    **given: Any,
) -> None:
    """Score models, or other tools' detections, against the labels in FOLDER.

    Each recording needs a label file of the same name; `streamlaugh import` makes such folders. Several systems
    (--model, --detections, --fit and --recipe, each repeatable) are also compared across folds, by ANOVA and
    Tukey's test.
    """
    from streamlaugh.analysis.evaluation.folds import folds, independent_groups
    from streamlaugh.analysis.evaluation.matching import Rules
    from streamlaugh.analysis.evaluation.results import check_labels, evaluate
    from streamlaugh.analysis.evaluation.systems import SWEEP, Trial, parse_command
    from streamlaugh.annotations.folders import labelled_recordings
    from streamlaugh.annotations.labels import class_name
    from streamlaugh.detection.model import load_model

    # All that can be refused is refused before the slow part.
    models = models if models or files or commands or published else ("fast",)
    names = [*map(str, files), *models, *commands, *published]
    stored = [name for name in models if name.endswith(recipes.STORED)]
    models = tuple(name for name in models if name not in stored)
    if stored or published:
        _check_research(published, given)
    _check(names, bool(models), bool(commands), plots, errors, given)
    tolerance_s = 0 if given["peak_inside"] else given["tolerance"]
    cue, exclude_empty = class_name(given["cue"]), given["empty"] == "exclude"
    rules = Rules(cue, given["merge"], tolerance_s, given["near_misses"], given["side"], exclude_empty)
    loaded = {name: load_model(name) for name in models}
    for each in commands:
        parse_command(each)
    recordings = labelled_recordings(folder)
    check_labels(recordings, rules, warn)
    if not count and (commands or published or len(names) > 1):
        count = min(6, len(independent_groups(recordings)))
        if count < 2 and not (commands or published):
            warn("all the recordings are linked by speakers or conversations, so there are no folds to compare across")
            count = None

    trial = Trial(
        recordings,
        rules,
        folds(recordings, max(2, count), given["repeats"], given["seed"]) if count else (),
        given["threshold"],
        given["channels"],
        SWEEP if given["sweep"] or plots else (),
        warn,
        partial(tracked, "Detecting"),
    )
    runs = [*map(trial.of_file, files), *map(trial.of_model, loaded, loaded.values()), *map(trial.of_command, commands)]
    own: dict[str, dict] = {}
    if stored or published:
        from streamlaugh.training.research.run import run_systems

        for run, own_figures in run_systems(stored, published, trial):
            runs.append(run)
            own[run.name] = own_figures
    if empty := {fold["fold"] for fold in runs[0].folds if not fold["events"]}:
        warn(f"{len(empty)} of the folds have no {cue}, so every system scores 0 there; try fewer --folds")
    results = [evaluate(recordings, run, rules, given["draws"], given["seed"]) for run in runs]
    figures = [result.figures | own.get(result.figures["system"], {}) for result in results]
    _print(figures, given["form"], given["by"], given["compare"])
    if errors:
        _write_errors(results, errors)
    if plots:
        from streamlaugh.analysis.evaluation.plots import write_plots

        write_plots(results, plots)


def _check(
    names: list[str], models: bool, commands: bool, plots: Path | None, errors: Path | None, given: dict
) -> None:
    if len(set(names)) < len(names):
        raise click.UsageError("a system is given twice")
    if "," in given["cue"]:
        raise click.UsageError("one cue is scored at a time")
    if (given["sweep"] and not models) or (given["threshold"] is not None and not (models or commands)):
        raise click.UsageError("--sweep and --threshold need a --model: detections in a file are scored as they are")
    if given["channels"] != "mix" and not (models or commands):
        raise click.UsageError("--channels needs a --model: detections in a file are scored as they are")
    for wanted, what, module in ((plots, "--plots", "matplotlib"), (len(names) > 1, "comparing systems", "scipy")):
        if wanted and not find_spec(module):
            raise click.ClickException(f"{what} needs {module}: pip install 'streamlaugh[analysis]'")
    if errors and not (errors.parent.is_dir() and os.access(errors.parent, os.W_OK)):
        raise click.ClickException(f"{errors}: its folder is missing or cannot be written to")
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
    if errors and errors.exists() and not _is_list_of_errors(errors):
        raise click.ClickException(f"{errors} is already there, and is not a list of errors; choose another name")


def _is_list_of_errors(path: Path) -> bool:
    """An empty file passes too, such as mktemp makes."""
    header = ",".join(ERROR_COLUMNS).encode() + b"\n"
    return path.is_file() and (not path.stat().st_size or path.read_bytes().startswith(header))


def _check_research(published: tuple[str, ...], given: dict) -> None:
    for name in published:
        recipes.load(name)
    if given["threshold"] is not None or given["channels"] != "mix":
        raise click.UsageError("--threshold and --channels are for model files, not for a --recipe or an .npz system")
    if missing := next((name for name in ("torch", "transformers", "onnx", "sklearn") if not find_spec(name)), None):
        raise click.ClickException(f"the published systems need {missing}: pip install 'streamlaugh[train]'")


def _print(systems: list[dict], form: str, by: tuple[str, ...], figure: str) -> None:
    from streamlaugh.analysis.evaluation.comparison import compare, fold_means

    comparison = None
    if len(systems) > 1 and "folds" in systems[0]:
        comparison = {
            "figure": figure,
            **compare({each["system"]: fold_means(each["folds"], figure) for each in systems}),
        }
    if form != "text":
        click.echo(json.dumps(systems[0] if len(systems) == 1 else {"systems": systems, "comparison": comparison}))
        return
    from rich.console import Console

    from streamlaugh.analysis.evaluation.tables import comparison_tables, system_tables

    escape_unencodable()
    tables = [table for figures in systems for table in system_tables(figures, by)]
    console = Console(width=None if sys.stdout.isatty() else 120)
    for table in [*tables, *(comparison_tables(comparison) if comparison else ())]:
        console.print(table)
    for each in (each for each in systems if "by_participant" in each):
        scores = (f"{key[:-2]} {value}" for key, value in each["by_participant"].items() if isinstance(value, float))
        click.echo(f"{each['system']}: F-scores by participant: {', '.join(scores).replace('_', ' ')}")


def _write_errors(results: list["Result"], path: Path) -> None:
    from streamlaugh.analysis.evaluation.mistakes import mistakes
    from streamlaugh.annotations.formats.table import write_table

    rows = (
        row | {"system": result.figures["system"]}
        for result in results
        for row in mistakes(result.outcomes, result.rules)
    )
    write_table(path, ERROR_COLUMNS, rows)
