# Generated C on other processors.

scripts += tests/ports/neon.sh tests/ports/vector_layers.sh
EXTRA_DIST += tests/ports/vector_layer.c
