/* Elementwise primitives of two or three operands, which broadcast. */
#include "runtime/kernels/binary.h"

#include "ops/math/algebra.h"
#include "runtime/kernels/binary_scalar.h"

struct binary {
    enum bm_binary_op op;
    enum bm_kinds kinds;
};

/* Gives n the shape that its inputs broadcast to, and the element type of the last two. */
static bool infer_broadcast(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_type *a = &n->in[n->n_in - 2]->type;
    const struct bm_type *b = &n->in[n->n_in - 1]->type;
    if (a->dtype != b->dtype)
        return BM_FAIL(g, "the operands are %s and %s, but must have one element type",
                       bm_type_text(g->ctx, a), bm_type_text(g->ctx, b));
    n->type = n->in[0]->type;
    n->type.dtype = a->dtype;
    n->type.word = (struct bm_word){0};
    for (int k = 1; k < n->n_in; k++) {
        const struct bm_type *x = &n->in[k]->type;
        struct bm_type merged = n->type;
        bool fits = x->rank == merged.rank;
        for (int i = 0; fits && i < x->rank; i++) {
            if (merged.dim[i] == 1)
                merged.dim[i] = x->dim[i];
            fits = x->dim[i] == 1 || x->dim[i] == merged.dim[i];
        }
        if (!fits)
            return BM_FAIL(g, "shapes %s and %s %s", bm_shape_text(g->ctx, &n->type),
                           bm_shape_text(g->ctx, x),
                           x->rank == merged.rank ? "do not broadcast" : "differ in rank");
        n->type = merged;
    }
    return true;
}

static bool binary_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct binary *binary = n->op->detail;
    if (!bm_need_kind(g, n->in[0], binary->kinds) || !infer_broadcast(g, n))
        return false;
    if (binary->op >= BM_BINARY_EQUAL)
        n->type.dtype = BM_BOOL;
    return true;
}

/* Merges neighbouring axes along which the same operands repeat. */
static struct bm_operands_params collapse(const struct bm_node *n)
{
    struct bm_operands_params p = {.planes = 1, .rows = 1, .length = 1};
    int32_t stride[] = {1, 1, 1};
    int loop = -1; /* 0 along a row, 1 over rows, then over planes */
    unsigned previous = 0;
    for (int axis = n->type.rank - 1; axis >= 0; axis--) {
        int32_t size = (int32_t)n->type.dim[axis];
        if (size == 1)
            continue;
        unsigned moving = 0;
        for (int k = 0; k < n->n_in; k++)
            moving |= (unsigned)(n->in[k]->type.dim[axis] > 1) << k;
        bool fresh = moving != previous;
        previous = moving;
        loop += fresh;
        if (fresh && loop >= 2)
            p.plane_dim[p.plane_axes++] = 1;
        *(loop == 0 ? &p.length : loop == 1 ? &p.rows : &p.planes) *= size;
        if (loop >= 2)
            p.plane_dim[loop - 2] *= size;
        for (int k = 0; k < (int)G_N_ELEMENTS(stride); k++) {
            struct bm_operand_params *in = &p.in[k];
            if (!(moving >> k & 1))
                continue;
            if (fresh)
                *(loop == 0   ? &in->step
                  : loop == 1 ? &in->row_step
                              : &in->plane_step[loop - 2]) = stride[k];
            stride[k] *= size;
        }
    }
    return p;
}

static void allow_in_place(struct bm_plan *plan, const struct bm_node *n)
{
    for (int k = 0; k < n->n_in; k++)
        if (!n->in[k]->data && bm_same_type(&n->in[k]->type, &n->type))
            bm_allow_in_place(plan, n, n->in[k]);
}

static void binary_lower(struct bm_plan *plan, const struct bm_node *n)
{
    enum bm_binary_op op = ((const struct binary *)n->op->detail)->op;
    struct bm_ref y = bm_ref_of(plan, n);
    struct bm_ref a = bm_ref_of(plan, n->in[0]);
    struct bm_ref b = bm_ref_of(plan, n->in[1]);
    allow_in_place(plan, n);
    if (n->type.dtype == BM_F32 && op <= BM_BINARY_GATE) {
        struct bm_binary_params p = {op, collapse(n)};
        BM_CALL(plan, binary, &p, y, a, b);
    } else {
        struct bm_binary_scalar_params p = {op, n->in[0]->type.dtype, collapse(n)};
        BM_CALL(plan, binary_scalar, &p, y, a, b);
    }
}

/* The operand's share of dy, where the result is one operand or the other. A tie goes to the
 * second, which in a clip is the bound. */
static struct bm_node *winner_grad(struct bm_graph *g, struct bm_node *dy, struct bm_node *lead,
                                   int input)
{
    struct bm_node *first = bm_binary(g, &bm_op_gate, dy, lead);
    return input == 0 ? first : sub(g, dy, first);
}

/* The gradient before broadcasting is undone. */
static struct bm_node *wide_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                 int input)
{
    struct bm_node *a = n->in[0];
    struct bm_node *b = n->in[1];
    switch (((const struct binary *)n->op->detail)->op) {
    case BM_BINARY_SUB:
        return input == 0 ? dy : bm_unary(g, &bm_op_neg, dy);
    case BM_BINARY_MUL:
        return mul(g, dy, n->in[1 - input]);
    case BM_BINARY_DIV:
        return divide(g, input == 0 ? dy : bm_unary(g, &bm_op_neg, mul(g, dy, n)), b);
    case BM_BINARY_MIN:
        return winner_grad(g, dy, sub(g, b, a), input);
    case BM_BINARY_MAX:
        return winner_grad(g, dy, sub(g, a, b), input);
    case BM_BINARY_GATE:
        return input == 0 ? bm_binary(g, &bm_op_gate, dy, b) : times(g, dy, 0);
    case BM_BINARY_POW:
        if (input == 0)
            return mul(g, mul(g, dy, b), bm_binary(g, &bm_op_pow, a, plus(g, b, -1)));
        return mul(g, mul(g, dy, n), bm_binary(g, &bm_op_gate, bm_unary(g, &bm_op_log, a), a));
    case BM_BINARY_REM:
        return input == 0 ? dy : mul(g, dy, divide(g, sub(g, n, a), b));
    default:
        return dy;
    }
}

static struct bm_node *binary_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   int input)
{
    return bm_sum_like(g, wide_grad(g, n, dy, input), n->in[input]);
}

#define BINARY(text, operation, kinds)                                            \
    .name = (text), .inputs = 2, .traits = BM_ELEMENTWISE, .infer = binary_infer, \
    .lower = binary_lower, .detail = &(const struct binary)                       \
    {                                                                             \
        (operation), (kinds)                                                      \
    }
#define ON_FLOATS(text) "input a: f32[2,17]; input b: f32[1,17]; output " text
#define ON_INTEGERS(text) "input a: i32[2,3]; input b: i32[2,1]; output " text

const struct bm_op bm_op_add = {
    BINARY("add", BM_BINARY_ADD, BM_NUMBERS),
    .grad = binary_grad,
    .doc = "Adds. Integers wrap.",
    EXAMPLES(ON_FLOATS("add(a, b)"), ON_INTEGERS("add(a, b)")),
};

const struct bm_op bm_op_sub = {
    BINARY("sub", BM_BINARY_SUB, BM_NUMBERS),
    .grad = binary_grad,
    .doc = "Subtracts. Integers wrap.",
    EXAMPLES("input a: f32[2,1,3,1]; input b: f32[1,2,1,7]; output sub(a, b)"),
};

const struct bm_op bm_op_mul = {
    BINARY("mul", BM_BINARY_MUL, BM_NUMBERS),
    .grad = binary_grad,
    .doc = "Multiplies. Integers wrap.",
    EXAMPLES("input a: f32[2,3,15]; input b: f32[1,3,1]; output mul(a, b)"),
};

const struct bm_op bm_op_div = {
    BINARY("div", BM_BINARY_DIV, BM_NUMBERS),
    .grad = binary_grad,
    .doc = "Divides. Integers round towards zero, and give 0 for a divisor of 0.",
    EXAMPLES(ON_FLOATS("div(a, exp(b))"), ON_INTEGERS("div(a, b)")),
};

const struct bm_op bm_op_min = {
    BINARY("min", BM_BINARY_MIN, BM_ANY_KIND),
    .grad = binary_grad,
    .doc = "The smaller operand, or NaN if either is.",
    EXAMPLES(ON_FLOATS("min(a, b)")),
};

const struct bm_op bm_op_max = {
    BINARY("max", BM_BINARY_MAX, BM_ANY_KIND),
    .grad = binary_grad,
    .doc = "The larger operand, or NaN if either is.",
    EXAMPLES(ON_FLOATS("max(a, b)")),
};

const struct bm_op bm_op_gate = {
    BINARY("gate", BM_BINARY_GATE, BM_FLOATS),
    .grad = binary_grad,
    .doc = "The first operand where the second is positive, and 0 elsewhere.",
    EXAMPLES(ON_FLOATS("gate(a, b)")),
};

const struct bm_op bm_op_pow = {
    BINARY("pow", BM_BINARY_POW, BM_NUMBERS),
    .grad = binary_grad,
    .doc = "Raises to a power. Integers wrap.",
    EXAMPLES(ON_FLOATS("pow(sigmoid(a), tanh(b))")),
};

const struct bm_op bm_op_rem = {
    BINARY("rem", BM_BINARY_REM, BM_NUMBERS),
    .grad = binary_grad,
    .doc = "The remainder, with the dividend's sign. Integers give 0 for a divisor of 0.",
    EXAMPLES(ON_INTEGERS("rem(a, b)"), ON_FLOATS("rem(a, b)")),
};

const struct bm_op bm_op_bit_and = {
    BINARY("bit_and", BM_BINARY_AND, BM_BITS),
    .doc = "The bits that both operands have.",
    EXAMPLES(ON_INTEGERS("bit_and(a, b)")),
};

const struct bm_op bm_op_bit_or = {
    BINARY("bit_or", BM_BINARY_OR, BM_BITS),
    .doc = "The bits that either operand has.",
    EXAMPLES(ON_INTEGERS("bit_or(a, b)")),
};

const struct bm_op bm_op_bit_xor = {
    BINARY("bit_xor", BM_BINARY_XOR, BM_BITS),
    .doc = "The bits that just one operand has.",
    EXAMPLES(ON_INTEGERS("bit_xor(a, b)")),
};

const struct bm_op bm_op_shift_left = {
    BINARY("shift_left", BM_BINARY_SHIFT_LEFT, BM_INTEGERS),
    .doc = "Shifts bits up.",
    EXAMPLES("input a: u8[3]; b = u8[3] {0, 3, 200}; output shift_left(a, b)"),
};

const struct bm_op bm_op_shift_right = {
    BINARY("shift_right", BM_BINARY_SHIFT_RIGHT, BM_INTEGERS),
    .doc = "Shifts bits down, keeping the sign.",
    EXAMPLES("input a: u8[3]; b = u8[3] {0, 3, 200}; output shift_right(a, b)"),
};

const struct bm_op bm_op_equal = {
    BINARY("equal", BM_BINARY_EQUAL, BM_ANY_KIND),
    .doc = "Whether a = b.",
    EXAMPLES(ON_FLOATS("equal(a, max(a, b))")),
};

const struct bm_op bm_op_less = {
    BINARY("less", BM_BINARY_LESS, BM_ANY_KIND),
    .doc = "Whether a < b.",
    EXAMPLES(ON_INTEGERS("less(a, b)")),
};

const struct bm_op bm_op_less_equal = {
    BINARY("less_equal", BM_BINARY_LESS_EQUAL, BM_ANY_KIND),
    .doc = "Whether a <= b.",
    EXAMPLES(ON_FLOATS("less_equal(a, min(a, b))")),
};

static bool where_infer(struct bm_graph *g, struct bm_node *n)
{
    return bm_need_kind(g, n->in[0], BM_BOOLS) && infer_broadcast(g, n);
}

static void where_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_where_params p = {(int32_t)bm_dtype_size(n->type.dtype), collapse(n)};
    allow_in_place(plan, n);
    BM_CALL(plan, where, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_of(plan, n->in[1]), bm_ref_of(plan, n->in[2]));
}

static struct bm_node *where_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                  int input)
{
    struct bm_node *zero = bm_number_like(g, dy, 0);
    return bm_sum_like(g, bm_where(g, n->in[0], input == 1 ? dy : zero, input == 1 ? zero : dy),
                       n->in[input]);
}

const struct bm_op bm_op_where = {
    .name = "where",
    .inputs = 3,
    .traits = BM_ELEMENTWISE,
    .infer = where_infer,
    .lower = where_lower,
    .grad = where_grad,
    .doc = "The second operand where the first is true, and the third elsewhere.",
    EXAMPLES("c = bool[2,1] {1, 0}; " ON_FLOATS("where(c, a, b)")),
};

/* Adds `op` on inputs that have been given leading dimensions, up to the highest rank. */
static struct bm_node *add_aligned(struct bm_graph *g, const struct bm_op *op, int count,
                                   struct bm_node **in)
{
    int rank = 0;
    for (int k = 0; k < count; k++) {
        if (!in[k])
            return NULL;
        rank = MAX(rank, in[k]->type.rank);
    }
    for (int k = 0; k < count; k++)
        in[k] = bm_place_at(g, in[k], rank - in[k]->type.rank, rank);
    return bm_add(g, op, NULL, count, in);
}

struct bm_node *bm_binary(struct bm_graph *g, const struct bm_op *op, struct bm_node *a,
                          struct bm_node *b)
{
    return add_aligned(g, op, 2, (struct bm_node *[]){a, b});
}

struct bm_node *bm_binary_scalar(struct bm_graph *g, const struct bm_op *op, struct bm_node *a,
                                 double b)
{
    return BM_ADD(g, op, NULL, a, bm_number_like(g, a, b));
}

struct bm_node *bm_where(struct bm_graph *g, struct bm_node *condition, struct bm_node *a,
                         struct bm_node *b)
{
    return add_aligned(g, &bm_op_where, 3, (struct bm_node *[]){condition, a, b});
}
