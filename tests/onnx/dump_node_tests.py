"""Writes the installed onnx package's node tests into a folder, in ONNX's test layout."""

import sys
import warnings
from pathlib import Path

from case_files import save_case
from onnx.backend.test.case import node


def main() -> None:
    warnings.simplefilter("ignore")  # the cases overflow on purpose
    for case in node.collect_testcases():
        if case.model is None or not case.data_sets:
            continue
        save_case(Path(sys.argv[1], case.name), case.model, *case.data_sets[0])


if __name__ == "__main__":
    main()
