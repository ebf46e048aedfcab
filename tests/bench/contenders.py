"""Each program that can run a model, as a loop in C that is called once for many runs."""

import contextlib
import ctypes
import importlib.metadata
import io
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from models import Model, shape_options, simplify
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidGraph
from settings import BMCC, CC, Refused, cached, children_seconds, run

# The volatile pointer keeps the compiler from seeing that each run does the same.
LOOP = """
static void once(void *const *a) { %s(%s); }
void repeat(void *const *a, int count)
{
    void (*volatile call)(void *const *) = once;
    while (count--)
        call(a);
}
"""

# Of the largest output: rounding may move an integer model's result by a few steps.
INTEGER_TOLERANCE = 0.05


def aligned(like: np.ndarray) -> np.ndarray:
    """Zeros that start on a cache line, so that no contender depends on the allocator's luck."""
    room = np.zeros(like.nbytes + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + like.nbytes].view(like.dtype).reshape(like.shape)


class Contender:
    def __init__(self, model: Model):
        self.model = model
        self.inputs = {name: aligned(x) for name, x in model.inputs.items()}
        self.outputs = {name: aligned(y) for name, y in model.expected.items()}
        for name, x in model.inputs.items():
            self.inputs[name][...] = x

    def repeat(self, count: int) -> None:
        raise NotImplementedError

    def agrees(self) -> bool:
        self.repeat(1)
        relative, share = (1e-3, 1e-4) if self.model.kind == "float" else (0, INTEGER_TOLERANCE)
        pairs = [(self.outputs[name], y.astype(float)) for name, y in self.model.expected.items()]
        return all(np.allclose(got, y, relative, share * abs(y).max()) for got, y in pairs)


@cache
def compiler() -> str:
    return f"{run(CC[0], '--version').splitlines()[0]}, `{' '.join(CC[1:])}`"


def build(source: Path, function: str, n_arguments: int, folder: Path) -> None:
    arguments = ", ".join(f"a[{i}]" for i in range(n_arguments))
    (folder / "loop.c").write_text(f'#include "{source}"\n' + LOOP % (function, arguments))
    start = children_seconds()
    # Without -fno-semantic-interposition, a library's own functions could not be inlined.
    shared = ["-shared", "-fPIC", "-fno-semantic-interposition"]
    run(*CC, *shared, "loop.c", "-o", "net.so", "-lm", folder=folder)
    (folder / "seconds").write_text(str(children_seconds() - start))


class Compiled(Contender):
    def __init__(self, model: Model, folder: Path, workspace_bytes: int = 0):
        super().__init__(model)
        self.workspace = aligned(np.empty(workspace_bytes, np.uint8))
        arrays = [*self.inputs.values(), *self.outputs.values(), self.workspace]
        self.arguments = (c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        self.library = ctypes.CDLL(str(folder / "net.so"))
        self.cc_seconds = float((folder / "seconds").read_text())

    def repeat(self, count: int) -> None:
        self.library.repeat(self.arguments, count)


class Bmcc(Compiled):
    def __init__(self, model: Model, isa: str):
        options = ["-t", "c"] if isa == "portable" else ["-t", "simd", "--isa", isa]
        options += shape_options(model.inputs)
        with tempfile.TemporaryDirectory() as scratch:
            source, header = Path(scratch, "net.c"), Path(scratch, "net.h")
            start = children_seconds()
            run(BMCC, model.path, "--name", "net", *options, "-o", scratch)
            self.bmcc_seconds = children_seconds() - start
            make = partial(build, source, "net_run", len(model.inputs) + len(model.expected) + 1)
            # Exports of one network often differ only in their layers' names.
            folder = cached(make, compiler(), re.sub(rb"/\* '.*", b"", source.read_bytes()))
            workspace = re.findall(r"WORKSPACE_BYTES (\d+)", header.read_text())[0]
        super().__init__(model, folder, int(workspace))


def emx_version() -> str:
    return importlib.metadata.version("emx-onnx-cgen")


@cache
def emx_command() -> Callable[[list[str]], int]:
    """Its `main`. It would take a second over the same templates for each model."""
    import jinja2
    from emx_onnx_cgen import cli

    translate = jinja2.Environment.compile
    known: dict[tuple[object, ...], object] = {}

    def remembered(environment: jinja2.Environment, *template: Any) -> object:
        if template not in known:
            known[template] = translate(environment, *template)
        return known[template]

    jinja2.Environment.compile = remembered  # type: ignore[assignment, method-assign]
    return cli.main


def build_emx(model: Model, folder: Path) -> None:
    """It gets the model simplified, without which it refuses many and is slower on others."""
    with tempfile.TemporaryDirectory() as scratch:
        simple, source = Path(scratch, "model.onnx"), Path(scratch, "net.c")
        options = ["--model-name", "net", "--large-temp-threshold", "0"]
        said = io.StringIO()
        try:
            simplify(model, simple)
        except (Fail, InvalidGraph):  # operators that onnxruntime does not know
            simple = model.path
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            if emx_command()(["compile", str(simple), str(source), *options]):
                raise Refused(said.getvalue().strip().splitlines()[-1])
        build(source, "net", len(model.inputs) + len(model.expected), folder)
        for weights in Path(scratch).glob("*.bin"):
            shutil.copy(weights, folder / "weights")


def emx(model: Model) -> Compiled:
    folder = cached(partial(build_emx, model), emx_version(), compiler(), model.path)
    compiled = Compiled(model, folder)
    if (folder / "weights").exists():
        compiled.library.net_load(bytes(folder / "weights"))
    return compiled


@cache
def helpers() -> ctypes.CDLL:
    """peer.c and hold.c."""
    library = ctypes.CDLL("tests/bench/peer.so")
    library.peer_new.restype = c_void_p
    library.peer_open.restype = library.peer_bind.restype = library.peer_repeat.restype = c_char_p
    library.hold_to_avx2.restype = c_bool
    return library


def can_hold() -> bool:
    return helpers().hold_to_avx2(True) and helpers().hold_to_avx2(False)


@contextlib.contextmanager
def holding(held: bool) -> Iterator[None]:
    helpers().hold_to_avx2(held)
    try:
        yield
    finally:
        helpers().hold_to_avx2(False)


@cache
def onnxruntime_api(held: bool) -> c_void_p:
    """The C library in the Python package. A copy of the file chooses its kernels for itself."""
    path = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
    if held:
        path = cached(partial(shutil.copy, path), path.name) / path.name
    library = ctypes.CDLL(str(path))
    library.OrtGetApiBase.restype = c_void_p
    return c_void_p(library.OrtGetApiBase())


class Onnxruntime(Contender):
    def __init__(self, model: Model, held: bool):
        super().__init__(model)
        self.library = helpers()
        with holding(held):
            self.peer = c_void_p(self.library.peer_new(onnxruntime_api(held)))
            self.check(self.library.peer_open(self.peer, bytes(model.path)))
            for name, array in (self.inputs | self.outputs).items():
                self.bind(name, array)
            self.repeat(1)

    def __del__(self) -> None:
        self.library.peer_free(self.peer)

    @staticmethod
    def check(message: bytes | None) -> None:
        if message:
            raise Refused(message.decode())

    def bind(self, name: str, array: np.ndarray) -> None:
        port = (c_int(name in self.inputs), name.encode())
        dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        shape = (c_size_t(array.ndim), (c_int64 * array.ndim)(*array.shape))
        data = (c_size_t(array.nbytes), c_void_p(array.ctypes.data))
        self.check(self.library.peer_bind(self.peer, *port, dtype, *shape, *data))

    def repeat(self, count: int) -> None:
        self.check(self.library.peer_repeat(self.peer, count))
