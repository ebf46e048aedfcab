/* Lowering a transpose of bytes that only exchanges two runs of axes, as a change between
 * channels-first and channels-last does. */
#include "runtime/kernels/transpose_bytes.h"

#include "ops/move/view.h"

/* False unless `perm` keeps some leading axes, and rotates the rest. */
static bool find_matrices(const struct bm_type *x, struct bm_ints perm,
                          struct bm_transpose_bytes_params *p)
{
    int first = 0;
    while (first < perm.n && perm.v[first] == first)
        first++;
    if (first == perm.n)
        return false;
    int split = (int)perm.v[first];
    for (int i = first; i < perm.n; i++)
        if (perm.v[i] != first + (split + i - 2 * first) % (perm.n - first))
            return false;
    p->matrices = (int32_t)bm_type_span(x, 0, first);
    p->rows = (int32_t)bm_type_span(x, first, split);
    p->columns = (int32_t)bm_type_span(x, split, perm.n);
    return p->rows > 1 && p->columns > 1;
}

/* How much of one side the squares may cover, given the length of the other. */
static int32_t covered(int32_t side, int32_t other)
{
    return other < BM_SQUARE ? side - (BM_SQUARE - 1) / other : side;
}

bool bm_lower_byte_transpose(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_transpose_bytes_params p = {0};
    int32_t vector = plan->isa->vector_bytes;
    if (plan->isa->id == BM_ISA_PORTABLE || bm_dtype_size(n->type.dtype) != 1 ||
        !find_matrices(&n->in[0]->type, ((const struct bm_transpose *)n->attrs)->perm, &p))
        return false;
    p.square_rows = covered(p.rows, p.columns);
    p.square_columns = covered(p.columns, p.rows);
    if (MAX(p.square_rows, p.square_columns) < BM_SQUARE)
        return false;
    p.squares = p.square_rows >= vector      ? BM_SQUARES_BELOW
                : p.square_columns >= vector ? BM_SQUARES_BESIDE
                                             : BM_SQUARES_NONE;
    BM_CALL(plan, transpose_bytes, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
    return true;
}
