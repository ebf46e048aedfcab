/* Matrix products: the primitive, and ONNX's MatMul and Gemm. */
#include <inttypes.h>

#include "ops/layer/fold_work.h"
#include "ops/layer/product.h"
#include "ops/layer/window.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "runtime/kernels/matmul_int.h"

static bool mismatch(struct bm_graph *g, const struct bm_node *a, const struct bm_node *b,
                     const char *reason)
{
    return BM_FAIL(g, "cannot multiply %s by %s: %s", bm_type_text(g->ctx, &a->type),
                   bm_type_text(g->ctx, &b->type), reason);
}

static bool infer_matmul(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_type *a = &n->in[0]->type;
    const struct bm_type *b = &n->in[1]->type;
    int rank = a->rank;
    if (a->dtype != b->dtype || a->dtype == BM_BOOL || a->dtype == BM_F16 || a->dtype == BM_F64)
        return mismatch(g, n->in[0], n->in[1], "both must be f32, or the same integer type");
    if (rank < 2 || b->rank != rank)
        return mismatch(g, n->in[0], n->in[1], "the ranks must be equal, and at least 2");
    if (a->dim[rank - 1] != b->dim[rank - 2])
        return mismatch(g, n->in[0], n->in[1], "the inner dimensions differ");
    n->type = (struct bm_type){.dtype = a->dtype, .rank = rank};
    for (int i = 0; i < rank - 2; i++) {
        if (a->dim[i] != b->dim[i] && a->dim[i] != 1 && b->dim[i] != 1)
            return mismatch(g, n->in[0], n->in[1], "the batch dimensions do not broadcast");
        n->type.dim[i] = a->dim[i] == 1 ? b->dim[i] : a->dim[i];
    }
    n->type.dim[rank - 2] = a->dim[rank - 2];
    n->type.dim[rank - 1] = b->dim[rank - 1];
    return bm_afford_fold(g, n, &n->type, (double)a->dim[rank - 1]);
}

static int64_t batch_step(const struct bm_node *n, int axis)
{
    return n->type.dim[axis] == 1 ? 0 : bm_type_span(&n->type, axis + 1, n->type.rank);
}

static void lower_matmul(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_node *a = n->in[0];
    const struct bm_node *b = n->in[1];
    int rank = n->type.rank;
    /* Matrices that meet the same right operand stack into one. */
    int batches = rank - 2;
    while (batches > 0 && b->type.dim[batches - 1] == 1)
        batches--;
    struct bm_product product = bm_product_new(plan, bm_type_span(&n->type, batches, rank - 1),
                                               a->type.dim[rank - 1], n->type.dim[rank - 1]);
    struct bm_product_params *p = &product.params;
    for (int i = 0; i < batches; i++)
        bm_nest_add(
            &p->nest, n->type.dim[i],
            (struct bm_place){.y = batch_step(n, i), .a = batch_step(a, i), .b = batch_step(b, i)});
    product.a = bm_ref_of(plan, a);
    product.b = b;
    product.y = bm_ref_of(plan, n);
    if (n->type.dtype == BM_F32) {
        bm_lower_product(plan, &product);
        return;
    }
    struct bm_matmul_int_params ints = {p->nest, p->rows, p->depth, p->columns, n->type.dtype};
    BM_CALL(plan, matmul_int, &ints, product.y, product.a, bm_ref_of(plan, b));
}

static struct bm_node *transposed(struct bm_graph *g, struct bm_node *x)
{
    int rank = x->type.rank;
    int64_t perm[BM_MAX_RANK];
    for (int i = 0; i < rank; i++)
        perm[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    return bm_transpose(g, x, (struct bm_ints){rank, perm});
}

static struct bm_node *matmul_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   int input)
{
    struct bm_node *whole = input == 0 ? bm_matmul(g, dy, transposed(g, n->in[1]))
                                       : bm_matmul(g, transposed(g, n->in[0]), dy);
    int64_t axes[BM_MAX_RANK];
    int count = 0;
    for (int i = 0; i < n->type.rank - 2; i++)
        if (n->in[input]->type.dim[i] != n->type.dim[i])
            axes[count++] = i;
    return count ? bm_reduce(g, &bm_op_reduce_sum, whole, (struct bm_ints){count, axes}) : whole;
}

const struct bm_op bm_op_matmul = {
    .name = "matmul",
    .doc = "Multiplies matrices. The ranks are equal, and batch dimensions broadcast.",
    .inputs = 2,
    .infer = infer_matmul,
    .lower = lower_matmul,
    .grad = matmul_grad,
    .examples =
        (const char *const[]){"input a: f32[2,1,3,5]; input b: f32[1,2,5,17]; output matmul(a, b)",
                              "input a: f32[9,2]; output matmul(a, random(f32[2,7]))",
                              "input a: i32[2,3]; input b: i32[3,2]; output matmul(a, b)", NULL},
};

/* x with dimensions of size 1 in front. */
static struct bm_node *with_rank(struct bm_graph *g, struct bm_node *x, int rank)
{
    int64_t shape[BM_MAX_RANK];
    int added = rank - x->type.rank;
    for (int i = 0; i < rank; i++)
        shape[i] = i < added ? 1 : x->type.dim[i - added];
    return bm_reshape(g, x, (struct bm_ints){rank, shape});
}

static struct bm_node *fc(struct bm_graph *g, struct bm_node *x, struct bm_node *weight)
{
    struct bm_type result = x->type;
    int last = result.rank - 1;
    x = bm_reshape(g, x, BM_INTS(bm_type_span(&result, 0, last), result.dim[last]));
    result.dim[last] = weight->type.dim[1];
    struct bm_node *bias = bm_const_fill(g, BM_TYPE(BM_F32, result.dim[last]), 0);
    return bm_reshape(g, BM_ADD(g, &bm_op_fconv, NULL, x, weight, bias),
                      (struct bm_ints){result.rank, result.dim});
}

struct bm_node *bm_matmul(struct bm_graph *g, struct bm_node *a, struct bm_node *b)
{
    if (!a || !b)
        return NULL;
    if (a->type.rank == 0 || b->type.rank == 0) {
        mismatch(g, a, b, "neither may be a scalar");
        return NULL;
    }
    if (b->data && b->type.rank == 2 && a->type.dtype == BM_F32 && b->type.dtype == BM_F32 &&
        a->type.dim[a->type.rank - 1] == b->type.dim[0])
        return fc(g, a, b);

    int rank = MAX(MAX(a->type.rank, b->type.rank), 2);
    struct bm_node *right = b->type.rank == 1 ? bm_reshape(g, b, BM_INTS(b->type.dim[0], 1)) : b;
    struct bm_node *y =
        right ? BM_ADD(g, &bm_op_matmul, NULL, with_rank(g, a, rank), with_rank(g, right, rank))
              : NULL;
    if (!y)
        return NULL;
    int64_t shape[BM_MAX_RANK];
    int kept = 0;
    for (int i = 0; i < rank; i++)
        if (!(i == rank - 2 && a->type.rank == 1) && !(i == rank - 1 && b->type.rank == 1))
            shape[kept++] = y->type.dim[i];
    return bm_reshape(g, y, (struct bm_ints){kept, shape});
}

static bool expand_matmul(struct bm_graph *g, const struct bm_use *use)
{
    use->out[0] = bm_matmul(g, use->in[0], use->in[1]);
    return use->out[0] != NULL;
}

const struct bm_op bm_op_onnx_matmul = {
    .onnx = "MatMul",
    .doc = "Multiplies matrices, as NumPy does.",
    .inputs = 2,
    .expand = expand_matmul,
};

struct gemm {
    float alpha, beta;
    bool trans_a, trans_b, broadcast;
};

static struct bm_node *times(struct bm_graph *g, struct bm_node *x, float factor)
{
    if (!x || factor == 1)
        return x;
    if (x->type.dtype != BM_F32 && (factor != rintf(factor) || fabsf(factor) > 0x1p24F)) {
        BM_FAIL(g, "a factor of %g on integers is not supported: it must be whole", factor);
        return NULL;
    }
    return bm_binary_scalar(g, &bm_op_mul, x, factor);
}

static bool broadcasts_to(const struct bm_type *from, int64_t rows, int64_t columns)
{
    int rank = from->rank;
    return rank <= 2 && (rank < 1 || from->dim[rank - 1] == 1 || from->dim[rank - 1] == columns) &&
           (rank < 2 || from->dim[0] == 1 || from->dim[0] == rows);
}

static bool expand_gemm(struct bm_graph *g, const struct bm_use *use)
{
    const struct gemm *gemm = use->attrs;
    if (use->in[0]->type.rank != 2 || use->in[1]->type.rank != 2)
        return mismatch(g, use->in[0], use->in[1], "both must be matrices");
    struct bm_node *a = gemm->trans_a ? transposed(g, use->in[0]) : use->in[0];
    struct bm_node *b =
        times(g, gemm->trans_b ? transposed(g, use->in[1]) : use->in[1], gemm->alpha);
    struct bm_node *c = gemm->beta == 0 ? NULL : use->in[2];
    if (!a || !b)
        return false;
    int64_t rows = a->type.dim[0];
    int64_t columns = b->type.dim[1];
    if (c && !broadcasts_to(&c->type, rows, columns))
        return BM_FAIL(g, "C is %s, which does not broadcast to [%" PRId64 ",%" PRId64 "]",
                       bm_shape_text(g->ctx, &c->type), rows, columns);

    bool is_layer = c && b->data && b->type.dtype == BM_F32 && a->type.dim[1] == b->type.dim[0] &&
                    (c->type.rank < 2 || c->type.dim[0] == 1);
    if (is_layer) {
        c = bm_reshape(g, times(g, c, gemm->beta), BM_INTS(bm_type_count(&c->type)));
        use->out[0] = BM_ADD(g, &bm_op_fconv, NULL, a, b, bm_broadcast(g, c, BM_INTS(columns)));
    } else {
        struct bm_node *y = bm_matmul(g, a, b);
        use->out[0] = c ? bm_binary(g, &bm_op_add, y, times(g, c, gemm->beta)) : y;
    }
    return use->out[0] != NULL;
}

static const struct bm_attr gemm_attrs[] = {
    {BM_ATTR(struct gemm, alpha)},
    {BM_ATTR(struct gemm, beta)},
    {BM_ATTR_AS("transA", struct gemm, trans_a)},
    {BM_ATTR_AS("transB", struct gemm, trans_b)},
    {BM_ATTR(struct gemm, broadcast)}, /* of opset 6: C means the same with it or without */
    {0},
};

const struct bm_op bm_op_onnx_gemm = {
    .onnx = "Gemm",
    .doc = "alpha A B + beta C, with A and B optionally transposed.",
    .inputs = 2,
    .max_inputs = 3,
    BM_ATTRS(struct gemm, gemm_attrs),
    .defaults = &(const struct gemm){.alpha = 1, .beta = 1},
    .expand = expand_gemm,
};
