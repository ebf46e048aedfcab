/* Nested loops over addresses. */
#include "backends/verilog/levels.h"

#include "base/whole.h"

void bm_levels_add(struct bm_levels *levels, int64_t count, int64_t stride)
{
    assert(levels->n < BM_MAX_RANK);
    levels->count[levels->n] = count;
    levels->stride[levels->n++] = stride;
}

int64_t bm_levels_steps(const struct bm_levels *levels)
{
    int64_t steps = 1;
    for (int i = 0; i < levels->n; i++)
        steps *= levels->count[i];
    return steps;
}

int64_t bm_levels_address(const struct bm_levels *levels, int64_t step)
{
    int64_t address = 0;
    for (int i = 0; i < levels->n; step /= levels->count[i++])
        address += step % levels->count[i] * levels->stride[i];
    return address;
}

struct bm_levels bm_levels_merged(const struct bm_levels *levels)
{
    struct bm_levels merged = {0};
    for (int i = 0; i < levels->n; i++) {
        int top = merged.n - 1;
        if (levels->count[i] == 1)
            continue;
        if (top >= 0 && levels->stride[i] == merged.count[top] * merged.stride[top])
            merged.count[top] *= levels->count[i];
        else
            bm_levels_add(&merged, levels->count[i], levels->stride[i]);
    }
    return merged;
}

int64_t bm_levels_jump(const struct bm_levels *levels, int level, int64_t period)
{
    int64_t jump = level < levels->n ? levels->stride[level] : period;
    for (int i = 0; i < level; i++)
        jump -= (levels->count[i] - 1) * levels->stride[i];
    return jump;
}

void bm_levels_split(const struct bm_levels *levels, int64_t ways, struct bm_levels *steps,
                     struct bm_levels *ports)
{
    *steps = *ports = (struct bm_levels){0};
    for (int i = 0; i < levels->n; i++) {
        int64_t share = bm_common_divisor(levels->count[i], ways);
        bm_levels_add(ports, share, levels->stride[i]);
        bm_levels_add(steps, levels->count[i] / share, levels->stride[i] * share);
        ways /= share;
    }
    assert(ways == 1);
}
