"""Options that several commands share."""

from pathlib import Path

import click

DEFAULT_CONFIG = "configs/gate.yaml"
MAX_CONCURRENCY = 1024
FOLDER = click.Path(file_okay=False, path_type=Path)

config = click.option(
    "-c", "--config", default=DEFAULT_CONFIG, metavar="FILE", show_default=True, help="The gate config."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document; all else goes to stderr.")
out = click.option("--out", type=FOLDER, metavar="DIR", help="Where the reports go.  [default: .pitbird/report]")
concurrency = click.option("--concurrency", type=click.IntRange(1, MAX_CONCURRENCY), help="Calls in flight at once.")
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor write the reply cache.")
baseline_url = click.option(
    "--baseline-url", metavar="URL", help="Where the baseline is served, if not at its own URL."
)
out_file = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="[default: standard output]"
)


def if_present(config: str) -> str | None:
    """For commands that can do without a gate config, unless one is named."""
    return None if config == DEFAULT_CONFIG and not Path(config).exists() else config
