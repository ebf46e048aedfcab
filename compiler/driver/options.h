/* The command line. */
#ifndef BM_DRIVER_OPTIONS_H
#define BM_DRIVER_OPTIONS_H

#include "backends/mlut/mlut.h"
#include "backends/resources/family.h"
#include "frontend/frontend.h"
#include "ops/lower.h"
#include "rewrite/bm.h"
#include "train/train.h"

enum bm_command { BM_COMPILE, BM_TRAIN, BM_EVAL, BM_RUN, BM_VERIFY, BM_REPORT, BM_COMMANDS };

enum bm_target {
    BM_TARGET_C,
    BM_TARGET_SIMD,
    BM_TARGET_VERILOG,
    BM_TARGET_ONNX,
    BM_TARGET_IR,
    BM_TARGET_DOT
};
extern const char *const bm_target_names[];

struct bm_options {
    struct bm_ctx *ctx;
    enum bm_command command;
    bool help, version;
    const char *model;
    char *const *files; /* the inputs of `run` */
    int n_files;

    enum bm_target target;
    const struct bm_isa *isa; /* portable unless the target is simd */
    const char *output, *html, *name, *print_after;
    bool integer, json, has_max_drop;
    int threads, cycles, samples;
    uint64_t seed;
    bool has_fabric, has_simulator;
    struct bm_mlut_options mlut;
    enum bm_family synth;

    const char *data, *val;
    const char *scale, *mean, *std; /* as typed, or NULL */
    GHashTable *bindings;           /* input name to text, as typed */

    /* The parts that stages take as they are, once their data is filled in. */
    struct bm_import_options import;
    struct bm_calibration calibration;
    struct bm_rewrite_options rewrite;
    struct bm_train_options train;
    const char *training_option; /* the name of one that was given, or NULL */
    bool *has_trained;           /* a command sets it if the checkpoints are its own */
};

/* False, after an error, for bad usage. */
bool bm_parse_options(struct bm_ctx *ctx, int argc, char **argv, struct bm_options *options);

/* Applies --scale, --mean and --std, where given. False after an error. */
bool bm_override_preprocess(const struct bm_options *o, struct bm_preprocess *p);

void bm_print_help(enum bm_command command);

#endif
