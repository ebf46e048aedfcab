/* Lowering a layer whose input and result are both planar to runtime/kernels/planar_conv.h. */
#include "runtime/kernels/planar_conv.h"

#include "ops/layer/conv.h"
#include "ops/layer/product.h"

enum { BAND_FLOATS = 8 << 10 }; /* of copies, which then stay in the first cache */
enum { COPY_CYCLES = 2, LINE_CYCLES = 8 };

static struct bm_planar_axis_params axis_of(const struct bm_node *layer, int i)
{
    const struct bm_window *window = layer->attrs;
    return (struct bm_planar_axis_params){
        (int32_t)layer->in[0]->type.dim[i + 1], (int32_t)layer->type.dim[i + 1],
        (int32_t)window->kernel.v[i], (int32_t)window->pad_before.v[i]};
}

static int64_t copied_lines(const struct bm_planar_conv_params *p, int64_t rows)
{
    return (rows + p->down.kernel - 1) * p->across.kernel * p->channels;
}

static double band_cycles(const struct bm_isa *isa, const struct bm_planar_conv_params *p,
                          int64_t rows)
{
    int64_t depth = (int64_t)p->down.kernel * p->across.kernel * p->channels;
    double line = LINE_CYCLES + COPY_CYCLES * (double)p->across.out / (double)bm_lanes(isa);
    return line * (double)copied_lines(p, rows) +
           bm_tile_cycles(isa, bm_planar_tile(isa->registers, p->tile), p->filters, depth,
                          rows * p->across.out);
}

/* Chooses the tile and the height of a band, and returns the cycles for the layer. */
static double measure(const struct bm_isa *isa, const struct bm_node *layer,
                      struct bm_planar_conv_params *p)
{
    *p = (struct bm_planar_conv_params){.down = axis_of(layer, 0),
                                        .across = axis_of(layer, 1),
                                        .images = (int32_t)layer->type.dim[0],
                                        .channels = (int32_t)bm_last_dim(layer->in[0]),
                                        .filters = (int32_t)bm_last_dim(layer)};
    double least = INFINITY;
    for (struct bm_planar_conv_params t = *p; t.tile < BM_PLANAR_TILES; t.tile++) {
        for (t.band_rows = 1; t.band_rows <= t.down.out &&
                              copied_lines(&t, t.band_rows) <= BAND_FLOATS / t.across.out;
             t.band_rows++) {
            int32_t whole = t.down.out / t.band_rows, rest = t.down.out % t.band_rows;
            double cycles =
                whole * band_cycles(isa, &t, t.band_rows) + (rest ? band_cycles(isa, &t, rest) : 0);
            if (cycles < least) {
                least = cycles;
                *p = t;
            }
        }
    }
    return least * p->images;
}

double bm_planar_conv_cycles(const struct bm_isa *isa, const struct bm_node *layer)
{
    const struct bm_conv *conv = layer->attrs;
    const struct bm_fused_conv *fused = layer->attrs;
    struct bm_planar_conv_params p;
    bool suits = conv->window.kernel.n == 2 && conv->groups == 1 && layer->n_in == 3 &&
                 bm_ints_all(conv->window.stride, 1) && bm_ints_all(conv->window.dilation, 1) &&
                 (layer->op == &bm_op_fconv || bm_ints_all(fused->shifts, 1)) &&
                 layer->in[1]->data && layer->in[2]->data && bm_type_count(&layer->type) > 0;
    return suits ? measure(isa, layer, &p) : INFINITY;
}

static struct bm_ref packed(struct bm_plan *plan, const struct bm_node *n, int64_t rows)
{
    const float *weight = n->in[1]->data, *bias = n->in[2]->data;
    int64_t filters = bm_last_dim(n), terms = 1 + bm_fan_in(n);
    size_t count = (size_t)((filters + rows - 1) / rows * rows * terms);
    float *tiles = BM_NEW(plan->ctx, float, count);
    for (int64_t f = 0; f < filters; f++)
        for (int64_t k = 0; k < terms; k++)
            tiles[(f / rows * terms + k) * rows + f % rows] =
                k ? weight[(k - 1) * filters + f] : bias[f];
    return bm_ref_const(plan, BM_F32, count, tiles);
}

void bm_lower_planar_conv(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_planar_conv_params p;
    double cycles = measure(plan->isa, n, &p);
    struct bm_tile tile = bm_planar_tile(plan->isa->registers, p.tile);
    int32_t lanes = (int32_t)bm_lanes(plan->isa), copies = p.across.kernel * p.channels;
    int32_t floats = (p.band_rows + p.down.kernel - 1) * p.across.out;
    p.copy_floats = (floats + lanes - 1) / lanes * lanes;
    bm_lower_ending(plan, n, &p.ending);
    size_t depth = (size_t)bm_fan_in(n);
    int32_t *offsets = BM_NEW(plan->ctx, int32_t, depth);
    for (int32_t k = 0; k < (int32_t)depth; k++)
        offsets[k] = k % copies * p.copy_floats + k / copies * p.across.out;
    size_t scratch = (size_t)copies * (size_t)p.copy_floats + (size_t)tile.vectors * (size_t)lanes;
    BM_CALL(plan, planar_conv, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            packed(plan, n, tile.rows), bm_ref_const(plan, BM_I32, depth, offsets),
            bm_ref_scratch(plan, scratch * sizeof(float)), bm_ref_share(plan, cycles));
}
