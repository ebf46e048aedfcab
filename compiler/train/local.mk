sources += \
	compiler/ops/train/train_ops.h \
	compiler/train/augment.c compiler/train/augment.h \
	compiler/train/autodiff.c compiler/train/autodiff.h \
	compiler/train/checkpoint.c compiler/train/checkpoint.h \
	compiler/train/curve.c compiler/train/curve.h \
	compiler/train/denormals.h \
	compiler/train/head.c compiler/train/head.h \
	compiler/train/judge.c compiler/train/judge.h \
	compiler/train/lessons.c compiler/train/lessons.h \
	compiler/train/loss.c compiler/train/loss.h \
	compiler/train/masks.c compiler/train/masks.h \
	compiler/train/measures.c compiler/train/measures.h \
	compiler/train/network.c compiler/train/network.h \
	compiler/train/preprocess_check.c \
	compiler/train/progress.c compiler/train/progress.h \
	compiler/train/quick_conv.c compiler/train/quick_conv.h \
	compiler/train/recipe.c compiler/train/recipe.h \
	compiler/train/step.c compiler/train/step.h \
	compiler/train/train.c compiler/train/train.h \
	compiler/train/trainer.c compiler/train/trainer.h \
	compiler/train/update.c compiler/train/update.h \
	compiler/train/validation.c compiler/train/validation.h
ops += compiler/ops/train/branch_input.c compiler/ops/train/branch_sum.c compiler/ops/train/snap.c
kernels += runtime/kernels/branch_input.h runtime/kernels/branch_by_input.h runtime/kernels/pursuit.h
kernels += runtime/kernels/branch_sum.h runtime/kernels/optimise.h runtime/kernels/snap.h
unit_tests += tests/unit/test_bm_rewrite.c tests/unit/test_branch_sum.c
unit_tests += tests/unit/test_measures.c tests/unit/test_train.c
scripts += tests/train_bm.sh
sources += compiler/ops/train/channel.h
ops += compiler/ops/train/channel.c
kernels += runtime/kernels/channel.h
EXTRA_DIST += tests/bench/training.py tests/reproduce/reproduce.sh tests/training_data.py
scripts += tests/training.sh tests/splits.sh
EXTRA_DIST += tests/training_lib.sh

# `make reproduce`: the script lists its options.
.PHONY: reproduce
reproduce: bmcc$(EXEEXT)
	@SRCDIR='$(abs_srcdir)' bash $(srcdir)/tests/reproduce/reproduce.sh

# The rows train_* of `make bench`. PYTORCH is a Python that has PyTorch; without one,
# micromamba fetches conda-forge's CPU build into the build folder.
PYTORCH = $(abs_builddir)/pytorch/bin/python
$(abs_builddir)/pytorch/bin/python:
	@command -v micromamba >/dev/null || { \
		echo "install micromamba, or run: make bench PYTORCH=PATH" >&2; exit 1; }
	micromamba create -y -q -p $(abs_builddir)/pytorch -c conda-forge pytorch-cpu numpy

.PHONY: bench-training
bench-training: bmcc$(EXEEXT) $(PYTORCH)
	@$(PYTORCH) $(srcdir)/tests/bench/training.py bmcc$(EXEEXT) $(srcdir)/examples \
		/usr/share/datasets/fashion-mnist "$$MODELS"
