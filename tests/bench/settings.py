"""What the environment asks of `make bench`, and the cache of what it has built."""

import hashlib
import os
import re
import resource
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path


def setting(name: str, default: object) -> str:
    return os.environ.get(name) or str(default)


SOURCE = Path(__file__).resolve().parents[2]
SHARED = Path(setting("SHARED", SOURCE.parent / "shared"))
BMCC = Path(setting("BMCC", "bmcc")).resolve()
CACHE = Path(setting("BENCH_CACHE", "bench-cache")).resolve()
CC = shlex.split(setting("BENCH_CC", "cc -O2"))
SEED = int(setting("SEED", 4))  # kernels were tuned on the sweeps of lower seeds


class Refused(Exception):
    """A program cannot take a model."""


def wanted(name: str) -> bool:
    return bool(re.search(setting("MODELS", ""), name))


def run(*command: object, folder: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refused(f"{words[0]}: {(done.stderr or done.stdout).strip()[-400:]}")
    return done.stdout


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cached(make: Callable[[Path], object], *key: object) -> Path:
    """The folder that `make` fills, once for each key. A refusal is remembered too."""
    digest = hashlib.sha256()
    for part in key:
        digest.update(part.read_bytes() if isinstance(part, Path) else repr(part).encode())
    folder = CACHE / digest.hexdigest()[:24]
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            new = Path(scratch, "new")
            new.mkdir()
            try:
                make(new)
            except Refused as refusal:
                (new / "refusal").write_text(str(refusal))
            if not folder.exists():
                new.rename(folder)
    if (folder / "refusal").exists():
        raise Refused((folder / "refusal").read_text())
    return folder
