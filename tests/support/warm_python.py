"""Starts a new Python for a test by forking one that has already imported the slow libraries.

A real start spends about two seconds on imports. A test of the start itself, such as of what is imported, from where,
or under which hash seed, must use `subprocess` instead.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from support.figures import save_roughly

import __main__ as main
from bandit_lab.composing.registration import register_with_hydra
from bandit_lab.versioning.own_code import own_version

_LIBRARIES = ("pandas", "pyarrow.parquet", "joblib", "matplotlib.backends.backend_agg", "jinja2", "numba")


def run_python(*arguments, cwd=None, env=None, stdin=os.devnull):
    """Like `subprocess.run([sys.executable, *arguments], capture_output=True, text=True)`.

    The arguments start with `-m module`, `-c code` or a script. `stdin` is the path of a file or a terminal.
    """
    server = _server(for_the_command=arguments[:2] == ("-m", "bandit_lab"))
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        request = {"arguments": arguments, "cwd": cwd or Path.cwd(), "env": dict(env or os.environ)}
        request["rough_figures"] = Figure.savefig is save_roughly
        print(json.dumps(request | {"streams": [stdin, *outputs]}, default=str), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(arguments, status, *(each.read_text() for each in outputs))


@functools.cache
def _server(for_the_command):
    # numba reads its switches when it is imported, so the server must not inherit those of one test.
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    start = f"import sys, support.warm_python as warm; del sys.path[0], sys; warm.serve({for_the_command})"
    return subprocess.Popen(
        [sys.executable, "-c", start],
        cwd=Path(__file__).parents[1],
        env=env,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def _next_request():
    """Serves requests in turn, and returns only in a child, with the request that the child is to run."""
    for line in open(os.dup(0)):  # noqa: PTH123, SIM115
        if (child := os.fork()) == 0:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become(arguments, cwd, env, streams, rough_figures):
    if rough_figures:
        Figure.savefig = save_roughly
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    np.random.seed()  # noqa: NPY002
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        sys.path.insert(0, cwd)
        runpy._run_module_as_main(arguments[1])
    elif arguments[0] == "-c":
        sys.argv = ["-c", *arguments[2:]]
        sys.path.insert(0, "")
        exec(compile(arguments[1], "<string>", "exec"), vars(main))
    else:
        sys.argv, main.__file__ = arguments, str(Path(arguments[0]).absolute())
        sys.path.insert(0, str(Path(main.__file__).parent))
        exec(compile(Path(main.__file__).read_bytes(), main.__file__, "exec"), vars(main))


def _exit_quickly(status):
    """Ends as Python does, but without freeing each object, which would take a fifth of a second."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    if isinstance(status, str):
        print(status, file=sys.stderr)
    sys.stderr.flush()
    os._exit(1 if isinstance(status, str) else status or 0)


def serve(for_the_command):
    """A script may import its own modules before bandit-lab starts to watch, so only the command gets it preloaded."""
    own = ["bandit_lab.cli.repeat", "bandit_lab.ledger.collection", "bandit_lab.analysis.evaluation.page"]
    for module in (*_LIBRARIES, *(own if for_the_command else ())):
        importlib.import_module(module)
    register_with_hydra()
    own_version(frozenset(), with_users_code=True)
    gc.freeze()
    gc.set_threshold(50_000)
    request = _next_request()
    try:
        _become(**request)
    except SystemExit as end:
        _exit_quickly(end.code)
    _exit_quickly(0)
