"""The `bandit-lab` command."""

import argparse
import contextlib
import importlib.metadata
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from bandit_lab.cli.config import CONFIG_ERRORS, EXECUTION_KEYS, as_dict, explained, key_of
from bandit_lab.cli.help import help_text
from bandit_lab.core.paths import CONFIGS
from bandit_lab.errors import BanditError, require


def main() -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--config-dir", "-cd")
    parser.add_argument("--version", action="store_true")
    flags, rest = parser.parse_known_args()
    folders = [flags.config_dir] if flags.config_dir else []
    overrides = [argument for argument in rest if "=" in argument and not argument.startswith("-")]
    sys.path += [str(Path(folder).absolute()) for folder in (".", *folders)]
    if flags.help or len(sys.argv) == 1:
        with _short_errors(overrides, folders):
            print(help_text(overrides, flags.config_dir))
        return
    if flags.version:
        print("bandit-lab", importlib.metadata.version("bandit-lab"))
        return
    # Hydra accepts overrides only as one unbroken run of arguments.
    sys.argv[1:] = [argument for argument in sys.argv[1:] if argument not in overrides] + overrides
    # Hydra then passes errors on, instead of printing them its own way.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    logging.getLogger("hydra").setLevel(logging.WARNING)
    if sys.version_info >= (3, 14):  # Its argparse rejects the lazy help text of Hydra 1.3.
        argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]

    def job(config: DictConfig) -> None:
        with _short_errors(overrides, folders):
            _job(config, flags.config_dir)

    with _short_errors(overrides, folders):
        require(all(Path(folder).is_dir() for folder in folders), f"--config-dir {flags.config_dir} is not a folder.")
        hydra.main(str(CONFIGS), "config", version_base="1.3")(job)()


@contextlib.contextmanager
def _short_errors(overrides: list[str], folders: list[str]) -> Iterator[None]:
    try:
        yield
    except CONFIG_ERRORS as error:
        sys.exit(f"Error: {explained(error, overrides, folders)}")
    except (BanditError, yaml.YAMLError) as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Trials already stored are safe; the same command goes on from them.")
    except KeyboardInterrupt:
        print("Interrupted. Finished trials are stored; the same command goes on from them.", file=sys.stderr)
        sys.exit(130)


def _job(composed: DictConfig, config_dir: str | None) -> None:
    # Imported here, so that `--help` and a misspelt key are answered quickly.
    from rich.console import Console

    from bandit_lab.api import run_study
    from bandit_lab.cli import collection
    from bandit_lab.runner import store
    from bandit_lab.runner.plan import plan

    job = HydraConfig.get()
    overrides = list(job.overrides.task)
    config = as_dict(composed, overrides)
    folder, console = Path(config["out"]), Console(width=None if sys.stdout.isatty() else 140)
    if job.mode == hydra.types.RunMode.MULTIRUN and (composed.out or folder.parts[0] == "runs"):
        folder = folder / str(job.job.num)
    if names := config.get("studies"):
        names = [names] if isinstance(names, str) else names
        shared = [each for each in overrides if key_of(each) not in ("experiment", "out", "verify", "studies")]
        if config["verify"]:
            collection.verify(names, shared, Path(composed.out or "results"), console, config_dir)
        else:
            collection.run_all(names, shared, folder, console, config_dir)
    elif config["manifest"]:
        require(
            all(key_of(each) in (*EXECUTION_KEYS, "manifest") for each in overrides),
            "manifest= repeats a run exactly, so it takes no other keys.",
        )
        manifest = store.read_manifest(Path(config["manifest"]))
        study = plan(manifest["config"] | {key: config[key] for key in EXECUTION_KEYS}, folder)
        run_study(study, console, checksums=[entry["checksum"] for entry in manifest["cells"]])
    else:
        require(
            not config["verify"],
            "verify=true goes with experiment=all, as in: experiment=all 'studies=[tails]' verify=true",
        )
        run_study(plan(config, folder), console)
