# Samples, and their tests.

sources += \
	compiler/data/cifar.c \
	compiler/data/dataset.c compiler/data/dataset.h \
	compiler/data/fit.c \
	compiler/data/folder.c \
	compiler/data/idx.c \
	compiler/data/image.c compiler/data/image.h \
	compiler/data/image_folders.c \
	compiler/data/image_stack.c compiler/data/image_stack.h \
	compiler/data/npy.c compiler/data/npy.h \
	compiler/data/numpy_arrays.c \
	compiler/data/pages.c compiler/data/pages.h \
	compiler/data/preprocess.c compiler/data/preprocess.h \
	compiler/data/source.h

unit_tests += tests/unit/test_data.c
test_programs += tests/reproduce/otsu
scripts += tests/dibco_otsu.sh tests/pages.sh
EXTRA_DIST += tests/pages.py
