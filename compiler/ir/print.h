/* The IR as text: a DSL program that reads back as the same graph. */
#ifndef BM_IR_PRINT_H
#define BM_IR_PRINT_H

#include "ir/graph.h"

/* Of the language. It rises when a file could mean something that older releases do not know. */
enum { BM_DSL_VERSION = 1 };

/* Takes a swept graph. */
void bm_print_ir(GString *out, const struct bm_graph *g);

/* The type with its number format, if it has one: "u8[1,3] word(bits=8, scale=0.5, zero=0)". */
const char *bm_full_type_text(struct bm_ctx *ctx, const struct bm_type *type);

/* An attribute's value as the DSL spells it, but a tensor as its type. NULL if it is not given. */
const char *bm_attr_text(struct bm_ctx *ctx, const struct bm_op *op, const struct bm_attr *attr,
                         const void *attrs);

#endif
