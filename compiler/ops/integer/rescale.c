/* rescale and qmul: a weighted sum of words, or a product, in a new format. */
#include "runtime/kernels/rescale.h"

#include "ops/integer/elementwise.h"
#include "ops/integer/vector.h"

static bool broadcast_into(struct bm_graph *g, struct bm_type *type, const struct bm_type *other)
{
    bool fits = type->rank == other->rank;
    for (int i = 0; fits && i < type->rank; i++)
        fits = type->dim[i] == other->dim[i] || type->dim[i] == 1 || other->dim[i] == 1;
    if (!fits)
        return BM_FAIL(g, "shapes %s and %s do not broadcast at equal rank",
                       bm_shape_text(g->ctx, type), bm_shape_text(g->ctx, other));
    for (int i = 0; i < type->rank; i++)
        if (type->dim[i] == 1)
            type->dim[i] = other->dim[i];
    return true;
}

static bool rescale_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_rescale *a = n->attrs;
    if (a->multiplier.n != n->n_in)
        return BM_FAIL(g, "it has %d multipliers for %d inputs", a->multiplier.n, n->n_in);
    if (!bm_check_between(g, "the shift", a->shift, -BM_MAX_SHIFT, BM_MAX_SHIFT))
        return false;
    n->type = n->in[0]->type;
    struct bm_interval sum = {0};
    struct bm_interval shifted = {0};
    bool fits = true;
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_type *x = &n->in[i]->type;
        if (!bm_need_words(g, n->in[i]) || !broadcast_into(g, &n->type, x))
            return false;
        fits = fits && bm_accumulate(&sum, bm_centred_range(&x->word), a->multiplier.v[i]);
    }
    if (!fits || !bm_accumulate(&shifted, sum, INT64_C(1) << MAX(-a->shift, 0)) ||
        !bm_has_headroom(shifted, a->shift))
        return BM_FAIL(g, "the sum could pass 64 bits");
    return bm_infer_result(g, n, &a->result);
}

/* The range of a qmul's sum. False if that passes 64 bits. */
static bool product_range(const struct bm_node *n, struct bm_interval *range)
{
    struct bm_interval a = bm_centred_range(&n->in[0]->type.word);
    struct bm_interval b = bm_centred_range(&n->in[1]->type.word);
    struct bm_interval low = {0};
    struct bm_interval high = {0};
    bool fits = bm_accumulate(&low, a, b.min) && bm_accumulate(&high, a, b.max);
    *range = (struct bm_interval){MIN(low.min, high.min), MAX(low.max, high.max)};
    return fits;
}

static bool qmul_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_shifted *a = n->attrs;
    struct bm_interval range;
    n->type = n->in[0]->type;
    return bm_check_between(g, "the shift", a->shift, 0, BM_MAX_SHIFT) &&
           bm_need_words(g, n->in[0]) && bm_need_words(g, n->in[1]) &&
           broadcast_into(g, &n->type, &n->in[1]->type) &&
           ((product_range(n, &range) && bm_has_headroom(range, a->shift)) ||
            BM_FAIL(g, "the product could pass 64 bits")) &&
           bm_infer_result(g, n, &a->result);
}

struct term {
    const struct bm_type *shape;
    struct bm_ref ref;
    struct bm_term_params params;
};

static struct term input_term(struct bm_plan *plan, const struct bm_node *n, int i)
{
    const struct bm_rescale *a = n->attrs;
    const struct bm_type *type = &n->in[i]->type;
    int64_t multiplier = n->op == &bm_op_qmul ? 1 : a->multiplier.v[i];
    return (struct term){
        type,
        bm_ref_of(plan, n->in[i]),
        {.type = type->dtype, .zero = type->word.zero, .multiplier = multiplier},
    };
}

/* Fills in the axes, innermost first, joining those that both terms walk alike. */
static void set_axes(struct bm_rescale_params *p, const struct bm_type *y, const struct bm_type *a,
                     const struct bm_type *b)
{
    for (int axis = y->rank - 1; axis >= 0; axis--) {
        int32_t step_a = a->dim[axis] > 1 ? (int32_t)bm_type_span(a, axis + 1, a->rank) : 0;
        int32_t step_b = b->dim[axis] > 1 ? (int32_t)bm_type_span(b, axis + 1, b->rank) : 0;
        int last = p->rank - 1;
        if (y->dim[axis] == 1)
            continue;
        if (last >= 0 && !step_a == !p->a.step[last] && !step_b == !p->b.step[last]) {
            p->dim[last] *= (int32_t)y->dim[axis];
        } else {
            p->a.step[p->rank] = step_a;
            p->b.step[p->rank] = step_b;
            p->dim[p->rank++] = (int32_t)y->dim[axis];
        }
    }
    p->dim[0] = MAX(p->dim[0], 1);
}

/* Whether the kernel can work on lanes that hold up to `largest`, along rows that both terms walk.
 */
static bool suits_lanes(const struct bm_node *n, const struct bm_rescale_params *p, int64_t largest)
{
    const struct bm_rescale *a = n->attrs;
    struct bm_interval sum = {0};
    if (n->n_in > 2 || p->shift < 0 || p->shift > 30 || p->a.step[0] != 1 || p->b.step[0] != 1)
        return false;
    if (p->multiplies)
        product_range(n, &sum);
    for (int i = 0; i < n->n_in && !p->multiplies; i++)
        bm_accumulate(&sum, bm_centred_range(&n->in[i]->type.word), a->multiplier.v[i]);
    int64_t room = largest - (INT64_C(1) << p->shift >> 1) - llabs(p->result.zero);
    return sum.min >= -room && sum.max <= room && p->result.max <= INT32_MAX;
}

static void lower_pair(struct bm_plan *plan, const struct bm_node *n, struct bm_rescale_params *p,
                       struct bm_ref y, const struct term *a, const struct term *b)
{
    set_axes(p, &n->type, a->shape, b->shape);
    if (suits_lanes(n, p, INT32_MAX))
        p->in_vectors = p->dim[0] - p->dim[0] % (plan->isa->vector_bytes / 4);
    bool all_bytes = MAX(n->type.word.bits, MAX(a->shape->word.bits, b->shape->word.bits)) <= 8;
    p->in_halves = all_bytes && !p->multiplies && !(p->result.ties_to_even && p->shift) &&
                   suits_lanes(n, p, INT16_MAX);
    if (p->in_halves)
        p->bytes = bm_byte_result_params(&p->result);
    BM_CALL(plan, rescale, p, y, a->ref, b->ref, plan->overflow);
}

/* The kernel adds two terms, so any more gather in 64-bit scratch. */
static void rescale_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_rescale *attrs = n->attrs;
    int32_t count = (int32_t)bm_type_count(&n->type);
    struct term a = input_term(plan, n, 0);
    for (int i = MIN(1, n->n_in - 1); i < n->n_in; i++) {
        struct term b = input_term(plan, n, i);
        struct bm_rescale_params p = {
            .count = count,
            .a = a.params,
            .b = b.params,
            .result = {.type = BM_I64, .min = -INT64_MAX, .max = INT64_MAX},
        };
        bool last = i == n->n_in - 1;
        if (i == 0)
            p.b.multiplier = 0;
        if (last) {
            p.shift = (int32_t)attrs->shift;
            p.result = bm_result_params(&attrs->result);
        }
        struct bm_ref y =
            last ? bm_ref_of(plan, n) : bm_ref_scratch(plan, (size_t)count * sizeof(int64_t));
        lower_pair(plan, n, &p, y, &a, &b);
        a = (struct term){&n->type, y, {.type = BM_I64, .multiplier = 1}};
    }
}

static void qmul_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_shifted *attrs = n->attrs;
    struct term a = input_term(plan, n, 0);
    struct term b = input_term(plan, n, 1);
    struct bm_rescale_params p = {
        .count = (int32_t)bm_type_count(&n->type),
        .a = a.params,
        .b = b.params,
        .shift = (int32_t)attrs->shift,
        .result = bm_result_params(&attrs->result),
        .multiplies = true,
    };
    lower_pair(plan, n, &p, bm_ref_of(plan, n), &a, &b);
}

static const struct bm_attr rescale_attrs[] = {
    BM_RESULT_ATTRS(struct bm_rescale, result.),
    {BM_ATTR_AS("ties_to_even", struct bm_rescale, result.ties_to_even)},
    {BM_ATTR(struct bm_rescale, multiplier)},
    {BM_ATTR(struct bm_rescale, shift)},
    {0},
};

static const char *const rescale_examples[] = {
    "input x: f32[3,23]; q = quantize(x, bits=8, signed=true, scale=0.02)\n"
    "output rescale(q, multiplier=[1], shift=1, bits=6, min=0, ties_to_even=true)",
    "input x: f32[2,3,17]; input y: f32[2,1,17]; a = quantize(x, bits=8, scale=0.02, zero=99)\n"
    "b = quantize(y, bits=12, signed=true, scale=0.001)\n"
    "output rescale(a, b, a, multiplier=[300, -7, 1], shift=5, bits=16, signed=true)",
    NULL,
};

const struct bm_op bm_op_rescale = {
    .name = "rescale",
    .doc = "Adds words, each times a constant, and gives the sum a new format.",
    .inputs = 1,
    .max_inputs = BM_VARIADIC,
    .traits = BM_ELEMENTWISE,
    BM_ATTRS(struct bm_rescale, rescale_attrs),
    .defaults = &(const struct bm_rescale){.result = BM_DEFAULT_RESULT},
    .infer = rescale_infer,
    .lower = rescale_lower,
    .examples = rescale_examples,
};

static const char *const qmul_examples[] = {
    "input x: f32[2,3,17]; input y: f32[2,1,17]; a = quantize(x, bits=8, scale=0.02, zero=99)\n"
    "b = quantize(y, bits=12, signed=true, scale=0.001)\n"
    "output qmul(a, b, shift=9, bits=8, signed=true, min=-100)",
    "input x: f32[5,3]; a = quantize(x, bits=30, signed=true, scale=1e-8)\n"
    "output qmul(a, quantize(random(f32[5,1]), bits=20, signed=true, scale=4e-6), shift=20,\n"
    "            bits=32, signed=true)",
    NULL,
};

const struct bm_op bm_op_qmul = {
    .name = "qmul",
    .doc = "Multiplies words, and gives the product a new format.",
    .inputs = 2,
    .traits = BM_ELEMENTWISE,
    BM_ATTRS(struct bm_shifted, bm_shifted_attrs),
    .defaults = &(const struct bm_shifted){.result = BM_DEFAULT_RESULT},
    .infer = qmul_infer,
    .lower = qmul_lower,
    .examples = qmul_examples,
};
