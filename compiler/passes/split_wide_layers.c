/* qconv(x), too wide for 32-bit lanes -> qconv'(qconv(digit 0 of x), qconv(digit 1 of x), ...)
 *
 * Exact: x - x.zero is a sum of signed digits times powers of two, and a layer is linear. The
 * digits' layers give bare sums, which fit the vector kernels. The last layer has a few products
 * for each result: it weighs those sums, and has the bias and result stage of the original. */
#include "passes/split_wide_layers.h"
#include "ops/integer/vector.h"
#include "ops/move/move.h"

enum { MOST_DIGITS = 4, WIDEST_DIGIT = 16 };

/* With fewer inputs a neuron for each digit, the scalar kernel is as fast. */
enum { FEWEST_INPUTS = 8 };

struct digits {
    int count;
    int64_t bits, sum_bits;
};

/* The largest sum of the sizes of one filter's weights. */
static int64_t heaviest_filter(const struct bm_node *n)
{
    int64_t fan_in = bm_fan_in(n);
    int64_t most = 0;
    for (int64_t f = 0; f < bm_last_dim(n); f++) {
        int64_t sum = 0;
        for (int64_t i = 0; i < fan_in; i++)
            sum += llabs(bm_qconv_weight(n, i, f));
        most = MAX(most, sum);
    }
    return most;
}

static int64_t signed_bits(int64_t size)
{
    return g_bit_storage((gulong)size) + 1;
}

/* The last layer's formats are wider than its values, and must still prove that 64 bits hold. */
static bool can_join(const struct bm_node *n, struct digits d)
{
    const int64_t *bias = n->in[BM_QCONV_BIAS]->data;
    const int32_t *multiplier = n->in[BM_QCONV_MULTIPLIER]->data;
    int64_t top = (d.count - 1) * d.bits;
    for (int64_t f = 0; f < bm_last_dim(n); f++)
        if ((ldexp(1, (int)(d.sum_bits + top)) + fabs((double)bias[f])) *
                (fabs((double)multiplier[f]) + 1) >
            0x1p62)
            return false;
    return top < 31;
}

/* The fewest digits that serve; none if no number does. */
static struct digits choose_digits(const struct bm_node *n)
{
    int64_t bits = signed_bits(bm_interval_size(bm_centred_range(&n->in[0]->type.word))) + 1;
    int64_t weight = heaviest_filter(n);
    for (int count = 2; count <= MIN(MOST_DIGITS, bm_fan_in(n) / FEWEST_INPUTS); count++) {
        struct digits d = {count, MAX(bm_ceil_div(bits, count), 2), 0};
        d.sum_bits = signed_bits(weight << (d.bits - 1));
        if (d.bits <= WIDEST_DIGIT && d.sum_bits <= 32 && can_join(n, d))
            return d;
    }
    return (struct digits){0};
}

/* It never overflows, and says so by clipping. */
static struct bm_result whole_numbers(int64_t bits)
{
    struct bm_word word = {bits, true, 1, 0};
    return (struct bm_result){word, bm_word_min(&word), bm_word_max(&word), false};
}

/* Takes the lowest digit off *x. */
static struct bm_node *next_digit(struct bm_graph *g, struct bm_node **x, int64_t bits,
                                  bool is_last)
{
    struct bm_node *whole = *x;
    struct bm_rescale digit = {whole_numbers(bits), BM_INTS(1), 0};
    if (is_last)
        return BM_ADD(g, &bm_op_rescale, &digit, whole);
    int64_t rest_size = (bm_interval_size(bm_centred_range(&whole->type.word)) >> bits) + 1;
    struct bm_rescale rest = {whole_numbers(signed_bits(rest_size)), BM_INTS(1), bits};
    *x = BM_ADD(g, &bm_op_rescale, &rest, whole);
    digit.multiplier = BM_INTS(1, -(INT64_C(1) << bits));
    return BM_ADD(g, &bm_op_rescale, &digit, whole, *x);
}

static struct bm_node *digit_sums(struct bm_graph *g, const struct bm_node *n,
                                  struct bm_node *digit, int64_t bits)
{
    struct bm_node *const *in = n->in;
    struct bm_integer_conv attrs = {*(const struct bm_conv *)n->attrs, whole_numbers(bits)};
    struct bm_node *sums = BM_ADD(g, &bm_op_qconv, &attrs, digit, in[BM_QCONV_WEIGHT],
                                  bm_const_fill(g, in[BM_QCONV_BIAS]->type, 0),
                                  bm_const_fill(g, in[BM_QCONV_MULTIPLIER]->type, 1),
                                  bm_const_fill(g, in[BM_QCONV_SHIFT]->type, 0));
    return bm_reshape(g, sums, BM_INTS(bm_type_count(&n->type), 1));
}

static bool split_wide_layer(struct bm_graph *g, struct bm_node *n)
{
    if (n->op != &bm_op_qconv || !bm_is_flat(n) || bm_type_count(&n->type) == 0 ||
        bm_type_count(&n->type) > BM_MAX_ELEMENTS / MOST_DIGITS ||
        n->in[BM_QCONV_WEIGHT]->type.dtype == BM_I32 || bm_suits_dots(g->ctx, n))
        return false;
    struct digits d = choose_digits(n);
    if (!d.count)
        return false;
    int64_t filters = bm_last_dim(n);
    int32_t *places = BM_NEW(g->ctx, int32_t, (size_t)(d.count * filters));
    struct bm_node *sums[MOST_DIGITS];
    struct bm_node *x = n->in[0];
    for (int i = 0; i < d.count; i++) {
        sums[i] = digit_sums(g, n, next_digit(g, &x, d.bits, i == d.count - 1), d.sum_bits);
        for (int64_t f = 0; f < filters; f++)
            places[i * filters + f] = INT32_C(1) << (i * d.bits);
    }
    struct bm_node *all = bm_reshape(g, bm_concat(g, 1, d.count, sums),
                                     BM_INTS(bm_type_count(&n->type) / filters, filters * d.count));
    struct bm_integer_conv attrs = {{.groups = filters}, *bm_result_of(n)};
    struct bm_node *y =
        BM_ADD(g, &bm_op_qconv, &attrs, all, bm_const(g, BM_TYPE(BM_I32, d.count, filters), places),
               n->in[BM_QCONV_BIAS], n->in[BM_QCONV_MULTIPLIER], n->in[BM_QCONV_SHIFT]);
    return bm_rewrite(g, n, bm_reshape(g, y, bm_shape(n)));
}

const struct bm_pass bm_pass_split_wide_layers = {
    .name = "split_wide_layers",
    .doc = "Cuts the input of a layer whose sums pass 32 bits into digits.",
    .visit = split_wide_layer,
    .once = true,
};
