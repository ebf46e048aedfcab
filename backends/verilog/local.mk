# The quantiser and the Verilog back end.

sources += \
	compiler/rewrite/calibrate.c compiler/rewrite/calibrate.h \
	compiler/rewrite/quantise.c compiler/rewrite/quantise.h \
	compiler/rewrite/quantise_graph.c compiler/rewrite/quantise_graph.h \
	compiler/rewrite/quantise_layer.c compiler/rewrite/quantise_layer.h
