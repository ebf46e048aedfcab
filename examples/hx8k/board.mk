# From digits.onnx to a bitstream for an iCE40 HX8K: make -f examples/hx8k/board.mk [sim]
# It needs Yosys, nextpnr-ice40 and icepack; sim needs Yosys and Verilator 5.

HERE := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
BMCC ?= bmcc
OUT ?= hx8k_build
CYCLES = 6000
MHZ = 60
SOURCES = $(HERE)/board.v $(HERE)/uart_rx.v $(HERE)/uart_tx.v

.PHONY: all sim
.DELETE_ON_ERROR:

all: $(OUT)/board.bin

$(OUT)/digits.v: $(HERE)/digits.onnx
	$(BMCC) $< -t verilog --cycles $(CYCLES) -o $(OUT)

$(OUT)/board.json: $(OUT)/digits.v $(SOURCES)
	cd $(OUT) && yosys -q -l synth.log -p 'read_verilog -defer digits.v $(SOURCES)' \
		-p 'synth_ice40 -top board -json board.json' \
		-p 'chtype -map SB_PLL40_CORE pll_stand_in; write_verilog -noattr netlist.v' \
		-p 'write_file cells.v +/ice40/cells_sim.v'

# This fails if the clock is not met.
$(OUT)/board.asc: $(OUT)/board.json $(HERE)/board.pcf
	nextpnr-ice40 -q -l $(OUT)/route.log --hx8k --package ct256 --freq $(MHZ) --seed 1 \
		--pcf $(HERE)/board.pcf --json $< --asc $@
	@grep -E 'ICESTORM_(LC|RAM):' $(OUT)/route.log
	@grep 'Max frequency' $(OUT)/route.log | tail -n 1

$(OUT)/board.bin: $(OUT)/board.asc
	icepack $< $@

sim: $(OUT)/board.json
	cd $(OUT) && verilator --cc --exe --main --timing -Wno-fatal -Wno-lint -Wno-style \
		-Wno-UNOPTFLAT --no-decoration --timescale 1ps/1ps -DNO_ICE40_DEFAULT_ASSIGNMENTS \
		--top-module bench --Mdir sim -o run $(HERE)/bench.v netlist.v cells.v
	$(MAKE) -s -C $(OUT)/sim -f Vbench.mk OPT_FAST=-O0 OPT_GLOBAL=-O0 >$(OUT)/sim/build.log
	cd $(OUT) && sim/run >sim.log
	@grep -v 'Verilog .finish\|readmem' $(OUT)/sim.log
	@grep -qx PASS $(OUT)/sim.log
