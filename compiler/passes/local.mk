sources += \
	compiler/passes/pass.c compiler/passes/pass.h \
	compiler/passes/passes.h \
	compiler/passes/pipeline.c compiler/passes/pipeline.h \
	compiler/passes/rebatch.h
