# The Verilog back end.

sources += \
	backends/verilog/bench.c backends/verilog/bench.h \
	backends/verilog/buffers.c backends/verilog/buffers.h \
	backends/verilog/deadlock.c backends/verilog/deadlock.h \
	backends/verilog/design.c backends/verilog/design.h \
	backends/verilog/folder.c backends/verilog/folder.h \
	backends/verilog/frame.c \
	backends/verilog/layer.c backends/verilog/layer.h \
	backends/verilog/levels.c backends/verilog/levels.h \
	backends/verilog/netlist.c backends/verilog/netlist.h \
	backends/verilog/port.c backends/verilog/port.h \
	backends/verilog/port_order.c backends/verilog/port_order.h \
	backends/verilog/print.c backends/verilog/print.h \
	backends/verilog/refuse.c backends/verilog/refuse.h \
	backends/verilog/rhythm.c backends/verilog/rhythm.h \
	backends/verilog/route.h \
	backends/verilog/separate.c backends/verilog/separate.h \
	backends/verilog/simulate.c backends/verilog/simulate.h \
	backends/verilog/stage.c backends/verilog/stage.h \
	backends/verilog/stage_binary.c \
	backends/verilog/stage_bmconv.c \
	backends/verilog/stage_dot.c \
	backends/verilog/stage_join.c \
	backends/verilog/stage_move.c \
	backends/verilog/stage_qconv.c \
	backends/verilog/stage_round.c \
	backends/verilog/stage_route.c \
	backends/verilog/stage_sparse.c \
	backends/verilog/stage_table.c \
	backends/verilog/stage_unrolled.c \
	backends/verilog/stage_window.c \
	backends/verilog/terms.c backends/verilog/terms.h \
	backends/verilog/timing.c backends/verilog/timing.h \
	backends/verilog/traffic.c backends/verilog/traffic.h \
	backends/verilog/verilog.h

embedded += \
	backends/verilog/rtl/bm_addend.v \
	backends/verilog/rtl/bm_banks.v \
	backends/verilog/rtl/bm_branch.v \
	backends/verilog/rtl/bm_delay.v \
	backends/verilog/rtl/bm_dot.v \
	backends/verilog/rtl/bm_fork.v \
	backends/verilog/rtl/bm_gather.v \
	backends/verilog/rtl/bm_halve.v \
	backends/verilog/rtl/bm_inlet.v \
	backends/verilog/rtl/bm_join.v \
	backends/verilog/rtl/bm_line.v \
	backends/verilog/rtl/bm_lookup.v \
	backends/verilog/rtl/bm_meet.v \
	backends/verilog/rtl/bm_merge.v \
	backends/verilog/rtl/bm_multiply.v \
	backends/verilog/rtl/bm_outlet.v \
	backends/verilog/rtl/bm_pack.v \
	backends/verilog/rtl/bm_pad.v \
	backends/verilog/rtl/bm_pool.v \
	backends/verilog/rtl/bm_product.v \
	backends/verilog/rtl/bm_queue.v \
	backends/verilog/rtl/bm_rank.v \
	backends/verilog/rtl/bm_recite.v \
	backends/verilog/rtl/bm_rom.v \
	backends/verilog/rtl/bm_round.v \
	backends/verilog/rtl/bm_scan.v \
	backends/verilog/rtl/bm_select.v \
	backends/verilog/rtl/bm_sequence.v \
	backends/verilog/rtl/bm_softmax.v \
	backends/verilog/rtl/bm_sparse.v \
	backends/verilog/rtl/bm_sums.v \
	backends/verilog/rtl/bm_taps.v \
	backends/verilog/rtl/bm_threshold.v \
	backends/verilog/rtl/bm_tree.v \
	backends/verilog/rtl/bm_turns.v \
	backends/verilog/rtl/bm_unpack.v \
	backends/verilog/rtl/bm_unrolled.v \
	backends/verilog/rtl/bm_walk.v \
	backends/verilog/rtl/bm_window.v \
	backends/verilog/templates/README.md.in \
	backends/verilog/templates/harness.cpp.in \
	backends/verilog/templates/keywords.txt \
	backends/verilog/templates/make.in \
	backends/verilog/templates/port.v.in \
	backends/verilog/templates/tb.v.in \
	backends/verilog/templates/top.v.in

test_programs += tests/rtl/chain
tests_rtl_chain_SOURCES = tests/rtl/chain.c tests/rtl/chain.h tests/rtl/chain_graph.c
scripts += tests/rtl/board.sh tests/rtl/chains.sh tests/rtl/folder.sh tests/rtl/folds.sh \
	tests/rtl/graphs.sh tests/rtl/mnist.sh tests/rtl/names.sh
EXTRA_DIST += tests/rtl/lib.sh tests/rtl/models.sh tests/rtl/stored.py tests/rtl/twin_check.c.in

# The hardware of every trained model, in Verilator. It takes some minutes.
check-hardware: bmcc
	$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/rtl/models.sh
.PHONY: check-hardware

# The board example to a bitstream, and its netlist simulated. It needs nextpnr-ice40 and icepack too.
check-board: bmcc
	$(MAKE) -f $(srcdir)/examples/hx8k/board.mk BMCC=$(abs_builddir)/bmcc all sim
.PHONY: check-board
