/* Nested loops over addresses, as the hardware's counters walk them. */
#ifndef BM_BACKENDS_VERILOG_LEVELS_H
#define BM_BACKENDS_VERILOG_LEVELS_H

#include "ir/type.h"

/* Level 0 is the innermost. With no levels there is one step, at address 0. */
struct bm_levels {
    int n;
    int64_t count[BM_MAX_RANK], stride[BM_MAX_RANK];
};

/* Adds an outer level. */
void bm_levels_add(struct bm_levels *levels, int64_t count, int64_t stride);

int64_t bm_levels_steps(const struct bm_levels *levels);
int64_t bm_levels_address(const struct bm_levels *levels, int64_t step);

/* The same addresses in the fewest levels, which may be none. */
struct bm_levels bm_levels_merged(const struct bm_levels *levels);

/* What the address gains when `level` counts up. Level n is the return to the start, which has then
 * moved on by `period`. */
int64_t bm_levels_jump(const struct bm_levels *levels, int level, int64_t period);

/* Shares the steps among `ways` ports, which must divide their number: each address is one of
 * `steps` plus one of `ports`. The split depends only on the counts. */
void bm_levels_split(const struct bm_levels *levels, int64_t ways, struct bm_levels *steps,
                     struct bm_levels *ports);

#endif
