/* The sizes of line buffers and queues. */
#include "backends/verilog/buffers.h"

/* Shrinking stops trying after this many steps of the timing model, a few seconds' worth. */
static const int64_t max_effort = 400000000;

/* The address bits of a buffer that is sure to get `words` in, though they come in whole beats. */
static int bits_to_hold(const struct bm_instance *instance, int64_t words)
{
    return bm_unsigned_bits(MAX(words, 2) + instance->in->words - 2);
}

/* Enough for the next window to arrive while one is in use. */
static int64_t overlapping_words(const struct bm_rhythm *r)
{
    int64_t largest_jump = 0;
    for (int level = 0; level <= r->positions.n; level++)
        largest_jump = MAX(largest_jump, bm_levels_jump(&r->positions, level, r->period));
    return r->span + largest_jump;
}

void bm_make_roomy(struct bm_netlist *netlist)
{
    for (guint i = 0; i < netlist->instances->len; i++) {
        struct bm_instance *instance = netlist->instances->pdata[i];
        if (instance->rhythm.span && !instance->rhythm.is_banked)
            instance->rhythm.address_bits = bits_to_hold(instance, 2 * instance->rhythm.words + 8);
    }
}

/* Keeps a smaller buffer if the target still holds. */
static bool try_bits(const struct bm_netlist *netlist, struct bm_timing *best, struct bm_rhythm *r,
                     int bits, int64_t target, int64_t *effort)
{
    if (bits >= r->address_bits || *effort > max_effort)
        return false;
    int old_bits = r->address_bits;
    r->address_bits = bits;
    struct bm_timing timing = bm_time_netlist(netlist);
    *effort += timing.effort;
    if (timing.cycles > target) {
        r->address_bits = old_bits;
        return false;
    }
    *best = timing;
    return true;
}

/* In two sweeps, so that no buffer gives up its overlap at the cost of another's staying huge. */
struct bm_timing bm_size_buffers(struct bm_netlist *netlist, int64_t target)
{
    GPtrArray *instances = netlist->instances;
    int64_t effort = 0;
    struct bm_timing timing = bm_time_netlist(netlist);
    for (int sweep = 0; sweep < 2; sweep++) {
        for (guint i = 0; i < instances->len; i++) {
            struct bm_instance *instance = instances->pdata[i];
            struct bm_rhythm *r = &instance->rhythm;
            int64_t words = sweep == 0 ? overlapping_words(r) : r->span;
            int bits = bits_to_hold(instance, MAX(words, r->least_words));
            while (r->span && !r->is_banked && bits < r->address_bits &&
                   !try_bits(netlist, &timing, r, bits, target, &effort))
                bits++;
        }
    }
    return timing;
}
