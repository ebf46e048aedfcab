sources += \
	compiler/train/autodiff.c compiler/train/autodiff.h
