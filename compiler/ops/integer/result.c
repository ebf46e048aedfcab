/* The result stage, and the checks and ranges that every integer primitive needs. */
#include "ops/integer/result.h"

#include <inttypes.h>

#include "ops/integer/binary.h"
#include "ops/integer/elementwise.h"
#include "ops/integer/planes.h"
#include "ops/move/move.h"

enum { MAX_LOOK_BACK = 8 };

bool bm_check_between(struct bm_graph *g, const char *what, int64_t value, int64_t min, int64_t max)
{
    return (value >= min && value <= max) ||
           BM_FAIL(g, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, what, value,
                   min, max);
}

bool bm_check_word(struct bm_graph *g, const struct bm_word *word)
{
    if (!bm_check_between(g, "the number of bits", word->bits, 1, 32))
        return false;
    if (!(word->scale > 0) || !isfinite(word->scale))
        return BM_FAIL(g, "the scale is %g, but must be positive and finite", word->scale);
    return bm_check_between(g, "the zero point", word->zero, bm_word_min(word), bm_word_max(word));
}

bool bm_need_words(struct bm_graph *g, const struct bm_node *x)
{
    if (!x->type.word.bits || x->type.dtype != bm_word_dtype(&x->type.word))
        return BM_FAIL(g, "the input is %s, but must be words, such as quantize makes",
                       bm_type_text(g->ctx, &x->type));
    return bm_check_word(g, &x->type.word);
}

bool bm_need_table(struct bm_graph *g, const struct bm_node *n, const char *what,
                   struct bm_type type)
{
    if (!bm_need_const(g, n, what))
        return false;
    return (n->type.dtype == type.dtype && bm_same_shape(&n->type, &type)) ||
           BM_FAIL(g, "%s is %s, but must be %s", what, bm_type_text(g->ctx, &n->type),
                   bm_type_text(g->ctx, &type));
}

bool bm_need_values(struct bm_graph *g, const struct bm_node *n, const char *what, int64_t min,
                    int64_t max)
{
    for (int64_t i = 0, count = bm_type_count(&n->type); i < count; i++) {
        int64_t value = bm_load_int(n->data, n->type.dtype, i);
        if (value < min || value > max)
            return bm_check_between(g, bm_format(g->ctx, "entry %" PRId64 " of %s", i, what), value,
                                    min, max);
    }
    return true;
}

bool bm_need_rising(struct bm_graph *g, const struct bm_node *n, const char *what)
{
    for (int64_t i = 1, count = bm_type_count(&n->type); i < count; i++)
        if (bm_load_int(n->data, n->type.dtype, i) < bm_load_int(n->data, n->type.dtype, i - 1))
            return BM_FAIL(g, "%s must never fall, but does at entry %" PRId64, what, i);
    return true;
}

bool bm_infer_result(struct bm_graph *g, struct bm_node *n, const struct bm_result *result)
{
    if (!bm_check_word(g, &result->word) ||
        !bm_check_between(g, "min", result->min, INT64_MIN,
                          MIN(result->max, bm_word_max(&result->word))) ||
        !bm_check_between(g, "max", result->max, bm_word_min(&result->word), INT64_MAX))
        return false;
    n->type.dtype = bm_word_dtype(&result->word);
    n->type.word = result->word;
    return true;
}

const struct bm_result *bm_result_of(const struct bm_node *n)
{
    if (n->op == &bm_op_qconv || n->op == &bm_op_bmconv || n->op == &bm_op_bmconv_planes)
        return &((const struct bm_integer_conv *)n->attrs)->result;
    bool starts_with_one = n->op == &bm_op_quantize || n->op == &bm_op_rescale ||
                           n->op == &bm_op_qmul || n->op == &bm_op_qtable;
    return starts_with_one ? n->attrs : NULL;
}

bool bm_never_overflows(const struct bm_result *result)
{
    return result->min >= bm_word_min(&result->word) && result->max <= bm_word_max(&result->word);
}

struct bm_result_params bm_result_params(const struct bm_result *result)
{
    int64_t min = bm_word_min(&result->word);
    int64_t max = bm_word_max(&result->word);
    return (struct bm_result_params){
        .type = bm_word_dtype(&result->word),
        .zero = result->word.zero,
        .min = MAX(min, result->min),
        .max = MIN(max, result->max),
        .watch_min = result->min<min, .watch_max = result->max> max,
        .ties_to_even = result->ties_to_even,
    };
}

struct bm_byte_result_params bm_byte_result_params(const struct bm_result_params *result)
{
    int32_t min = (int32_t)(result->min - result->zero);
    int32_t max = (int32_t)(result->max - result->zero);
    return (struct bm_byte_result_params){(int32_t)result->zero, min, max,
                                          result->watch_min ? min : INT16_MIN,
                                          result->watch_max ? max : INT16_MAX};
}

int64_t bm_result_word(const struct bm_result *result, int64_t sum, int shift, bool *overflow)
{
    struct bm_result_params params = bm_result_params(result);
    int32_t flag = 0;
    int64_t word = bm_sum_to_word(&params, sum, shift, &flag);
    if (flag && overflow)
        *overflow = true;
    return word;
}

bool bm_is_padded(const struct bm_node *n)
{
    const struct bm_window *window = n->attrs;
    return n->op->traits & BM_WINDOWED &&
           (bm_any_nonzero(window->pad_before) || bm_any_nonzero(window->pad_after));
}

bool bm_passes_values(const struct bm_node *n)
{
    if (n->op == &bm_op_pool_max)
        return !bm_is_padded(n);
    return n->n_in == 1 && (n->op->traits & BM_MOVES_DATA || n->op == &bm_op_words);
}

struct bm_interval bm_word_interval(const struct bm_node *n)
{
    int64_t terms = 1;
    if (n->op == &bm_op_connect) {
        terms = bm_connect_terms(n);
        n = n->in[0];
    }
    int64_t zero = n->type.word.zero;
    for (int i = 0; i < MAX_LOOK_BACK && bm_passes_values(n) && n->in[0]->type.word.bits; i++)
        n = n->in[0];
    const struct bm_result *result = bm_result_of(n);
    struct bm_interval range = {bm_word_min(&n->type.word), bm_word_max(&n->type.word)};
    if (result)
        range = (struct bm_interval){MAX(range.min, result->min), MIN(range.max, result->max)};
    if (terms > 1)
        range = (struct bm_interval){terms * MIN(range.min, zero), terms * MAX(range.max, zero)};
    return range;
}

struct bm_interval bm_centred_range(const struct bm_word *word)
{
    return (struct bm_interval){bm_word_min(word) - word->zero, bm_word_max(word) - word->zero};
}

bool bm_accumulate(struct bm_interval *sum, struct bm_interval term, int64_t factor)
{
    int64_t a = 0;
    int64_t b = 0;
    return !__builtin_mul_overflow(term.min, factor, &a) &&
           !__builtin_mul_overflow(term.max, factor, &b) &&
           !__builtin_add_overflow(sum->min, MIN(a, b), &sum->min) &&
           !__builtin_add_overflow(sum->max, MAX(a, b), &sum->max);
}

bool bm_has_headroom(struct bm_interval sum, int64_t shift)
{
    int64_t room = (INT64_C(1) << 32) + (shift > 0 ? INT64_C(1) << (shift - 1) : 0);
    return sum.min >= INT64_MIN + room && sum.max <= INT64_MAX - room;
}

struct bm_interval *bm_layer_sums(struct bm_ctx *ctx, const struct bm_node *layer)
{
    struct bm_interval *sums = BM_NEW(ctx, struct bm_interval, (size_t)bm_last_dim(layer));
    if (layer->op == &bm_op_bmconv)
        bm_bmconv_sums(layer, sums);
    else
        bm_qconv_sums(layer, sums);
    return sums;
}

struct bm_patch_params bm_patch_params(const struct bm_node *layer)
{
    const struct bm_conv *conv = layer->attrs;
    const struct bm_window *window = &conv->window;
    const struct bm_node *x = layer->in[0];
    struct bm_patch_params p = {
        .type = x->type.dtype,
        .zero = x->type.word.zero,
        .batch = (int32_t)x->type.dim[0],
        .groups = (int32_t)conv->groups,
        .channels = (int32_t)(bm_last_dim(x) / conv->groups),
        .filters = (int32_t)(bm_last_dim(layer) / conv->groups),
        .fan_in = (int32_t)bm_fan_in(layer),
    };
    for (int to = 0, from = window->kernel.n - BM_MAX_SPATIAL; to < BM_MAX_SPATIAL; to++, from++) {
        p.in[to] = from < 0 ? 1 : (int32_t)x->type.dim[from + 1];
        p.out[to] = from < 0 ? 1 : (int32_t)layer->type.dim[from + 1];
        p.kernel[to] = from < 0 ? 1 : (int32_t)window->kernel.v[from];
        p.stride[to] = from < 0 ? 1 : (int32_t)window->stride.v[from];
        p.dilation[to] = from < 0 ? 1 : (int32_t)window->dilation.v[from];
        p.pad[to] = from < 0 ? 0 : (int32_t)window->pad_before.v[from];
    }
    return p;
}
