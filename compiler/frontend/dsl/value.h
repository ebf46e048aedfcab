/* What a DSL expression gives. Only tensors reach the graph; all else is settled while reading. */
#ifndef BM_FRONTEND_DSL_VALUE_H
#define BM_FRONTEND_DSL_VALUE_H

#include "ir/graph.h"

enum bm_val_kind {
    BM_VAL_FAILED, /* no value: an error has been recorded */
    BM_VAL_NONE,
    BM_VAL_INT, /* true and false are 1 and 0 */
    BM_VAL_REAL,
    BM_VAL_STRING,
    BM_VAL_LIST,
    BM_VAL_TYPE,
    BM_VAL_TENSOR,
    BM_VAL_CALLEE,
};

struct bm_val;
struct bm_callee;

struct bm_vals {
    int n;
    const struct bm_val *v;
};

/* Values never change, so they share what they point to. */
struct bm_val {
    enum bm_val_kind kind;
    union {
        int64_t integer;
        double real;
        const char *string;
        struct bm_vals list;
        const struct bm_type *type;
        struct bm_node *tensor;
        const struct bm_callee *callee;
    };
};

#define BM_FAILED ((struct bm_val){.kind = BM_VAL_FAILED})
#define BM_NONE ((struct bm_val){.kind = BM_VAL_NONE})

struct bm_val bm_val_int(int64_t integer);
struct bm_val bm_val_real(double real);
struct bm_val bm_val_string(const char *string);
struct bm_val bm_val_list(int count, const struct bm_val *items);
struct bm_val bm_val_tensor(struct bm_node *tensor); /* BM_FAILED for NULL */

bool bm_val_is_number(struct bm_val value);
double bm_val_number(struct bm_val value);

/* "integer", "list" and so on. */
const char *bm_val_kind_name(enum bm_val_kind kind);

/* The value as it stands within a message: a string without quotes, a tensor as its type. */
const char *bm_val_text(struct bm_ctx *ctx, struct bm_val value);

/* The same with its kind: "the number 2.5". */
const char *bm_val_describe(struct bm_ctx *ctx, struct bm_val value);

/* False, after an error that calls the value `what`, unless it is of that kind. An integer passes
 * for BM_VAL_REAL. A value that has failed gets no further error. */
bool bm_val_expect(struct bm_graph *g, struct bm_val value, enum bm_val_kind kind,
                   const char *what);

#endif
