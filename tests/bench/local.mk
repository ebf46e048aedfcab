# `make bench`; docs/results.md lists its variables. What is not given is fetched into the build
# folder: PEERS is a Python with the peers, and ONNXRUNTIME is a prefix with the header of
# onnxruntime's C API, which only conda-forge's package has.
PEERS = $(abs_builddir)/bench-venv/bin/python
ONNXRUNTIME = $(abs_builddir)/onnxruntime
EXTRA_DIST += $(addprefix tests/bench/,bench.py commands.py contenders.py hold.c models.py peer.c \
	settings.py sweep.py workspace.py area.py area_alkaid.py area_layer.py area_models.py \
	area_nngen.py area_peers.py area_pruning.py area_reference.py area_small.bmn area_synthesis.py)
CLEANFILES += tests/bench/peer.so bench.md

$(abs_builddir)/bench-venv/bin/python:
	python3 -m venv $(abs_builddir)/bench-venv
	$@ -m pip install -q onnxruntime emx-onnx-cgen || { rm $@; exit 1; }

$(abs_builddir)/onnxruntime/include:
	@command -v micromamba >/dev/null || { \
		echo "install micromamba, or run: make bench ONNXRUNTIME=PREFIX" >&2; exit 1; }
	micromamba create -y -q -p $(abs_builddir)/onnxruntime -c conda-forge onnxruntime-cpp

tests/bench/peer.so: tests/bench/peer.c tests/bench/hold.c | $(ONNXRUNTIME)/include
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -O2 -Wall -Wextra $(WERROR) -shared -fPIC -o $@ $^ \
		$(addprefix -isystem $(ONNXRUNTIME)/include/,. onnxruntime onnxruntime/core/session)

.PHONY: bench
bench: bmcc$(EXEEXT) tests/bench/peer.so | $(PEERS)
	@ORT_DISABLE_TELEMETRY=1 OPENBLAS_NUM_THREADS=1 $(PEERS) $(srcdir)/tests/bench/bench.py

# `make bench-area`; docs/area.md lists its variables. AREA_PEERS is a Python with its peers.
AREA_PEERS = $(abs_builddir)/area-venv/bin/python

$(abs_builddir)/area-venv/bin/python:
	python3 -m venv $(abs_builddir)/area-venv
	$@ -m pip install -q onnx alkaid==0.8.2 nngen==1.3.4 || { rm $@; exit 1; }

.PHONY: bench-area
bench-area: bmcc$(EXEEXT) | $(AREA_PEERS)
	@OPENBLAS_NUM_THREADS=1 $(AREA_PEERS) $(srcdir)/tests/bench/area.py
