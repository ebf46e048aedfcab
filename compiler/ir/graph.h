/* The IR: a list of primitives in dependency order, each of which is also the tensor it computes.
 *
 * Shapes are static. Nodes are checked, and constants folded, as they are added. A builder that is
 * given a NULL node returns NULL without a further error, so an expression needs one check, at its
 * end. */
#ifndef BM_IR_GRAPH_H
#define BM_IR_GRAPH_H

#include "ir/op.h"

struct bm_isa;

struct bm_node {
    const struct bm_op *op;
    struct bm_node **in; /* never NULL entries */
    int n_in;
    const void *attrs;
    struct bm_type type;
    const void *data;  /* a constant's elements, never written to; NULL in other nodes */
    struct bm_loc loc; /* loc.node is the name that users know it by; an input's port name */

    int id;   /* below the graph's n_ids, for side tables */
    int uses; /* by nodes and outputs; may be too high, never too low, until the next sweep */
    struct bm_node *prev, *next;
    struct bm_node *replacement; /* see bm_replace() */
    bool released;               /* a replacement left it unused: build nothing more on it */
};

struct bm_output {
    const char *name;
    struct bm_node *node;
};

/* Computes a node whose inputs are constants, into `result`. */
typedef void bm_evaluator(const struct bm_node *n, void *result);

struct bm_graph {
    struct bm_ctx *ctx;
    const char *file;
    struct bm_node *first, *last;
    struct bm_node **inputs;
    struct bm_output *outputs;
    int n_inputs, n_outputs, n_ids;
    GTree *metadata;          /* strings by name: saved with the model */
    const struct bm_isa *isa; /* set once passes have fitted the graph to a CPU */
    bm_evaluator *evaluate;

    struct bm_node *cursor; /* new nodes go before this one; at the end if NULL */
    struct bm_loc loc;      /* given to new nodes and to errors */
};

#define BM_FOR_NODES(n, g) for (struct bm_node *n = (g)->first; n; n = n->next)

extern const struct bm_op bm_op_input, bm_op_const;

/* Pass bm_evaluate, from exec/program.h. */
struct bm_graph *bm_graph_new(struct bm_ctx *ctx, const char *file, bm_evaluator *evaluate);

/* A graph with g's file and metadata and no nodes, and a whole copy. Both share g's constants, so
 * `ctx` must not outlive g's context. */
struct bm_graph *bm_graph_like(struct bm_ctx *ctx, const struct bm_graph *g);
struct bm_graph *bm_graph_clone(struct bm_ctx *ctx, const struct bm_graph *g);

struct bm_node *bm_add_input(struct bm_graph *g, const char *name, struct bm_type type);
void bm_add_output(struct bm_graph *g, const char *name, struct bm_node *node);

/* Adds a primitive, copying `attrs` (NULL for the defaults). NULL after an error. */
struct bm_node *bm_add(struct bm_graph *g, const struct bm_op *op, const void *attrs, int n_in,
                       struct bm_node *const *in);
#define BM_ADD(g, op, attrs, ...)                                                       \
    bm_add(g, op, attrs,                                                                \
           (int)(sizeof((struct bm_node *[]){__VA_ARGS__}) / sizeof(struct bm_node *)), \
           (struct bm_node *[]){__VA_ARGS__})

/* Adds to g a node like `n`, which may be of another graph, on other inputs. It keeps n's
 * location. */
struct bm_node *bm_add_like(struct bm_graph *g, const struct bm_node *n, struct bm_node *const *in);

/* Constants. bm_const() borrows `data`, which must last as long as the graph; the others copy. */
struct bm_node *bm_const(struct bm_graph *g, struct bm_type type, const void *data);
struct bm_node *bm_const_fill(struct bm_graph *g, struct bm_type type, double value);
struct bm_node *bm_scalar(struct bm_graph *g, enum bm_dtype dtype, double value);
struct bm_node *bm_const_ints(struct bm_graph *g, struct bm_ints values); /* i64[n] */

/* Checks that `n` is constant, or reads it as integers or floats. If it is computed at run time,
 * each returns false after an error that calls it `what` ("the shape"). */
bool bm_need_const(struct bm_graph *g, const struct bm_node *n, const char *what);
bool bm_read_ints(struct bm_graph *g, const struct bm_node *n, const char *what,
                  struct bm_ints *values);
bool bm_read_floats(struct bm_graph *g, const struct bm_node *n, const char *what,
                    struct bm_floats *values);

/* Makes an axis that may count from the end one that does not. False after an error. */
bool bm_check_axis(struct bm_graph *g, int64_t *axis, int rank);

static inline struct bm_ints bm_shape(const struct bm_node *n)
{
    return (struct bm_ints){n->type.rank, n->type.dim};
}

/* Records an error at g->loc, and returns false. */
#define BM_FAIL(g, ...) bm_error((g)->ctx, &(g)->loc, __VA_ARGS__)

/* Gives all uses of `old` to `new`, which has the same type, does not depend on `old`, and stands
 * before its users. A user's `in` is brought up to date by bm_refresh() or bm_sweep(). */
void bm_replace(struct bm_graph *g, struct bm_node *old, struct bm_node *new);
void bm_refresh(struct bm_node *n);

/* Completes replacements, drops the nodes that no output needs (but no input), counts uses and
 * numbers the nodes in order. */
void bm_sweep(struct bm_graph *g);

/* For `infer` hooks: the type of the first input. */
bool bm_infer_same(struct bm_graph *g, struct bm_node *n);

#endif
