"""For tests/names.sh: writes a model with hostile names, and finds them again in JSON."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

HOSTILE = (
    '*/ #error x /* "]; injected [label="\\ ??/\n#error y\n`include "x" $finish; endmodule '
    "$(shell touch run) '; ! touch run\r\t\x1b[31m %s%n <script> é \u202e \\"
)
x, y, layer = (prefix + HOSTILE for prefix in "xyl")
job, path = sys.argv[1:]

if job == "write":
    ports = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3]) for name in (x, y)]
    weight = numpy_helper.from_array(np.arange(9, dtype="f").reshape(3, 3), HOSTILE)
    node = helper.make_node("MatMul", [x, HOSTILE], [y], layer)
    graph = helper.make_graph([node], HOSTILE, ports[:1], ports[1:], [weight])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, {HOSTILE: HOSTILE})
    onnx.save(model, path)
elif job == "manifest":
    manifest = json.loads(Path(path).read_text(encoding="utf-8"))
    assert (manifest["inputs"][0]["name"], manifest["outputs"][0]["name"]) == (x, y)
else:
    assert json.loads(Path(path).read_text(encoding="utf-8"))["layers"][0]["name"] == layer
