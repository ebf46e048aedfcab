/* The descriptor that holds all the compiler knows about an operator.
 *
 * A primitive has `infer` and `lower`, and is what graphs are made of. Any other operator has
 * `expand`, which builds primitives the moment it is applied, so it never appears in a graph. */
#ifndef BM_IR_OP_H
#define BM_IR_OP_H

#include "ir/attr.h"

struct bm_graph;
struct bm_node;
struct bm_plan;

enum { BM_OLDEST_OPSET = 6, BM_NEWEST_OPSET = 26, BM_VARIADIC = 1 << 16 };

enum bm_trait {
    /* Each output element depends on the inputs' elements at its own position, and nothing else.
     * Inputs have the output's rank, and broadcast where a dimension is 1. */
    BM_ELEMENTWISE = 1 << 0,
    /* Output elements are copies of input elements, of any type, so number formats pass through. */
    BM_MOVES_DATA = 1 << 1,
    /* A conv or fc layer, in any arithmetic. Its attributes start with a struct bm_conv. */
    BM_LAYER = 1 << 2,
    /* Slides a window over [N, spatial..., C]. Its attributes start with a struct bm_window. */
    BM_WINDOWED = 1 << 3,
    /* Works along one axis, and treats the others alike. Its attributes start with int64_t axis. */
    BM_ALONG_AXIS = 1 << 4,
    /* Stays in the graph even when its inputs are constant. */
    BM_NO_FOLD = 1 << 5,
    /* Its gradient passes over its own rounding, so it is an estimate and no derivative. */
    BM_STRAIGHT_THROUGH = 1 << 6,
};

/* One use of an operator, as a front end found it. */
struct bm_use {
    const struct bm_op *op;
    int opset;            /* of the operator's domain */
    const void *attrs;    /* NULL for the defaults */
    int n_in, n_out;      /* as the source has them, omitted ones included */
    struct bm_node **in;  /* NULL where omitted; readable up to max_inputs unless variadic */
    struct bm_node **out; /* to fill; writable up to max_outputs unless variadic */
};

struct bm_op {
    const char *name;   /* of a primitive, in the IR and the DSL */
    const char *onnx;   /* the ONNX operator that means just this, if there is one */
    const char *domain; /* of `onnx`; NULL for the standard one */
    const char *doc;    /* one sentence for the manual, and any limit */
    int inputs;         /* required */
    int max_inputs;     /* if more may follow */
    int max_outputs;    /* if more than one */
    unsigned traits;

    const struct bm_attr *attrs;
    size_t attrs_size;
    const void *defaults; /* NULL for all zero */
    const void *detail;   /* for hooks that a family of operators shares */

    /* Checks the use, builds primitives and fills use->out. False after an error. */
    bool (*expand)(struct bm_graph *g, const struct bm_use *use);

    /* Checks inputs and attributes, which may come from any file, and sets n->type. */
    bool (*infer)(struct bm_graph *g, struct bm_node *n);
    /* Records the kernel calls that compute n: see ops/lower.h. Not called for an empty result. */
    void (*lower)(struct bm_plan *plan, const struct bm_node *n);
    /* Builds the gradient at n->in[input], given `dy`, the gradient at n. */
    struct bm_node *(*grad)(struct bm_graph *g, struct bm_node *n, struct bm_node *dy, int input);

    /* NULL-terminated DSL programs, which the tests run on every target and differentiate. */
    const char *const *examples;
};

/* In a descriptor: BM_ATTRS(struct pool, pool_attrs). */
#define BM_ATTRS(owner, table) .attrs = (table), .attrs_size = sizeof(owner)

/* A new attribute struct that holds the defaults. */
void *bm_op_default_attrs(struct bm_ctx *ctx, const struct bm_op *op);

/* False after an error. */
bool bm_check_input_count(struct bm_graph *g, const struct bm_op *op, int count);

/* Applies any operator: checks the number of inputs and outputs, then expands it or adds it. On
 * success the first n_out of use->out are set, but for optional ones that bmcc does not compute.
 * The caller's arrays need only n_in and n_out entries. */
bool bm_apply(struct bm_graph *g, const struct bm_use *use);

#endif
