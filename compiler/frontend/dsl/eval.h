/* Running a DSL program, which builds a graph as it goes.
 *
 * g->loc always holds a place in the user's file: the prelude's own places are never shown, so an
 * error within a layer points at the line that uses it. Evaluation stops at the first error. */
#ifndef BM_FRONTEND_DSL_EVAL_H
#define BM_FRONTEND_DSL_EVAL_H

#include <jansson.h>

#include "base/random.h"
#include "frontend/dsl/syntax.h"
#include "frontend/frontend.h"

/* Variables and blocks by name. A call's scope leads to its file's, and that to the prelude's. */
struct bm_scope {
    GHashTable *variables; /* to struct bm_val */
    GHashTable *blocks;    /* to struct bm_stmt; NULL in a call's scope */
    const struct bm_scope *outer;
};

/* What a name in a call stands for: a definition, an operator, or one of each. */
struct bm_callee {
    const char *name;
    const struct bm_stmt *block;
    const struct bm_scope *home; /* of the block */
    const struct bm_op *op;
};

/* One use of a layer. */
struct bm_dsl_layer {
    const char *name;
    const char *read, *initialised; /* one of its parameters of each sort */
};

struct bm_dsl {
    struct bm_ctx *ctx;
    struct bm_graph *g;
    struct bm_import_options options;
    const struct bm_scope *scope;
    struct bm_dsl_layer *layer; /* the innermost that is being built, or NULL */
    int depth, calls;           /* how deeply expressions and blocks nest just now */
    int64_t steps_left;
    struct bm_random random;

    GHashTable *layer_names;   /* those taken */
    GHashTable *layer_counts;  /* the last number given to each kind of layer */
    GHashTable *inputs;        /* port names, bound ones too, to their nodes */
    GHashTable *dims;          /* the names that --dim can set */
    GHashTable *data;          /* a dump's base64 by name */
    const char *weights;       /* the folder that a `weights` statement names */
    struct bm_loc weights_loc; /* of that statement */
    GHashTable *weights_read;  /* the names of the files that layers have read */
    json_t *forms;
};

/* An argument that has been evaluated. */
struct bm_arg {
    const char *name; /* or NULL */
    struct bm_val value;
    const struct bm_loc *loc;
};

struct bm_call_site {
    const struct bm_callee *callee;
    const struct bm_loc *loc;
    struct bm_arg *args;
    int n_args;
    int results;       /* more than 1 asks an operator for a list of its outputs */
    bool needs_result; /* it stands in a chain */
};

/* Records an error at g->loc, and gives BM_FAILED. */
#define BM_REFUSE(dsl, ...) (BM_FAIL((dsl)->g, __VA_ARGS__), BM_FAILED)

/* import.c. False, after an error, once a program has worked too long. */
bool bm_dsl_spend(struct bm_dsl *dsl, int64_t steps);

/* expression.c */
void bm_dsl_at(struct bm_dsl *dsl,
               const struct bm_loc *loc); /* moves g->loc, if it is the user's */
bool bm_dsl_descend(struct bm_dsl *dsl);  /* if true, undo with dsl->depth-- */
struct bm_val bm_dsl_eval(struct bm_dsl *dsl, const struct bm_expr *e);
bool bm_dsl_eval_as(struct bm_dsl *dsl, const struct bm_expr *e, enum bm_val_kind kind,
                    const char *what, struct bm_val *value);

/* arithmetic.c */
struct bm_val bm_dsl_unary(struct bm_dsl *dsl, int op, struct bm_val a);
struct bm_val bm_dsl_binary(struct bm_dsl *dsl, int op, struct bm_val a, struct bm_val b);

/* names.c */
void bm_dsl_define(struct bm_dsl *dsl, const char *name, struct bm_val value);
const struct bm_val *bm_dsl_variable(const struct bm_dsl *dsl, const char *name);
const struct bm_callee *bm_dsl_callee(struct bm_dsl *dsl, const char *name);
void bm_dsl_unknown(struct bm_dsl *dsl, const char *name, bool called);
void bm_dsl_add_names(GPtrArray *names, GHashTable *table);
/* Notes the near name or else, after `heading` if there is one, all the names. */
void bm_dsl_suggest(struct bm_ctx *ctx, const char *word, GPtrArray *names, const char *heading);
const char *bm_dsl_next_layer_name(struct bm_dsl *dsl, const char *kind);

/* call.c. `e` is a call or a name; `piped`, if not NULL, goes before its arguments. */
struct bm_val bm_dsl_call(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_node *piped,
                          int results);
/* Appends to site->args, which has room. */
bool bm_dsl_eval_arguments(struct bm_dsl *dsl, const GPtrArray *items, struct bm_call_site *site);

/* operator.c. An attribute given as none keeps its default. */
bool bm_dsl_set_attributes(struct bm_dsl *dsl, const struct bm_call_site *site,
                           const struct bm_attr *table, void *attrs);
struct bm_val bm_dsl_apply_operator(struct bm_dsl *dsl, const struct bm_call_site *site);

/* builtin.c. A built-in block finds its arguments as variables. */
typedef struct bm_val bm_dsl_builtin(struct bm_dsl *dsl);
bm_dsl_builtin *bm_dsl_find_builtin(const char *name);
struct bm_val bm_dsl_argument(const struct bm_dsl *dsl, const char *name);

/* constant.c */
bool bm_dsl_type(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_type *type);
bool bm_dsl_count_bytes(struct bm_dsl *dsl, const struct bm_type *type); /* against the limit */
bool bm_dsl_check_elements(struct bm_dsl *dsl, const struct bm_type *type, const void *data);
struct bm_val bm_dsl_constant(struct bm_dsl *dsl, const struct bm_type *type,
                              struct bm_vals elements);
struct bm_val bm_dsl_uniform(struct bm_dsl *dsl, const struct bm_type *type, double low,
                             double high);
bm_dsl_builtin bm_dsl_random, bm_dsl_stored;

/* weights.c */
bool bm_dsl_use_weights(struct bm_dsl *dsl, const struct bm_stmt *s);
bool bm_dsl_check_weights_read(struct bm_dsl *dsl);
bm_dsl_builtin bm_dsl_load, bm_dsl_parameter, bm_dsl_declare;

/* ports.c */
bool bm_dsl_dim(struct bm_dsl *dsl, const struct bm_stmt *s);
bool bm_dsl_input(struct bm_dsl *dsl, const struct bm_stmt *s);
bool bm_dsl_output(struct bm_dsl *dsl, const struct bm_stmt *s);
bool bm_dsl_check_options_used(struct bm_dsl *dsl);

/* statement.c */
bool bm_dsl_run_file(struct bm_dsl *dsl, const GPtrArray *statements);
struct bm_val bm_dsl_run_block(struct bm_dsl *dsl, const GPtrArray *body);

#endif
