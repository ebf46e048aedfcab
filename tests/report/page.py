"""Reads the report's page as XML, which also shows that it is well formed.

Its figures are compared with what train and eval print. It runs in a folder that holds data/.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

NAME = """</title><script>alert(1)</script> "q" & &amp; \\N ]]> --> @STYLE@ %s é"""[:60]
TAGS = re.compile(
    "html|head|meta|title|style|body|header|main|section|div|h[123]|p|b|i|small|span|pre|"
    "table|thead|tbody|tr|th|td|svg|g|path|circle|line|rect|text"
)


def bmcc(*arguments: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [os.environ["BMCC"], *arguments], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done


def report(*arguments: str) -> tuple[ElementTree.Element, dict]:
    facts = json.loads(bmcc("report", *arguments, "--json", "--html", "page.html").stdout)
    text = Path("page.html").read_text(encoding="utf-8")
    page = ElementTree.fromstring(text)
    for element in page.iter():
        assert TAGS.fullmatch(element.tag.split("}")[-1]), element.tag
        for key, value in element.attrib.items():
            assert key not in ("src", "href") and not key.startswith("on"), key
            assert key == "title" or not re.search(r"\b(nan|inf)\b", value), value
    assert "url(" not in text and "@import" not in text
    return page, facts


def texts(root: ElementTree.Element, path: str) -> list[str]:
    return [element.text or "" for element in root.findall(path)]


def check_trained_model() -> None:
    Path("net.bmn").write_text(
        "input x: f32[1, 1, 28, 28]\n"
        "a = x - conv(6, 4, 4, stride=4) - relu\n"
        "output (a + (a - conv(6, 3, 3, pad=1))) - relu - fc(10) - softmax\n"
    )
    progress = bmcc("train", "net.bmn", "--data", "data", "--epochs", "3", "-o", "net.onnx").stderr
    options = ["--data", "data", "--bm=conv", "--epochs", "1", "--max-drop", "100"]
    summary = bmcc("net.onnx", *options, "--branches", "2", "-t", "onnx", "-o", "bm.onnx").stdout
    page, facts = report("bm.onnx", "--data", "data")

    training, tuning = facts["curves"][:2]
    assert (training["task"], training["epochs"], tuning["task"]) == ("training", 3, "tuning")
    epochs = re.findall(r"loss ([\d.]+), validation accuracy: ([\d.]+)", progress)
    assert [value for _, value in training["validation"]] == [float(a) for _, a in epochs]
    assert abs(training["loss"][-1][1] / float(epochs[-1][0]) - 1) < 1e-3
    loss, validation = page.findall(".//svg[@class='plot']")
    assert loss.findall("path")[0].attrib["d"].count("L") == len(training["loss"]) - 1
    assert validation.findall("path")[0].attrib["d"].count("L") == 2

    before, after = re.findall(r"accuracy (?:before|after): ([\d.]+%)", summary)
    headline = page.findall(".//div[@class='headlines']/div")[0]
    assert texts(headline, "b") == [after] and texts(headline, "small")[0].startswith(before)

    scored = bmcc("eval", "bm.onnx", "--data", "data").stdout.splitlines()
    rows = page.findall(".//table[@class='matrix']/tr")[1:]
    shown = [[cell or "0" for cell in texts(row, "td")[:-1]] for row in rows]
    assert shown == [line.split()[3:] for line in scored[1:11]]

    # conv2 has 7 x 7 x 6 results of 3 x 3 x 6 products each.
    bars = page.findall(".//section[@class='costs']/table/tr")[1].findall("td/div")
    assert bars[0].findall("i")[0].attrib["title"] == f"{7 * 7 * 6 * 54:,} multiplies"
    assert "multiplies" not in [part.attrib["class"] for part in bars[1].findall("i")]

    # The residual add makes one more line than a chain would have.
    graph = page.findall(".//section[@class='graph']/div/svg")[0]
    assert len(graph.findall("path")) == len(graph.findall("g"))


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def check_names() -> None:
    path = "<b>&'é .bmn"
    Path("plain.bmn").write_text("input x: f32[1, 3]; output y = x - fc(2)")
    text = bmcc("plain.bmn", "-t", "ir").stdout
    for old in ('"fc1"', '"y"'):
        assert old in text
        text = text.replace(old, quoted(NAME))
    run = {"task": NAME, "steps": 2, "epochs": 1, "loss": [[1, 2], [2, 1]], "measure": NAME}
    score = {"measure": NAME, "after": NAME}
    text += f'meta "bmcc.curves" = {quoted(json.dumps([run | {"validation": [[2, 5]]}]))}\n'
    text += f'meta "bmcc.rewrite" = {quoted(json.dumps(score))}\n'
    Path(path).write_text(text, encoding="utf-8")

    page, facts = report(path, "-t", "verilog", "--input-range", "0:1")
    assert facts["layers"][0]["name"] == NAME
    assert texts(page, ".//h1") == [path]
    assert texts(page, ".//td").count(NAME) == 3
    assert texts(page, ".//g/title").count(NAME) >= 2
    assert NAME in texts(page, ".//path/title") and f"Validation {NAME}" in texts(page, ".//h2")
    if shutil.which("dot"):
        source = bmcc(path, "-t", "dot").stdout.encode()
        svg = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
        assert NAME in texts(ElementTree.fromstring(svg), ".//{*}text")


def check_damaged_curves() -> None:
    points = [[1, 1e308], [1, -1], [2, 0], [1e300, 1], "x", [], [3, 1e11]]
    runs = [
        3,
        {"epochs": 1e308, "steps": 3, "loss": points, "validation": points},
        {"epochs": -1, "steps": 0, "loss": points, "task": 7},
        {"epochs": 1e-300, "steps": 1, "loss": [[1, 1]]},
    ]
    for curves in ("[[", "{}", json.dumps(runs), json.dumps(runs[2:])):
        Path("odd.bmn").write_text(
            f'meta "bmcc.curves" = {quoted(curves)}\ninput x: f32[1]; output x'
        )
        report("odd.bmn")


def check_floorplan() -> None:
    if shutil.which("yosys"):
        Path("bits.bmn").write_text("input x: f32[1, 4]; output x - fc(2)")
        page, facts = report("bits.bmn", "--binary", "--fabric", "mlut")
        paths = page.findall(".//div[@class='floorplan']/{*}svg/{*}path")
        assert sum(path.attrib["d"].count("l") for path in paths) == 2 * facts["fabric"]["tiles"]


check_trained_model()
check_names()
check_damaged_curves()
check_floorplan()
