"""The command line: one module per command, imported only when it runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import click

from streamlaugh.errors import StreamlaughError
from streamlaugh.terminal import printable

COMMANDS = ("demo", "listen", "devices", "detect", "serve", "report", "import", "train", "evaluate", "bench")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name != "train":  # numpy would start a thread a core, and none is used
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        return import_module(f"{__name__}.{name.replace('import', 'import_')}").command if name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_errors():  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _plain_errors():
            return super().invoke(ctx)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        raise  # click ends quietly on it
    except (StreamlaughError, OSError) as error:
        raise click.ClickException(printable(str(error))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="streamlaugh")
def main() -> None:
    """Real-time laughter detection. Try `streamlaugh demo`."""
