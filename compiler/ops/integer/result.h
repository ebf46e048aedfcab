/* What the integer primitives share: attributes, checks and kernel parameters. */
#ifndef BM_OPS_INTEGER_RESULT_H
#define BM_OPS_INTEGER_RESULT_H

#include "ops/integer/integer.h"
#include "ops/lower.h"
#include "runtime/kernels/word_patch.h"
#include "runtime/kernels/word_result.h"

enum { BM_MAX_SHIFT = 62 };

/* Rows of an attribute table. `path` leads from `owner` to the struct, and ends with a dot. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define BM_WORD_ATTRS(owner, path)                                                      \
    {BM_ATTR_AS("bits", owner, path bits)}, {BM_ATTR_AS("signed", owner, path is_signed)}, \
    {BM_ATTR_AS("scale", owner, path scale)}, {BM_ATTR_AS("zero", owner, path zero)}
#define BM_RESULT_ATTRS(owner, path) \
    BM_WORD_ATTRS(owner, path word.), {BM_ATTR_AS("min", owner, path min)}, {BM_ATTR_AS("max", owner, path max)}
/* NOLINTEND(bugprone-macro-parentheses) */
#define BM_DEFAULT_RESULT {.word.scale = 1, .min = INT64_MIN, .max = INT64_MAX}
/* clang-format on */

/* Each returns false after an error, in which `what` names the thing checked. */
bool bm_check_between(struct bm_graph *g, const char *what, int64_t value, int64_t min,
                      int64_t max);
bool bm_check_word(struct bm_graph *g, const struct bm_word *word);
bool bm_need_words(struct bm_graph *g, const struct bm_node *x);
/* A constant of just this element type and shape, and one whose elements are in range. */
bool bm_need_table(struct bm_graph *g, const struct bm_node *n, const char *what,
                   struct bm_type type);
bool bm_need_values(struct bm_graph *g, const struct bm_node *n, const char *what, int64_t min,
                    int64_t max);
bool bm_need_rising(struct bm_graph *g, const struct bm_node *n, const char *what);

/* Checks a result stage, and gives its format to n's type. */
bool bm_infer_result(struct bm_graph *g, struct bm_node *n, const struct bm_result *result);

/* The range of x - x.zero. */
struct bm_interval bm_centred_range(const struct bm_word *word);

/* *sum += term * factor. False if that passes 64 bits. */
bool bm_accumulate(struct bm_interval *sum, struct bm_interval term, int64_t factor);

/* Whether rounding such a sum, and adding a zero point, stay in 64 bits. */
bool bm_has_headroom(struct bm_interval sum, int64_t shift);

struct bm_result_params bm_result_params(const struct bm_result *result);
struct bm_patch_params bm_patch_params(const struct bm_node *layer);

/* bm_layer_sums() for each kind of layer. The first returns false if they pass 64 bits. */
bool bm_qconv_sums(const struct bm_node *n, struct bm_interval *sums);
void bm_bmconv_sums(const struct bm_node *n, struct bm_interval *sums);

static inline bool bm_holds_words(const struct bm_node *n)
{
    return n->type.word.bits != 0;
}

#endif
