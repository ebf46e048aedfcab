/* RNN, GRU and LSTM, unrolled. One fc layer projects the inputs of all steps; each step then has
 * one on the state. The steps share their weights, and in generated C their code. */
#include "ops/layer/layer.h"
#include "ops/math/activation.h"
#include "ops/math/algebra.h"

enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };
enum { MAX_ACTIVATIONS = 3, MAX_STEPS = 10000 };

struct recurrent {
    struct bm_floats activation_alpha, activation_beta;
    struct bm_strings activations;
    float clip;
    enum { FORWARD, REVERSE, BIDIRECTIONAL } direction;
    int64_t hidden_size;
    bool layout, output_sequence, linear_before_reset, input_forget;
};

/* One direction's weights and state. Matrices are [hidden, gates * hidden]. */
struct cell {
    struct bm_graph *g;
    const struct recurrent *attrs;
    int64_t hidden;
    struct bm_node *recurrence, *peepholes;
    struct bm_node *late_recurrence, *late_bias; /* of GRU's last gate */
    const struct bm_activation *activation[MAX_ACTIVATIONS];
    struct bm_coefficients coefficients[MAX_ACTIVATIONS];
    struct bm_node *state[2]; /* h, and LSTM's c: [batch, hidden] */
};

struct kind {
    int gates, states;
    const char *activations[MAX_ACTIVATIONS + 1];
    /* Updates the state, given the step's projected input. */
    void (*step)(struct cell *c, struct bm_node *x);
};

static struct bm_node *gates(const struct cell *c, struct bm_node *x, int first, int count)
{
    return x ? bm_slice_axis(c->g, x, x->type.rank - 1, first * c->hidden, count * c->hidden)
             : NULL;
}

static struct bm_node *activate(const struct cell *c, int which, struct bm_node *x)
{
    if (which < 2 && c->attrs->clip < INFINITY)
        x = clamp(c->g, x, -c->attrs->clip, c->attrs->clip);
    return c->activation[which]->apply(c->g, x, c->coefficients[which]);
}

static void rnn_step(struct cell *c, struct bm_node *x)
{
    c->state[0] = activate(c, 0, add(c->g, x, bm_matmul(c->g, c->state[0], c->recurrence)));
}

static void gru_step(struct cell *c, struct bm_node *x)
{
    struct bm_graph *g = c->g;
    struct bm_node *h = c->state[0];
    struct bm_node *both =
        activate(c, 0, add(g, gates(c, x, 0, 2), bm_matmul(g, h, c->recurrence)));
    struct bm_node *update = gates(c, both, 0, 1);
    struct bm_node *reset = gates(c, both, 1, 1);
    bool linear_first = c->attrs->linear_before_reset;
    struct bm_node *late =
        add(g, bm_matmul(g, linear_first ? h : mul(g, reset, h), c->late_recurrence), c->late_bias);
    struct bm_node *fresh =
        activate(c, 1, add(g, gates(c, x, 2, 1), linear_first ? mul(g, reset, late) : late));
    c->state[0] = add(g, fresh, mul(g, update, sub(g, h, fresh)));
}

/* The gates stand in the order input, output, forget, cell. */
static struct bm_node *lstm_gate(const struct cell *c, struct bm_node *sums, int which)
{
    struct bm_node *sum = gates(c, sums, which, 1);
    if (c->peepholes)
        sum = add(c->g, sum, mul(c->g, gates(c, c->peepholes, which, 1), c->state[1]));
    return activate(c, 0, sum);
}

static void lstm_step(struct cell *c, struct bm_node *x)
{
    struct bm_graph *g = c->g;
    struct bm_node *sums = add(g, x, bm_matmul(g, c->state[0], c->recurrence));
    struct bm_node *input = lstm_gate(c, sums, 0);
    struct bm_node *forget = c->attrs->input_forget ? one_minus(g, input) : lstm_gate(c, sums, 2);
    c->state[1] =
        add(g, mul(g, forget, c->state[1]), mul(g, input, activate(c, 1, gates(c, sums, 3, 1))));
    c->state[0] = mul(g, lstm_gate(c, sums, 1), activate(c, 2, c->state[1]));
}

/* The coefficients are listed only for the activations that take them. */
static bool choose_activations(struct cell *cells, int directions, const struct kind *kind)
{
    const struct recurrent *attrs = cells->attrs;
    int each = (int)g_strv_length((char **)kind->activations);
    if (attrs->activations.n && attrs->activations.n < each * directions)
        return BM_FAIL(cells->g, "it lists %d activations, but needs %d", attrs->activations.n,
                       each * directions);
    for (int i = 0, alphas = 0, betas = 0; i < each * directions; i++) {
        const char *name =
            attrs->activations.n ? attrs->activations.v[i] : kind->activations[i % each];
        const struct bm_activation *activation = bm_activation_named(name);
        if (!activation)
            return BM_FAIL(cells->g, "'%s' is no activation that ONNX defines", name);
        struct bm_coefficients c = activation->defaults;
        if (activation->n_coefficients > 0 && alphas < attrs->activation_alpha.n)
            c.alpha = attrs->activation_alpha.v[alphas++];
        if (activation->n_coefficients > 1 && betas < attrs->activation_beta.n)
            c.beta = attrs->activation_beta.v[betas++];
        cells[i / each].activation[i % each] = activation;
        cells[i / each].coefficients[i % each] = c;
    }
    return true;
}

/* With `layout`, the batch comes first in x and the states. */
static struct bm_node *batch_second(struct bm_graph *g, const struct recurrent *attrs,
                                    struct bm_node *x)
{
    return attrs->layout ? bm_transpose(g, x, BM_INTS(1, 0, 2)) : x;
}

static bool check_lengths(struct bm_graph *g, const struct bm_node *lengths, int64_t steps)
{
    for (int64_t i = 0; lengths && lengths->data && i < bm_type_count(&lengths->type); i++) {
        double length = bm_load_real(lengths->data, lengths->type.dtype, i);
        if (length < 0 || length > (double)steps)
            return BM_FAIL(g, "sequence_lens holds %g, but X has %" PRId64 " steps", length, steps);
    }
    return true;
}

/* Gathers the inputs in the standard layout, and checks their shapes. */
static bool read_inputs(struct bm_graph *g, const struct bm_use *use, int64_t directions,
                        struct bm_node **in)
{
    static const char *const names[] = {"X",         "W",         "R", "B", "sequence_lens",
                                        "initial_h", "initial_c", "P"};
    const struct recurrent *attrs = use->attrs;
    if (use->in[X]->type.rank != 3 || use->in[R]->type.rank != 3)
        return BM_FAIL(g, "X and R must have 3 dimensions");
    const int64_t *x = use->in[X]->type.dim;
    int64_t hidden = use->in[R]->type.dim[2];
    int64_t width = ((const struct kind *)use->op->detail)->gates * hidden;
    int64_t batch = x[!attrs->layout];
    if (attrs->hidden_size != BM_UNSET && attrs->hidden_size != hidden)
        return BM_FAIL(g, "hidden_size is %" PRId64 ", but R is for %" PRId64, attrs->hidden_size,
                       hidden);
    if (x[attrs->layout] < 1 || x[attrs->layout] > MAX_STEPS)
        return BM_FAIL(g, "the sequence has %" PRId64 " steps, and may have from 1 to %d",
                       x[attrs->layout], MAX_STEPS);
    struct bm_ints state =
        attrs->layout ? BM_INTS(batch, directions, hidden) : BM_INTS(directions, batch, hidden);
    const struct bm_ints shapes[] = {
        bm_shape(use->in[X]),
        BM_INTS(directions, width, x[2]),
        BM_INTS(directions, width, hidden),
        BM_INTS(directions, 2 * width),
        BM_INTS(batch),
        state,
        state,
        BM_INTS(directions, 3 * hidden),
    };
    for (int i = 0; i < use->n_in; i++) {
        if (!use->in[i])
            continue;
        if (!bm_need_shape(g, use->in[i], shapes[i], names[i]))
            return false;
        in[i] = i == X || i == INITIAL_H || i == INITIAL_C ? batch_second(g, attrs, use->in[i])
                                                           : use->in[i];
        if (!in[i])
            return false;
    }
    return check_lengths(g, in[LENGTHS], x[attrs->layout]);
}

static struct bm_node *part(struct bm_graph *g, struct bm_node *x, int64_t index)
{
    return x ? bm_drop_axes(g, bm_slice_axis(g, x, 0, index, 1), BM_INTS(0)) : NULL;
}

/* Sets the cell up for one direction, and returns the projected inputs of all steps. */
static struct bm_node *start(struct cell *c, const struct kind *kind, struct bm_node *const *in,
                             int direction)
{
    struct bm_graph *g = c->g;
    int n = kind->gates;
    assert(in[X]);
    struct bm_node *bias = in[BIAS] ? part(g, in[BIAS], direction)
                                    : bm_const_fill(g, BM_TYPE(BM_F32, 2 * n * c->hidden), 0);
    struct bm_node *state_bias = gates(c, bias, n, n);
    c->recurrence = bm_transpose(g, part(g, in[R], direction), BM_INTS(1, 0));
    c->peepholes = part(g, in[PEEPHOLES], direction);
    if (kind->step == gru_step) {
        c->late_recurrence = gates(c, c->recurrence, 2, 1);
        c->recurrence = gates(c, c->recurrence, 0, 2);
        c->late_bias = gates(c, state_bias, 2, 1);
        struct bm_node *parts[] = {gates(c, state_bias, 0, 2),
                                   bm_const_fill(g, BM_TYPE(BM_F32, c->hidden), 0)};
        state_bias = bm_concat(g, 0, 2, parts);
    }
    for (int i = 0; i < kind->states; i++)
        c->state[i] = in[INITIAL_H + i]
                          ? part(g, in[INITIAL_H + i], direction)
                          : bm_const_fill(g, BM_TYPE(BM_F32, in[X]->type.dim[1], c->hidden), 0);
    struct bm_node *weight = bm_transpose(g, part(g, in[W], direction), BM_INTS(1, 0));
    return add(g, bm_matmul(g, in[X], weight), add(g, gates(c, bias, 0, n), state_bias));
}

/* x, but `instead` for the samples that have no step t. */
static struct bm_node *unless_ended(struct bm_graph *g, struct bm_node *lengths, int t,
                                    struct bm_node *x, struct bm_node *instead)
{
    if (!lengths)
        return x;
    struct bm_node *ended = bm_binary_scalar(g, &bm_op_less_equal, lengths, t);
    bool none = ended && ended->data && !memchr(ended->data, 1, bm_type_bytes(&ended->type));
    return none ? x : bm_where(g, ended, instead, x);
}

/* Returns the hidden state after every step, [steps, 1, batch, hidden]. A sample that has ended
 * keeps its state, and gives zeros. One of length 0 ends in zeros, as in onnxruntime. */
static struct bm_node *unroll(struct cell *c, const struct kind *kind, struct bm_node *projected,
                              struct bm_node *lengths, bool backwards)
{
    struct bm_graph *g = c->g;
    int steps = (int)projected->type.dim[0];
    struct bm_node **outputs = BM_NEW(g->ctx, struct bm_node *, (size_t)steps);
    struct bm_node *zero = bm_scalar(g, BM_F32, 0);
    for (int i = 0; i < steps; i++) {
        int t = backwards ? steps - 1 - i : i;
        struct bm_node *before[] = {c->state[0], c->state[1]};
        kind->step(c, part(g, projected, t));
        struct bm_node *h = unless_ended(g, lengths, t, c->state[0], zero);
        for (int k = 0; k < 2 && before[k]; k++)
            c->state[k] = unless_ended(g, lengths, t, c->state[k], before[k]);
        if (!(outputs[t] = bm_place_at(g, h, 2, 4)))
            return NULL;
    }
    for (int k = 0; k < kind->states; k++)
        c->state[k] = unless_ended(g, lengths, 0, c->state[k], zero);
    return bm_concat(g, 0, steps, outputs);
}

static bool recurrent_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct recurrent *attrs = use->attrs;
    const struct kind *kind = use->op->detail;
    int directions = attrs->direction == BIDIRECTIONAL ? 2 : 1;
    struct bm_node *in[PEEPHOLES + 1] = {0};
    if (!read_inputs(g, use, directions, in))
        return false;
    struct cell cell = {g, attrs, .hidden = use->in[R]->type.dim[2]};
    struct cell cells[] = {cell, cell};
    if (!choose_activations(cells, directions, kind))
        return false;

    struct bm_node *results[3][2] = {0};
    for (int d = 0; d < directions; d++) {
        struct bm_node *projected = start(&cells[d], kind, in, d);
        if (!projected)
            return false;
        results[0][d] = unroll(&cells[d], kind, projected, bm_place_at(g, in[LENGTHS], 0, 2),
                               d == 1 || attrs->direction == REVERSE);
        for (int k = 0; k < kind->states; k++)
            results[1 + k][d] = bm_place_at(g, cells[d].state[k], 1, 3);
    }
    for (int k = 1; k <= kind->states; k++)
        use->out[k] = batch_second(g, attrs, bm_concat(g, 0, directions, results[k]));
    struct bm_node *y = bm_concat(g, 1, directions, results[0]);
    return yield(use, attrs->layout ? bm_transpose(g, y, BM_INTS(2, 0, 1, 3)) : y);
}

static const char *const direction_names[] = {"forward", "reverse", "bidirectional", NULL};

/* clang-format off */
#define SHARED_ATTRS                                                                            \
    {BM_ATTR(struct recurrent, activation_alpha)}, {BM_ATTR(struct recurrent, activation_beta)}, \
    {BM_ATTR(struct recurrent, activations)}, {BM_ATTR(struct recurrent, clip)},                \
    {BM_CHOICE(struct recurrent, direction, direction_names)},                                  \
    {BM_ATTR(struct recurrent, hidden_size)}, {BM_ATTR(struct recurrent, layout)},              \
    {BM_ATTR(struct recurrent, output_sequence)}
/* clang-format on */

static const struct bm_attr rnn_attrs[] = {SHARED_ATTRS, {0}};
static const struct bm_attr gru_attrs[] = {
    SHARED_ATTRS, {BM_ATTR(struct recurrent, linear_before_reset)}, {0}};
static const struct bm_attr lstm_attrs[] = {
    SHARED_ATTRS, {BM_ATTR(struct recurrent, input_forget)}, {0}};

static const struct kind rnn = {1, 1, {"Tanh"}, rnn_step};
static const struct kind gru = {3, 1, {"Sigmoid", "Tanh"}, gru_step};
static const struct kind lstm = {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step};

#define RECURRENT(type, kind, last_input, outputs)                                           \
    .onnx = (type), .doc = "Unrolled, for up to 10,000 steps.", .inputs = BIAS,              \
    .max_inputs = (last_input) + 1, .max_outputs = (outputs),                                \
    BM_ATTRS(struct recurrent, kind##_attrs), .detail = &(kind), .expand = recurrent_expand, \
    .defaults = &(const struct recurrent)                                                    \
    {                                                                                        \
        .clip = INFINITY, .hidden_size = BM_UNSET                                            \
    }

const struct bm_op bm_op_onnx_rnn = {RECURRENT("RNN", rnn, INITIAL_H, 2)};
const struct bm_op bm_op_onnx_gru = {RECURRENT("GRU", gru, INITIAL_H, 2)};
const struct bm_op bm_op_onnx_lstm = {RECURRENT("LSTM", lstm, PEEPHOLES, 3)};
