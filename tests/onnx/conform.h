/* The runner for folders in ONNX's test layout: model.onnx, and test_data_set_0 with its inputs
 * and expected outputs. */
#ifndef BM_TESTS_ONNX_CONFORM_H
#define BM_TESTS_ONNX_CONFORM_H

#include "ops/lower.h"

struct settings {
    const struct bm_isa *isa; /* of the generated C; NULL to use only the interpreter */
    const char *command;      /* a bmcc whose `run` stands in for the interpreter, or NULL */
    gboolean round_trip;      /* test what comes back from an export */
    gboolean tidy_only;       /* export as training does, without simplifying */
    const char *save;         /* a folder for the exported models and their data, or NULL */
    gboolean integer;         /* test the integer model, which every engine must compute alike */
    double reach;             /* its inputs are within this of 0; or 0 to say nothing of them */
    int bits;                 /* of its words, which are then too few to judge it by; or 0 */
    const char *verilog;    /* a folder for its designs, whose benches check themselves, or NULL */
    double slack;           /* absolute tolerance, as a share of an output's largest magnitude */
    double least_magnitude; /* that an output is taken to have */
    char **steps;           /* NAME=STEP: a quantised model, which may be three steps off */
};

struct test_case {
    struct bm_ctx *ctx;
    const struct settings *settings;
    const char *folder, *name;
    const char *model; /* the file that `g` was read from */
    struct bm_graph *g;
    GPtrArray *inputs;   /* struct bm_tensor, for each of g's */
    GPtrArray *files;    /* that they came from */
    GPtrArray *expected; /* struct bm_tensor */
    bool has_bound_inputs;
    bool is_exact; /* what is expected is the integer model's own result */
};

/* cases.c. Each is false after an error; only the first one's are refusals. */
bool import_case(struct test_case *c);
bool prepare_case(struct test_case *c);
bool interpret_case(const struct test_case *c);

/* round_trip.c: replaces c->g with what its export reads back as. */
bool go_round(struct test_case *c);

/* integer_cases.c. The first replaces c->g with its integer model, and is false after a refusal.
 * The second checks that against the expected outputs, and replaces those with its own. */
bool quantise_case(struct test_case *c);
bool adopt_integer_results(struct test_case *c);
bool write_design(const struct test_case *c);

/* programs.c. Examples get the paths of imaginary files. False if a primitive has no export. */
bool list_examples(GPtrArray *paths);
bool import_program(struct test_case *c);

/* For running c->g in some other way. */
const void **input_pointers(const struct test_case *c);
void **fresh_outputs(const struct test_case *c);
bool check_outputs(const struct test_case *c, const char *engine, void *const *outputs);

/* batch.c: the generated C of many cases, built as one shared object. */
struct batch;
struct batch *batch_new(struct bm_ctx *ctx);
bool batch_add(struct batch *batch, const struct test_case *c, int number);
bool batch_build(struct batch *batch);
bool batch_run(const struct batch *batch, const struct test_case *c, int number);

#endif
