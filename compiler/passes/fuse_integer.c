/* Fits BM layers to a CPU.
 *
 *     bmconv(pool_max(bmconv(x)))
 *         -> bmconv_planes(bmconv_planes(x, pool_kernel=..., keeps_planes=true))
 *
 * A node that keeps planes can be read only by a bmconv_planes, so no pass may follow this one. */
#include "ops/integer/vector.h"
#include "passes/passes.h"

static struct bm_node *planes_like(struct bm_graph *g, const struct bm_node *layer,
                                   const struct bm_planes *attrs, struct bm_node *x)
{
    struct bm_node *in[BM_BMCONV_INPUTS];
    for (int i = 0; i < BM_BMCONV_INPUTS; i++)
        in[i] = i == BM_BMCONV_X ? x : layer->in[i];
    g->loc = layer->loc;
    return bm_add(g, &bm_op_bmconv_planes, attrs, BM_BMCONV_INPUTS, in);
}

static bool is_lone_planes(const struct bm_node *n)
{
    return n->op == &bm_op_bmconv_planes && n->uses == 1;
}

static struct bm_node *fuse_layer(struct bm_graph *g, const struct bm_node *n)
{
    struct bm_node *x = n->in[0];
    if (!bm_suits_planes(n))
        return NULL;
    if (is_lone_planes(x)) {
        struct bm_planes producer = *(const struct bm_planes *)x->attrs;
        producer.keeps_planes = true;
        x = planes_like(g, x, &producer, x->in[0]);
    }
    struct bm_planes attrs = {.layer = *(const struct bm_integer_conv *)n->attrs};
    return planes_like(g, n, &attrs, x);
}

static struct bm_node *fuse_pool(struct bm_graph *g, const struct bm_node *n)
{
    const struct bm_window *window = n->attrs;
    const struct bm_node *layer = n->in[0];
    struct bm_planes attrs = *(const struct bm_planes *)layer->attrs;
    if (attrs.pool_kernel.n || bm_type_count(&n->type) == 0)
        return NULL;
    for (int i = 0; i < window->kernel.n; i++)
        if (window->pad_before.v[i] || window->pad_after.v[i] || window->dilation.v[i] != 1)
            return NULL;
    attrs.pool_kernel = window->kernel;
    attrs.pool_stride = window->stride;
    return planes_like(g, layer, &attrs, layer->in[0]);
}

static bool fuse(struct bm_graph *g, struct bm_node *n)
{
    struct bm_node *fused = NULL;
    if (n->op == &bm_op_bmconv)
        fused = fuse_layer(g, n);
    else if (n->op == &bm_op_pool_max && is_lone_planes(n->in[0]))
        fused = fuse_pool(g, n);
    if (fused)
        bm_replace(g, n, fused);
    return fused != NULL;
}

const struct bm_pass bm_pass_fuse_integer = {
    .name = "fuse_integer",
    .doc = "Puts BM layers and their pooling on planes of bytes, and keeps them there.",
    .visit = fuse,
};
