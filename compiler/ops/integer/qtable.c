/* qtable: any function of one word, in straight pieces. */
#include "runtime/kernels/qtable.h"

#include "ops/integer/elementwise.h"
#include "ops/integer/result.h"

/* Up to this, a CPU lists the result for every word. */
enum { MAX_LISTED_BITS = 10 };

static int32_t pieces_of(const struct bm_node *n)
{
    return (int32_t)bm_type_count(&n->in[BM_QTABLE_OFFSETS]->type);
}

int64_t bm_qtable_sum(const struct bm_node *n, int64_t x)
{
    return bm_piece_sum(pieces_of(n), n->in[BM_QTABLE_STARTS]->data, n->in[BM_QTABLE_OFFSETS]->data,
                        n->in[BM_QTABLE_SLOPES]->data, x);
}

static bool fits_64_bits(const struct bm_node *n)
{
    const struct bm_word *x = &n->in[0]->type.word;
    const int64_t *starts = n->in[BM_QTABLE_STARTS]->data;
    const int64_t *offsets = n->in[BM_QTABLE_OFFSETS]->data;
    const int32_t *slopes = n->in[BM_QTABLE_SLOPES]->data;
    for (int32_t i = 0, last = pieces_of(n) - 1; i <= last; i++) {
        struct bm_interval words = {i > 0 ? starts[i - 1] : bm_word_min(x),
                                    i < last ? starts[i] : bm_word_max(x)};
        struct bm_interval sum = {offsets[i], offsets[i]};
        if (!bm_accumulate(&sum, words, slopes[i]) ||
            !bm_has_headroom(sum, ((const struct bm_shifted *)n->attrs)->shift))
            return false;
    }
    return true;
}

static bool qtable_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_shifted *a = n->attrs;
    const struct bm_node *starts = n->in[BM_QTABLE_STARTS];
    int64_t pieces = pieces_of(n);
    n->type = n->in[0]->type;
    return bm_need_words(g, n->in[0]) &&
           bm_check_between(g, "the shift", a->shift, 0, BM_MAX_SHIFT) &&
           bm_check_between(g, "the number of pieces", pieces, 2, BM_MAX_PIECES) &&
           bm_need_table(g, starts, "the list of starts", BM_TYPE(BM_I64, pieces - 1)) &&
           bm_need_table(g, n->in[BM_QTABLE_OFFSETS], "the list of offsets",
                         BM_TYPE(BM_I64, pieces)) &&
           bm_need_table(g, n->in[BM_QTABLE_SLOPES], "the list of slopes",
                         BM_TYPE(BM_I32, pieces)) &&
           bm_need_values(g, starts, "the list of starts", bm_word_min(&n->type.word),
                          bm_word_max(&n->type.word)) &&
           bm_need_rising(g, starts, "the list of starts") &&
           (fits_64_bits(n) || BM_FAIL(g, "the sum could pass 64 bits")) &&
           bm_infer_result(g, n, &a->result);
}

/* False if x has too many words, or one of them overflows. */
static bool lower_listed(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_shifted *a = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    if (x->word.bits > MAX_LISTED_BITS)
        return false;
    struct bm_lookup_params p = {(int32_t)bm_type_count(x), x->dtype, n->type.dtype,
                                 bm_word_min(&x->word), bm_word_max(&x->word)};
    size_t length = (size_t)1 << x->word.bits;
    void *results = bm_alloc(plan->ctx, length, bm_dtype_size(p.to));
    bool overflow = false;
    for (int64_t word = p.first; word <= p.last; word++)
        bm_store_int(results, p.to, word - p.first,
                     bm_result_word(&a->result, bm_qtable_sum(n, word), (int)a->shift, &overflow));
    if (!overflow)
        BM_CALL(plan, lookup, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
                bm_ref_const(plan, p.to, length, results));
    return !overflow;
}

static void qtable_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_shifted *a = n->attrs;
    if (n->type.dtype == n->in[0]->type.dtype)
        bm_allow_in_place(plan, n, n->in[0]);
    if (lower_listed(plan, n))
        return;
    struct bm_qtable_params p = {(int32_t)bm_type_count(&n->type), pieces_of(n), (int32_t)a->shift,
                                 n->in[0]->type.dtype, bm_result_params(&a->result)};
    BM_CALL(plan, qtable, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_of(plan, n->in[BM_QTABLE_STARTS]), bm_ref_of(plan, n->in[BM_QTABLE_OFFSETS]),
            bm_ref_of(plan, n->in[BM_QTABLE_SLOPES]), plan->overflow);
}

const struct bm_attr bm_shifted_attrs[] = {
    BM_RESULT_ATTRS(struct bm_shifted, result.),
    {BM_ATTR(struct bm_shifted, shift)},
    {0},
};

static const char *const qtable_examples[] = {
    "input x: f32[3,23]; q = quantize(x, bits=8, signed=true, scale=0.01)\n"
    "output qtable(q, i64[1] {0}, i64[2] {0, 0}, i32[2] {3, 32}, shift=5, bits=8, signed=true)",
    "input x: f32[2,19]; q = quantize(x, bits=16, scale=0.0001, zero=30000)\n"
    "starts = i64[4] {24000, 29000, 29001, 35000}; slopes = i32[5] {0, -70, 0, 900, 11}\n"
    "offsets = i64[5] {-5, 1700000, 123456, -26000000, 99}\n"
    "output qtable(q, starts, offsets, slopes, shift=7, bits=18, signed=true, min=-900)",
    NULL,
};

/* It is not BM_ELEMENTWISE, because its tables do not broadcast. */
const struct bm_op bm_op_qtable = {
    .name = "qtable",
    .doc = "A function of one word, in straight pieces.",
    .inputs = BM_QTABLE_INPUTS,
    BM_ATTRS(struct bm_shifted, bm_shifted_attrs),
    .defaults = &(const struct bm_shifted){.result = BM_DEFAULT_RESULT},
    .infer = qtable_infer,
    .lower = qtable_lower,
    .examples = qtable_examples,
};
