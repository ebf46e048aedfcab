/* qsoftmax and qlogsoftmax: by tables, along the last axis. */
#include "runtime/kernels/qsoftmax.h"

#include "ops/integer/result.h"

static bool check_list(struct bm_graph *g, const struct bm_node *n, const char *what,
                       enum bm_dtype dtype)
{
    return bm_need_table(g, n, what, BM_TYPE(dtype, MAX(bm_type_count(&n->type), 1)));
}

static bool softmax_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_qsoftmax *a = n->attrs;
    bool is_log = n->op == &bm_op_qlogsoftmax;
    n->type = n->in[0]->type;
    if (!bm_need_words(g, n->in[0]) ||
        !bm_check_between(g, "the input's rank", n->type.rank, 1, BM_MAX_RANK) ||
        !bm_check_between(g, "the number of bits", a->bits, 1, 32) ||
        !bm_check_between(g, "the shift", a->shift, 0, 31) ||
        !check_list(g, n->in[1], "the table", BM_U16))
        return false;
    if (*(const uint16_t *)n->in[1]->data == 0)
        return BM_FAIL(g, "the table must not start with 0");
    if (is_log && !(check_list(g, n->in[2], "the list of steps", BM_U32) &&
                    bm_need_rising(g, n->in[2], "the list of steps")))
        return false;
    float scale = is_log ? n->type.word.scale : ldexpf(1, 1 - (int)a->bits);
    n->type.word = (struct bm_word){.bits = a->bits, .is_signed = is_log, .scale = scale};
    n->type.dtype = bm_word_dtype(&n->type.word);
    return true;
}

static void softmax_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_qsoftmax *a = n->attrs;
    bool is_log = n->op == &bm_op_qlogsoftmax;
    struct bm_qsoftmax_params p = {
        .rows = (int32_t)bm_type_span(&n->type, 0, n->type.rank - 1),
        .length = (int32_t)bm_last_dim(n),
        .from = n->in[0]->type.dtype,
        .to = n->type.dtype,
        .bits = (int32_t)a->bits,
        .shift = (int32_t)a->shift,
        .last_entry = (int32_t)bm_last_dim(n->in[1]) - 1,
        .steps = is_log ? (int32_t)bm_last_dim(n->in[2]) : 0,
    };
    BM_CALL(plan, qsoftmax, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_of(plan, n->in[1]), is_log ? bm_ref_of(plan, n->in[2]) : BM_NO_REF);
}

static const struct bm_attr softmax_attrs[] = {
    {BM_ATTR(struct bm_qsoftmax, bits)},
    {BM_ATTR(struct bm_qsoftmax, shift)},
    {0},
};

#define EXAMPLE_START                                                       \
    "input x: f32[2,9]; q = quantize(x, bits=8, signed=true, scale=0.02)\n" \
    "t = u16[5] {1000, 527, 278, 147, 77}\n"

const struct bm_op bm_op_qsoftmax = {
    .name = "qsoftmax",
    .doc = "Softmax of words along the last axis, by a table.",
    .inputs = 2,
    BM_ATTRS(struct bm_qsoftmax, softmax_attrs),
    .infer = softmax_infer,
    .lower = softmax_lower,
    .examples =
        (const char *const[]){EXAMPLE_START "output qsoftmax(q, t, bits=12, shift=5)", NULL},
};

const struct bm_op bm_op_qlogsoftmax = {
    .name = "qlogsoftmax",
    .doc = "The logarithm of the softmax of words along the last axis, by tables.",
    .inputs = 3,
    BM_ATTRS(struct bm_qsoftmax, softmax_attrs),
    .infer = softmax_infer,
    .lower = softmax_lower,
    .examples = (const char *const[]){EXAMPLE_START "s = u32[3] {1377, 2612, 4953}\n"
                                                    "output qlogsoftmax(q, t, s, bits=9, shift=5)",
                                      NULL},
};
