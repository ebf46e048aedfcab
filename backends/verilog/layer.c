/* The table of the stages that compute, and what their folds share. */
#include "backends/verilog/layer.h"

#include "base/whole.h"
#include "ops/integer/binary.h"

/* Memories go to blocks as Yosys decides: if that is cheaper than registers, or than LUT4s of 16
 * bits, at SYNTHESIS_PRICE a block. Chips run short of blocks sooner than that suggests. */
enum { BLOCK_BITS = 4096, WIDEST_BLOCK = 16, NARROWEST_BLOCK = 2, LUT_BITS = 16 };
enum { SYNTHESIS_PRICE = 64, BLOCK_COST = 96 };

static int64_t padded_words(const struct bm_node *n)
{
    return bm_is_padded(n) ? bm_frame_of(n, bm_last_dim(n->in[0]), 1).beats
                           : bm_type_count(&n->in[0]->type);
}

static struct bm_demand window_asks(const struct bm_node *n, G_GNUC_UNUSED const struct bm_node *x,
                                    G_GNUC_UNUSED struct bm_demand asked)
{
    return (struct bm_demand){.words = padded_words(n)};
}

const struct bm_stage_kind bm_layer_kinds[] = {
    {&bm_op_qconv, "layer", bm_stage_binary, bm_is_binary, .asks = window_asks},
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

int bm_beat_within(const struct bm_stage *stage, int64_t channels, int64_t words)
{
    int64_t beat = CLAMP((words - 1) / MAX(stage->budget, 1) + 1, 1, channels);
    while (channels % beat)
        beat++;
    return (int)beat;
}

int bm_beat_for(const struct bm_stage *stage, int64_t channels)
{
    return bm_beat_within(stage, channels, stage->demand.words);
}

/* A divisor of the beat that comes needs the simplest gearbox. */
int bm_arriving_beat(const struct bm_stage *stage, const struct bm_stream *in, int64_t channels)
{
    int64_t words = padded_words(stage->node);
    int64_t shared = bm_common_divisor(in->words, channels);
    return bm_beat_within(stage, words / shared <= stage->budget ? shared : channels, words);
}

const struct bm_stream *bm_arriving(const struct bm_stage *stage, const struct bm_stream *in,
                                    int64_t channels)
{
    return bm_rebeat(stage, in, bm_arriving_beat(stage, in, channels));
}

int64_t bm_layer_budget(const struct bm_stage *stage)
{
    return MAX(stage->budget, bm_frame_of(stage->node, 1, 1).beats);
}

bool bm_prefer_fold(struct bm_fold *best, struct bm_fold other, int64_t allowed)
{
    int64_t best_cycles = MAX(best->cycles, allowed);
    int64_t other_cycles = MAX(other.cycles, allowed);
    bool is_better = !best->cost || other_cycles < best_cycles ||
                     (other_cycles == best_cycles && other.cost < best->cost);
    if (is_better)
        *best = other;
    return is_better;
}

static int64_t blocks_for(int64_t bits, int64_t depth)
{
    int64_t blocks = INT64_MAX;
    for (int64_t width = NARROWEST_BLOCK; width <= WIDEST_BLOCK; width *= 2)
        blocks = MIN(blocks, ((bits - 1) / width + 1) * ((depth - 1) / (BLOCK_BITS / width) + 1));
    return blocks;
}

int64_t bm_ram_blocks(int64_t bits, int64_t depth)
{
    int64_t blocks = blocks_for(bits, depth);
    return bits * depth <= blocks * SYNTHESIS_PRICE ? 0 : blocks;
}

int64_t bm_rom_blocks(int64_t bits, int64_t depth)
{
    int64_t blocks = blocks_for(bits, depth);
    return bits * depth <= blocks * SYNTHESIS_PRICE * LUT_BITS ? 0 : blocks;
}

int64_t bm_ram_cost(int64_t bits, int64_t depth)
{
    int64_t blocks = bm_ram_blocks(bits, depth);
    return blocks ? blocks * BLOCK_COST : bits * depth;
}

/* A ring holds a little more than its window, and has a power of two of beats. */
int64_t bm_ring_cost(int64_t bits, int64_t span)
{
    return bm_ram_cost(bits, INT64_C(1) << bm_unsigned_bits(span + span / 4));
}

int64_t bm_rom_cost(int64_t bits, int64_t depth)
{
    int64_t blocks = bm_rom_blocks(bits, depth);
    return blocks ? blocks * BLOCK_COST : bits * (2 * depth - 1) / LUT_BITS;
}

int64_t bm_product_cost(int bits, int weight_bits)
{
    return (bits + 1) * weight_bits + bits + weight_bits + 1;
}

int64_t bm_round_cost(int sum_bits)
{
    return 5 * (int64_t)sum_bits + 20;
}

int bm_tree_levels(int64_t count)
{
    return count > 1 ? bm_unsigned_bits(count - 1) : 0;
}
