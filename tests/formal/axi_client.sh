# shellcheck shell=bash
# A design, driven by an AXI4-Stream source and sink that other people wrote.
# shellcheck source=tests/lib.sh
source "$SRCDIR/tests/lib.sh"
need_program iverilog

need_modules cocotbext.axi numpy
export PYTHONDONTWRITEBYTECODE=1 COCOTB_REWRITE_ASSERTION_FILES=axi_client.py
"$python" "$SRCDIR/tests/formal/axi_client.py"
