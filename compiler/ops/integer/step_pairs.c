/* Pairing the steps of a layer of bytes on AVX2, where widening products to 32 bits costs as much
 * as making them. Two steps can share that if their weights are small enough that no 16-bit sum can
 * wrap, whatever the input. In most layers, nearly every step has such a partner. */
#include "ops/integer/dot_layer.h"

/* Bytes are at most 128 in size, and the weights that share a 16-bit lane may add up to this. */
enum { MOST_LOAD = -INT16_MIN / 128 };

enum { MOST_TRIES = 64 };

struct step {
    const int8_t *weights;
    int32_t offset;
    int load; /* of its heaviest lane */
};

static int lane_load(const int8_t *weights)
{
    return abs(weights[0]) + abs(weights[1]);
}

static bool can_pair(const struct step *a, const struct step *b, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += 2)
        if (lane_load(a->weights + i) + lane_load(b->weights + i) > MOST_LOAD)
            return false;
    return true;
}

static int heaviest_first(const void *a, const void *b)
{
    const struct step *x = a;
    const struct step *y = b;
    return x->load != y->load ? y->load - x->load
                              : (x->weights > y->weights) - (x->weights < y->weights);
}

static void swap(struct step *a, struct step *b)
{
    struct step kept = *a;
    *a = *b;
    *b = kept;
}

/* Moves pairs to the front, and returns how many steps they hold. The heaviest choose first. */
static int64_t find_pairs(struct step *steps, int64_t count, size_t bytes)
{
    qsort(steps, (size_t)count, sizeof *steps, heaviest_first);
    int64_t paired = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t end = MIN(i + 1 + MOST_TRIES, count);
        int64_t partner = i + 1;
        while (partner < end && !can_pair(&steps[i], &steps[partner], bytes))
            partner++;
        if (partner < end) {
            swap(&steps[i + 1], &steps[partner]);
            swap(&steps[paired++], &steps[i++]);
            swap(&steps[paired++], &steps[i]);
        }
    }
    return paired;
}

/* Reorders one block's weights, and writes its list. */
static void pair_block(int8_t *weights, size_t bytes, int64_t count, const int32_t *offsets,
                       int32_t *list)
{
    g_autofree int8_t *old = g_memdup2(weights, bytes * (size_t)count);
    g_autofree struct step *steps = g_new(struct step, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        steps[i] = (struct step){old + (size_t)i * bytes, offsets[i], 0};
        for (size_t k = 0; k < bytes; k += 2)
            steps[i].load = MAX(steps[i].load, lane_load(steps[i].weights + k));
    }
    *list++ = (int32_t)find_pairs(steps, count, bytes);
    for (int64_t i = 0; i < count; i++) {
        memcpy(weights + (size_t)i * bytes, steps[i].weights, bytes);
        list[i] = steps[i].offset;
    }
}

struct bm_ref bm_pair_steps(const struct bm_dot_layer *layer, const struct bm_filter_blocks *b,
                            const int32_t *offsets)
{
    int64_t width = b->tile.vectors * layer->lanes;
    size_t blocks = (size_t)(b->groups * bm_ceil_div(b->filters, width));
    size_t bytes = (size_t)width * BM_STEP_BYTES;
    size_t steps = (size_t)b->steps;
    int32_t *lists = BM_NEW(layer->plan->ctx, int32_t, blocks * (steps + 1));
    for (size_t i = 0; i < blocks; i++)
        pair_block((int8_t *)b->weights + i * steps * bytes, bytes, b->steps, offsets,
                   lists + i * (steps + 1));
    return bm_ref_const(layer->plan, BM_I32, blocks * (steps + 1), lists);
}
