"""Checks the models that `conform -r --save FOLDER` exported, with onnx.checker and onnxruntime.

Outputs must be close to the saved ones. With --exact, they must be equal.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel


def check(folder: Path, exact: bool, step: float | None) -> None:
    path = folder / "model.onnx"
    onnx.checker.check_model(path, full_check=True)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = ort.InferenceSession(path, options)
    feed = {
        port.name: np.load(folder / f"input_{i}.npy")
        for i, port in enumerate(session.get_inputs())
    }
    for i, found in enumerate(session.run(None, feed)):
        wanted = np.load(folder / f"output_{i}.npy")
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        if step is not None:
            np.testing.assert_allclose(found.astype(float), wanted, 1e-3, 3 * step)
        elif exact or wanted.dtype.kind != "f":
            np.testing.assert_array_equal(found, wanted)
        else:
            largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            slack = 2e-3 if wanted.dtype == np.float16 else 1e-4
            np.testing.assert_allclose(found, wanted, 1e-3, slack * largest)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--exact", action="store_true")
    parser.add_argument("--step", action="append", default=[], metavar="NAME=STEP")
    args = parser.parse_args()
    steps = {name: float(step) for name, step in (s.split("=") for s in args.step)}

    folders = sorted(args.folder.iterdir())
    failures = 0
    for folder in folders:
        try:
            check(folder, args.exact, steps.get(folder.name))
        except Exception as error:  # noqa: BLE001 (onnxruntime's errors have no common base)
            failures += 1
            kind = "NO KERNEL" if isinstance(error, NoKernel) else "WRONG"
            print(kind, f"{folder.name}:", " ".join(str(error).split())[:300])
    print(f"{len(folders)} exports: {failures} failed in onnx.checker or onnxruntime")
    return 1 if failures or not folders else 0


if __name__ == "__main__":
    sys.exit(main())
