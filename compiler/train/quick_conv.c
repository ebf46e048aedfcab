/* Winograd's method along each row. A tile of m results from r taps is a product of polynomials, so
 * it follows from their values at m + r - 1 points, with one multiplication each:
 *
 *     fconv(x, w, b)  ->  A fconv(B x, G w, b', groups = points)
 *
 * The inner layer keeps the window's height. It is all built of primitives, so both gradients come
 * from autodiff, with the same saving. */
#include "train/quick_conv.h"

#include "ops/layer/layer.h"
#include "ops/move/move.h"

/* With more points, rounding errors grow quickly. The last one in use stands for infinity. */
enum { MOST_POINTS = 8, POINT_ONE = 1 };
static const double points[MOST_POINTS] = {0, 1, -1, 2, -2, 0.5, -0.5};

/* In multiplications: what it costs to take one value through memory and a transform. */
static const double MOVING = 24;
static const double WORTHWHILE = 0.8; /* of the ordinary cost */

struct tiling {
    int64_t taps, before; /* of the window, and its padding, along the row */
    int64_t in, out;      /* pixels in a row */
    int64_t size, tiles, points;
};

/* The polynomial whose roots are the finite points but the jth, lowest power first. */
static void vanishing(const struct tiling *t, int64_t j, double poly[MOST_POINTS])
{
    for (int k = 0; k < MOST_POINTS; k++)
        poly[k] = k == 0;
    for (int root = 0; root < t->points - 1; root++)
        for (int k = MOST_POINTS - 1; root != j && k >= 0; k--)
            poly[k] = (k ? poly[k - 1] : 0) - points[root] * poly[k];
}

/* The value at point j of the power k, in a polynomial of `terms` terms. */
static double power_at(const struct tiling *t, int64_t j, int64_t k, int64_t terms)
{
    return j == t->points - 1 ? (double)(k == terms - 1) : pow(points[j], (double)k);
}

/* B, for all the tiles of a row, and with the padding. */
static struct bm_node *input_transform(struct bm_graph *g, const struct tiling *t)
{
    int64_t rows = t->tiles * t->points;
    float *b = BM_NEW(g->ctx, float, (size_t)(rows * t->in));
    for (int64_t row = 0; row < rows; row++) {
        double poly[MOST_POINTS];
        vanishing(t, row % t->points, poly);
        for (int64_t k = 0, x = row / t->points * t->size - t->before; k < t->points; k++, x++)
            if (x >= 0 && x < t->in)
                b[row * t->in + x] = (float)poly[k];
    }
    return bm_const(g, BM_TYPE(BM_F32, rows, t->in), b);
}

static struct bm_node *weight_transform(struct bm_graph *g, const struct tiling *t)
{
    float *matrix = BM_NEW(g->ctx, float, (size_t)(t->points * t->taps));
    for (int64_t j = 0; j < t->points; j++) {
        double scale = 1;
        for (int64_t other = 0; j < t->points - 1 && other < t->points - 1; other++)
            scale *= other == j ? 1 : points[j] - points[other];
        for (int64_t k = 0; k < t->taps; k++)
            matrix[j * t->taps + k] = (float)(power_at(t, j, k, t->taps) / scale);
    }
    return bm_const(g, BM_TYPE(BM_F32, t->points, t->taps), matrix);
}

static struct bm_node *output_transform(struct bm_graph *g, const struct tiling *t)
{
    int64_t columns = t->tiles * t->points;
    float *a = BM_NEW(g->ctx, float, (size_t)(t->out * columns));
    for (int64_t x = 0; x < t->out; x++)
        for (int64_t j = 0; j < t->points; j++)
            a[x * columns + x / t->size * t->points + j] =
                (float)power_at(t, j, x % t->size, t->size);
    return bm_const(g, BM_TYPE(BM_F32, t->out, columns), a);
}

/* False if the ordinary way is about as quick. The transforms are dense, which rules out long
 * rows. */
static bool choose_tiling(const struct bm_node *n, struct tiling *best)
{
    const struct bm_conv *conv = n->attrs;
    const struct bm_window *window = &conv->window;
    if (window->kernel.n != 2 || conv->groups > 1 || window->kernel.v[1] < 2 ||
        window->stride.v[1] > 1 || window->dilation.v[1] > 1 || bm_type_count(&n->type) == 0)
        return false;
    struct tiling t = {window->kernel.v[1], window->pad_before.v[1], n->in[0]->type.dim[2],
                       .out = n->type.dim[2]};
    double channels = (double)n->in[0]->type.dim[3], filters = (double)n->type.dim[3];
    double a_tap = (double)window->kernel.v[0] * channels * filters;
    double transforms = channels * ((double)t.in + MOVING) + filters * ((double)t.out + MOVING);
    double least = WORTHWHILE * a_tap * (double)(t.taps * t.out);
    best->points = 0;
    for (t.size = 2; t.size + t.taps - 1 <= MOST_POINTS; t.size++) {
        t.tiles = (t.out + t.size - 1) / t.size;
        t.points = t.size + t.taps - 1;
        double cost = (double)(t.tiles * t.points) * (a_tap + transforms);
        if (cost < least) {
            least = cost;
            *best = t;
        }
    }
    return best->points > 0;
}

/* [height, taps, channels, filters] to [height, 1, channels, points * filters]. */
static struct bm_node *inner_weight(struct bm_graph *g, const struct tiling *t,
                                    struct bm_node *weight)
{
    int64_t height = weight->type.dim[0], channels = weight->type.dim[2],
            filters = weight->type.dim[3];
    weight = bm_reshape(g, weight, BM_INTS(height, t->taps, channels * filters));
    weight = bm_matmul(g, weight_transform(g, t), weight);
    weight = bm_reshape(g, weight, BM_INTS(height, t->points, channels, filters));
    weight = bm_transpose(g, weight, BM_INTS(0, 2, 1, 3));
    return bm_reshape(g, weight, BM_INTS(height, 1, channels, t->points * filters));
}

/* Every power of 1 is 1, so what is added at that point reaches each result unchanged. */
static struct bm_node *inner_bias(struct bm_graph *g, const struct tiling *t, struct bm_node *bias)
{
    int64_t filters = bias->type.dim[0];
    struct bm_pad pad = {.before = BM_INTS(POINT_ONE * filters),
                         .after = BM_INTS((t->points - POINT_ONE - 1) * filters)};
    return bm_pad(g, bias, bm_scalar(g, BM_F32, 0), pad);
}

struct bm_node *bm_quick_conv(struct bm_graph *g, const struct bm_node *n,
                              struct bm_node *const *in)
{
    struct tiling t;
    if (!in[0] || !in[1] || !in[2] || !choose_tiling(n, &t))
        return bm_add_like(g, n, in);
    const struct bm_window *w = n->attrs;
    struct bm_conv inner = {{BM_INTS(w->kernel.v[0], 1), BM_INTS(w->stride.v[0], 1),
                             BM_INTS(w->dilation.v[0], 1), BM_INTS(w->pad_before.v[0], 0),
                             BM_INTS(w->pad_after.v[0], 0)},
                            t.points};
    const int64_t *from = in[0]->type.dim, *to = n->type.dim;
    struct bm_node *x = bm_matmul(g, input_transform(g, &t), in[0]);
    x = bm_reshape(g, x, BM_INTS(from[0], from[1], t.tiles, t.points * from[3]));
    struct bm_node *weight = inner_weight(g, &t, in[1]);
    struct bm_node *y = BM_ADD(g, &bm_op_fconv, &inner, x, weight, inner_bias(g, &t, in[2]));
    y = bm_reshape(g, y, BM_INTS(from[0], to[1], t.tiles * t.points, to[3]));
    return bm_matmul(g, output_transform(g, &t), y);
}
