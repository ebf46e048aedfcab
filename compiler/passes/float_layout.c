/* Spares float layers the transposes around them, and short rows their partial vectors:
 *
 *     transpose(fconv(transpose(x)))  ->  pointwise_fused(x)
 *     fconv(transpose(x))             ->  fconv_fused(x, planar=true)
 *     transpose(that)                 ->  the same, with planar_result=true
 *     add(x, row)                     ->  add(reshape(x), the row repeated)
 *
 * Each computes the same sums, in the same order. */
#include "ops/layer/product.h"
#include "ops/move/move.h"
#include "passes/fuse_float.h"

enum {
    MOST_PLANES = 3,
    LONG_ROW = 256,
    TRANSPOSE_TERMS = 12, /* that a sum could take in the time that the transposes do */
};

/* Whether n moves the second axis to the end or, if not `to_last`, back. */
static bool moves_channels(const struct bm_node *n, bool to_last)
{
    const struct bm_transpose *transpose = n->attrs;
    int rank = n->type.rank;
    if (n->op != &bm_op_transpose || rank < 3 || transpose->perm.v[0] != 0)
        return false;
    for (int i = 1; i < rank; i++)
        if (transpose->perm.v[i] != 1 + (to_last ? i : i + rank - 3) % (rank - 1))
            return false;
    return true;
}

/* A pointwise layer between two transposes needs neither, if its pixels fill vectors as well as its
 * filters do. */
bool bm_stay_planar(struct bm_graph *g, struct bm_node *n)
{
    struct bm_node *layer = moves_channels(n, false) ? n->in[0] : NULL;
    if (!layer || !bm_is_float_layer(layer) || layer->uses > 1 || layer->n_in > 3 ||
        !layer->in[1]->data || !moves_channels(layer->in[0], true))
        return false;
    struct bm_fused_conv attrs = bm_fused_attrs(g, layer);
    const struct bm_window *window = &attrs.conv.window;
    int64_t pixels = bm_type_span(&n->type, 2, n->type.rank);
    int64_t channels = bm_last_dim(layer->in[0]), filters = bm_last_dim(layer);
    if (!bm_ints_all(window->kernel, 1) || !bm_ints_all(window->stride, 1) ||
        !bm_ints_all(attrs.shifts, 1) || bm_any_nonzero(window->pad_before) ||
        bm_any_nonzero(window->pad_after) || attrs.conv.groups > 1 ||
        bm_product_cycles(g->isa, filters, channels, pixels) >
            bm_product_cycles(g->isa, pixels, channels + TRANSPOSE_TERMS, filters))
        return false;
    struct bm_node *x =
        bm_reshape(g, layer->in[0]->in[0], BM_INTS(n->type.dim[0], channels, pixels));
    struct bm_node *weight =
        bm_transpose(g, bm_reshape(g, layer->in[1], BM_INTS(channels, filters)), BM_INTS(1, 0));
    g->loc = layer->loc;
    struct bm_node *y = BM_ADD(g, &bm_op_pointwise_fused, &attrs, x, weight, layer->in[2]);
    return bm_rewrite(g, n, bm_reshape(g, y, bm_shape(n)));
}

/* A layer reads a few planes, such as an image's colours, where they lie. */
bool bm_read_planes(struct bm_graph *g, struct bm_node *n)
{
    if (!bm_is_float_layer(n) || n->type.rank != 4)
        return false;
    struct bm_fused_conv attrs = bm_fused_attrs(g, n);
    struct bm_node *x = n->in[0];
    if (!moves_channels(x, true) || x->uses > 1 || attrs.planar || attrs.conv.groups > 1 ||
        bm_last_dim(x) > MOST_PLANES)
        return false;
    attrs.planar = true;
    struct bm_node *in[] = {bm_reshape(g, x->in[0], bm_shape(x)), n->in[1], n->in[2],
                            n->in[n->n_in - 1]};
    return bm_rewrite(g, n, bm_add(g, &bm_op_fconv_fused, &attrs, n->n_in, in));
}

/* Such a layer writes planes too, if they are wanted. Plain C keeps to the one kernel. */
bool bm_write_planes(struct bm_graph *g, struct bm_node *n)
{
    struct bm_node *layer = moves_channels(n, false) ? n->in[0] : NULL;
    if (!layer || !bm_is_float_layer(layer) || layer->uses > 1 || g->isa->id == BM_ISA_PORTABLE)
        return false;
    struct bm_fused_conv attrs = bm_fused_attrs(g, layer);
    int64_t pixels = bm_type_span(&layer->type, 0, layer->type.rank - 1);
    if (!(attrs.planar || bm_last_dim(layer->in[0]) == 1) ||
        bm_planar_conv_cycles(g->isa, layer) >=
            bm_product_cycles(g->isa, pixels, bm_fan_in(layer) + TRANSPOSE_TERMS,
                              bm_last_dim(layer)))
        return false;
    attrs.planar = attrs.planar_result = true;
    g->loc = layer->loc;
    struct bm_node *y = bm_add(g, &bm_op_fconv_fused, &attrs, layer->n_in, layer->in);
    return bm_rewrite(g, n, bm_reshape(g, y, bm_shape(n)));
}

/* Arithmetic with a constant for each channel takes several pixels as one row, if one would end in
 * part of a vector: the next pixel's load would wait for that store. */
bool bm_lengthen_rows(struct bm_graph *g, struct bm_node *n)
{
    if (!(n->op->traits & BM_ELEMENTWISE) || n->n_in != 2 || n->type.rank < 2 ||
        n->type.dtype != BM_F32 || g->isa->id == BM_ISA_PORTABLE)
        return false;
    int side = n->in[1]->data != NULL;
    struct bm_node *row = n->in[side], *x = n->in[1 - side];
    int64_t length = bm_last_dim(n), rows = bm_type_span(&n->type, 0, n->type.rank - 1);
    if (!row->data || length < 2 || length % bm_lanes(g->isa) == 0 ||
        bm_type_count(&row->type) != length || row->type.rank != n->type.rank ||
        bm_last_dim(row) != length || !bm_same_type(&x->type, &n->type))
        return false;
    int64_t m = MIN(LONG_ROW / length, rows);
    while (m > 1 && rows % m)
        m--;
    if (m < 2)
        return false;
    struct bm_node *in[2];
    row = bm_broadcast(g, bm_reshape(g, row, BM_INTS(length)), BM_INTS(m, length));
    in[side] = bm_reshape(g, row, BM_INTS(1, m * length));
    in[1 - side] = bm_reshape(g, x, BM_INTS(rows / m, m * length));
    return bm_rewrite(g, n, bm_reshape(g, bm_add_like(g, n, in), bm_shape(n)));
}
