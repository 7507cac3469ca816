"""The `nanselect` command: `kedro run`, in any folder."""

import os
import shutil
import sys
from pathlib import Path

import click

from nanselect.study.settings import Settings
from nanselect.workflow.locations import CONF

LEADING = ("input", "target", "groups", "time", "ignore", "keep", "k", "selectors", "classifiers", "missing_rates")


def main() -> None:
    # Kedro reads both when it is imported.
    os.environ["KEDRO_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(CONF / "logging.yml"))
    from kedro.framework.cli.project import run
    from kedro.framework.project import configure_project

    configure_project("nanselect")
    copy_conf = click.Option(
        ["--copy-conf"],
        type=click.Path(path_type=Path),
        is_eager=True,
        expose_value=False,
        callback=_copy_conf,
        help="Copy the packaged conf to a new folder, to edit and pass to --conf-source.",
    )
    command = click.Command("nanselect", callback=run.callback, params=[*run.params, copy_conf], help=_help())
    command.main(sys.argv[1:], prog_name="nanselect", help_option_names=["-h", "--help"])


def _help() -> str:
    fields = Settings.model_fields
    lines = [f"{name:<17}{fields[name].description}" for name in dict.fromkeys([*LEADING, *reversed(fields)])]
    return (
        "Find the few columns that matter in a table with gaps, and score them on held-out rows.\n\n"
        "\b\nnanselect --params input=mice.csv,target=class,k=10\n\n"
        "\b\nParameters, as name=value with commas between them. A list is a;b;c, in quotes.\n" + "\n".join(lines)
    )


def _copy_conf(context: click.Context, _: click.Parameter, folder: Path | None) -> None:
    if folder is None:
        return
    if folder.exists():
        raise click.ClickException(f"{folder} already exists. Name a new folder.")
    shutil.copytree(CONF, folder)
    click.echo(f"Edit {folder / 'base' / 'parameters.yml'}, then run: nanselect --conf-source {folder}")
    context.exit()


if __name__ == "__main__":
    main()
