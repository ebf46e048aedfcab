/* What users ask of the MLUTNet rewrite. docs/mlutnet.md describes each choice. */
#ifndef BM_REWRITE_MLUTNET_OPTIONS_H
#define BM_REWRITE_MLUTNET_OPTIONS_H

#include <stdbool.h>

enum bm_connection { BM_CONNECT_NEIGHBOUR, BM_CONNECT_FULL };
enum bm_activation {
    BM_ACTIVATION_OWN,
    BM_ACTIVATION_RELU,
    BM_ACTIVATION_HTANH,
    BM_ACTIVATION_SIGN
};

/* Layers are given as bm_find_layers() takes them; NULL lets bmcc choose. */
struct bm_mlutnet_options {
    int parts; /* S; 0 splits only the layers that the network declares split */
    const char *split_layers;
    bool binary;
    const char *binary_layers;
    enum bm_connection connection;
    enum bm_activation activation;
    int input_bits; /* of a binary first layer: 1, 8, or 0 to let bmcc choose */
};

#endif
