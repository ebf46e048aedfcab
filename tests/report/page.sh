# shellcheck shell=bash
# bmcc report --html: what the page shows, and that users' names stay text in it.
# shellcheck source=tests/fashion_lib.sh
source "$SRCDIR/tests/fashion_lib.sh"
need_program "$python"
"$python" "$SRCDIR/tests/report/page.py"

expect_error 1 "never writes over" "$BMCC" report net.onnx --html net.onnx
expect_error 1 "cannot write" "$BMCC" report net.onnx --html absent/page.html
