"""The `featurekiln` command: `kedro run` for any folder."""

import os

from featurekiln.home import LOGGING


def main() -> None:
    # Kedro sets up logging as it is imported, and outside a project it would narrate every step.
    os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(LOGGING))
    from kedro.framework.project import configure_project

    from featurekiln.cli import cli

    configure_project("featurekiln")
    cli(prog_name="featurekiln")


if __name__ == "__main__":
    main()
