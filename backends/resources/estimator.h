/* Estimating one instance for iCE40, from its parameters and tables.
 *
 * Each function stands for the module in rtl/ of its name, and adds up what Yosys makes of it. An
 * adder, a counter or a two-way choice takes a LUT4 a bit, since carry chains, enables and resets
 * come free. Figures that are not whole were measured on small designs. */
#ifndef BM_BACKENDS_RESOURCES_ESTIMATOR_H
#define BM_BACKENDS_RESOURCES_ESTIMATOR_H

#include "backends/verilog/netlist.h"

struct bm_estimator {
    struct bm_ctx *ctx;
    const struct bm_instance *instance;
    double luts, registers, blocks;
};

static inline void bm_take(struct bm_estimator *e, double copies, double luts, double registers)
{
    e->luts += copies * luts;
    e->registers += copies * registers;
}

/* Verilog's $clog2. */
static inline int bm_clog2(double count)
{
    return count > 1 ? bm_unsigned_bits((int64_t)count - 1) : 0;
}

/* A parameter: 0 if it is not given, or with bm_count_of() 1. A list starts at its lowest bits. */
double bm_value_of(const struct bm_estimator *e, const char *name);
double bm_count_of(const struct bm_estimator *e, const char *name);
struct bm_ints bm_list_of(const struct bm_estimator *e, const char *name);

/* Memories, with their output registers. A table is named by the parameter that has its file. The
 * copies of a RAM are all written alike. */
void bm_estimate_rom(struct bm_estimator *e, double copies, const char *table);
void bm_estimate_sequence(struct bm_estimator *e);
void bm_estimate_ram(struct bm_estimator *e, double copies, double bits, int address_bits);

/* How many of these columns of the table FILE are not constant. */
int bm_varying_bits(const struct bm_estimator *e, double first, double count);

void bm_estimate_counter(struct bm_estimator *e, double count);
void bm_estimate_window(struct bm_estimator *e, double bits, double ports);

/* The instances that read a window, or stand for a whole layer. */
void bm_estimate_dot(struct bm_estimator *e);
void bm_estimate_sparse(struct bm_estimator *e);
void bm_estimate_unrolled(struct bm_estimator *e);
void bm_estimate_pool(struct bm_estimator *e);

#endif
