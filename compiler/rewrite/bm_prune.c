/* The optimiser's mean square of the gradient at a log weight estimates how much the loss would
 * rise without that weight. Once a layer is in order of it, pruning only cuts the ends off. */
#include "rewrite/bm_prune.h"

struct rank {
    float sensitivity;
    ptrdiff_t at;
};

static int by_sensitivity(const void *a, const void *b)
{
    const struct rank *x = a, *y = b;
    if (x->sensitivity != y->sensitivity)
        return x->sensitivity > y->sensitivity ? -1 : 1;
    return x->at < y->at ? -1 : 1;
}

/* The branches of one filter, sign and part, which start at place `first`. Ranks the weights in
 * each, and then the branches by their first `counted` weights; `order` gets the places. */
static void rank_group(const struct bm_layer *layer, ptrdiff_t first, int counted, ptrdiff_t *order)
{
    ptrdiff_t count = layer->form.branches, length = bm_layer_length(layer);
    g_autofree struct rank *weights = g_new0(struct rank, (size_t)(count * length));
    g_autofree struct rank *branches = g_new0(struct rank, (size_t)count);
    for (ptrdiff_t i = 0; i < count * length; i++)
        weights[i] = (struct rank){layer->log_weight->square[first + i], first + i};
    for (ptrdiff_t k = 0; k < count; k++) {
        qsort(weights + k * length, (size_t)length, sizeof *weights, by_sensitivity);
        branches[k] = (struct rank){0, k * length};
        for (ptrdiff_t l = 0; l < counted; l++)
            branches[k].sensitivity += weights[k * length + l].sensitivity;
    }
    qsort(branches, (size_t)count, sizeof *branches, by_sensitivity);
    for (ptrdiff_t i = 0; i < count * length; i++)
        order[i] = weights[branches[i / length].at + i % length].at;
}

static ptrdiff_t count_groups(const struct bm_layer *layer)
{
    return 2 * (ptrdiff_t)layer->filters * layer->form.parts;
}

double *bm_layer_sensitivities(struct bm_ctx *ctx, const struct bm_layer *layer)
{
    ptrdiff_t places = (ptrdiff_t)layer->form.branches * bm_layer_length(layer);
    double *sums = BM_NEW(ctx, double, (size_t)places);
    g_autofree ptrdiff_t *order = g_new0(ptrdiff_t, (size_t)places);
    for (ptrdiff_t group = 0; group < count_groups(layer); group++) {
        rank_group(layer, group * places, bm_layer_length(layer), order);
        for (ptrdiff_t i = 0; i < places; i++)
            sums[i] += layer->log_weight->square[order[i]];
    }
    return sums;
}

void bm_layer_prune(struct bm_ctx *ctx, struct bm_layer *layer, int branches, int length)
{
    const struct bm_parameter *old = layer->log_weight;
    ptrdiff_t old_length = bm_layer_length(layer), places = layer->form.branches * old_length;
    length = length ? MIN(length, (int)old_length) : (int)old_length;
    if (length == old_length && branches == layer->form.branches)
        return;
    struct bm_type type =
        BM_TYPE(BM_F32, layer->filters, 2, (int64_t)layer->form.parts * branches, length);
    struct bm_parameter *kept = bm_parameter_new(ctx, type, NULL);
    int32_t *index = BM_NEW(ctx, int32_t, (size_t)bm_type_count(&type));
    g_autofree ptrdiff_t *order = g_new0(ptrdiff_t, (size_t)places);
    kept->steps = old->steps;
    for (ptrdiff_t group = 0, to = 0; group < count_groups(layer); group++) {
        rank_group(layer, group * places, length, order);
        for (ptrdiff_t i = 0; i < (ptrdiff_t)branches * length; i++, to++) {
            ptrdiff_t from = order[i / length * old_length + i % length];
            index[to] = layer->index[from];
            kept->value[to] = old->value[from];
            kept->mean[to] = old->mean[from];
            kept->square[to] = old->square[from];
        }
    }
    layer->form.branches = branches;
    layer->log_weight = kept;
    layer->index = index;
}
