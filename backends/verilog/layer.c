/* The table of the stages that compute, and what their folds share. */
#include "backends/verilog/layer.h"

#include "ops/integer/binary.h"

/* A line buffer takes beats of any size, unless they are padded or packed first. */
static struct bm_demand window_asks(const struct bm_node *n, const struct bm_node *x,
                                    G_GNUC_UNUSED struct bm_demand asked)
{
    struct bm_demand demand = {bm_type_count(&x->type), bm_is_padded(n) ? bm_channels_of(x) : 0};
    const struct bm_window *window = n->attrs;
    for (int i = 0; bm_is_padded(n) && i < window->kernel.n; i++)
        demand.words +=
            demand.words / x->type.dim[i + 1] * (window->pad_before.v[i] + window->pad_after.v[i]);
    return demand;
}

static struct bm_demand binary_asks(const struct bm_node *n, const struct bm_node *x,
                                    struct bm_demand asked)
{
    struct bm_demand demand = window_asks(n, x, asked);
    demand.multiple = bm_channels_of(x) / ((const struct bm_conv *)n->attrs)->groups;
    return demand;
}

const struct bm_stage_kind bm_layer_kinds[] = {
    {&bm_op_qconv, "layer", bm_stage_binary, bm_is_binary, .asks = binary_asks},
    {&bm_op_qconv, "scale", bm_stage_scaling, .suits = bm_only_scales},
    {&bm_op_qconv, "layer", bm_stage_qconv, .asks = window_asks},
    {&bm_op_bmconv, "layer", bm_stage_bmconv, .asks = window_asks},
    {&bm_op_pool_max, "max", bm_stage_pool_max, .asks = window_asks},
    {&bm_op_rescale, "scale", .build = bm_stage_rescale},
    {&bm_op_words, "scale", .build = bm_stage_words},
    {&bm_op_qsoftmax, "scores", bm_stage_softmax, .asks = window_asks},
    {&bm_op_qlogsoftmax, "scores", bm_stage_softmax, .asks = window_asks},
    {0},
};

int bm_beat_for(const struct bm_stage *stage, int64_t channels)
{
    int words = 1;
    while (stage->demand.words / words > stage->budget &&
           (channels | stage->demand.multiple) % (2 * words) == 0)
        words *= 2;
    return words;
}

bool bm_prefer_fold(struct bm_fold *best, struct bm_fold other, int64_t allowed)
{
    int64_t best_steps = MAX(best->steps, allowed);
    int64_t other_steps = MAX(other.steps, allowed);
    bool is_better = !best->cost || other_steps < best_steps ||
                     (other_steps == best_steps && other.cost < best->cost);
    if (is_better)
        *best = other;
    return is_better;
}
