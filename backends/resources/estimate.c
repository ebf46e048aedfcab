/* The table of estimates by module, and those of the modules that take a beat at a time. */
#include <math.h>

#include "backends/resources/estimator.h"
#include "backends/resources/resources.h"

/* LUTs for each pair of bits, in a product that is left to Yosys. */
static const double PRODUCT = 2.6;

static double beat_bits(const struct bm_stream *stream)
{
    return (double)stream->bits * stream->words;
}

/* An output register, with its handshake. */
static void stage(struct bm_estimator *e)
{
    bm_take(e, 1, 2, beat_bits(e->instance->out) + 1);
}

/* Yosys adds more than two terms with rows of full adders, of two LUTs each. */
static double adder(double terms, double bits)
{
    return terms > 1 ? (2 * terms - 3) * bits : 0;
}

static void outlet(struct bm_estimator *e)
{
    stage(e);
    bm_estimate_counter(e, bm_value_of(e, "COUNT"));
}

static void turns(struct bm_estimator *e)
{
    double period = bm_value_of(e, "PERIOD"), ways = bm_value_of(e, "WAYS");
    stage(e);
    bm_estimate_counter(e, period);
    bm_take(e, ways, 2 + bm_clog2(period), 1);
}

static void merge(struct bm_estimator *e)
{
    turns(e);
    bm_take(e, bm_value_of(e, "WAYS") - 1, beat_bits(e->instance->out), 0);
}

static void pack(struct bm_estimator *e)
{
    stage(e);
    bm_estimate_counter(e, bm_value_of(e, "BEATS"));
}

static void unpack(struct bm_estimator *e)
{
    pack(e);
    bm_take(e, (bm_value_of(e, "BEATS") - 1) * bm_value_of(e, "BITS"), 1, 1);
}

static void pad(struct bm_estimator *e)
{
    struct bm_ints counts = bm_list_of(e, "COUNTS");
    stage(e);
    for (int i = 0; i < counts.n; i++) {
        bm_estimate_counter(e, (double)counts.v[i]);
        bm_take(e, 1, 1 + bm_clog2((double)counts.v[i]), 1);
    }
    bm_take(e, 1, 4, 1);
}

static void queue(struct bm_estimator *e)
{
    int address = e->instance->rhythm.address_bits;
    bm_take(e, 1, 2.8 * address + 8, 2 * address + 3);
    bm_estimate_ram(e, 1, bm_value_of(e, "BITS"), address);
}

static void gather(struct bm_estimator *e)
{
    double address = e->instance->rhythm.address_bits;
    double width = fmax(bm_value_of(e, "JUMP_BITS"), address) + 2;
    bm_estimate_sequence(e);
    bm_take(e, 1, 5 * width + 5 * address, width + 3 * address + 1);
    bm_estimate_ram(e, 1, bm_value_of(e, "BITS"), (int)address);
}

static void taps(struct bm_estimator *e)
{
    enum { MOST_IN_REGISTERS = 8 };
    double beat = beat_bits(e->instance->in), gap = bm_count_of(e, "GAP");
    double width = (bm_value_of(e, "TAPS") - 1) * beat, count = bm_value_of(e, "COUNT");
    bm_estimate_counter(e, bm_value_of(e, "UNIT"));
    bm_estimate_counter(e, count);
    if (bm_value_of(e, "KEPT") < bm_value_of(e, "PERIOD"))
        bm_estimate_counter(e, bm_value_of(e, "PERIOD") + 1);
    bm_take(e, 1, 5 + 1.5 * bm_clog2(count), beat + 2);
    if (gap <= MOST_IN_REGISTERS || width == 0) {
        bm_take(e, gap, 0, width);
        return;
    }
    bm_take(e, bm_clog2(gap), 2, 1);
    bm_estimate_ram(e, 1, width, bm_clog2(gap));
}

static void recite(struct bm_estimator *e)
{
    bm_estimate_counter(e, bm_value_of(e, "HOLD"));
    bm_estimate_sequence(e);
}

static void lookup(struct bm_estimator *e)
{
    bm_take(e, 1, 3, 1);
    bm_estimate_rom(e, bm_count_of(e, "WORDS"), "FILE");
}

static void threshold(struct bm_estimator *e)
{
    stage(e);
    bm_estimate_sequence(e);
    bm_take(e, bm_count_of(e, "WORDS"), 1.5 * bm_value_of(e, "SUM_BITS"), 0);
}

static void join(struct bm_estimator *e)
{
    struct bm_ints widths = bm_list_of(e, "WIDTHS");
    double all = 0, sum_bits = bm_value_of(e, "SUM_BITS");
    for (int i = 0; i < widths.n; i++)
        all += (double)widths.v[i];
    stage(e);
    bm_take(e, bm_count_of(e, "WORDS"), adder(widths.n, (all / MAX(widths.n, 1) + sum_bits) / 2),
            0);
}

/* A zero point widens its operand. The first row of a product needs no adder. */
static void product(struct bm_estimator *e)
{
    double a = bm_value_of(e, "A_BITS") + (bm_value_of(e, "A_ZERO") != 0);
    double b = bm_value_of(e, "B_BITS") + (bm_value_of(e, "B_ZERO") != 0);
    stage(e);
    bm_take(e, bm_count_of(e, "WORDS"), PRODUCT * fmax(a, b) * (fmin(a, b) - 1), 0);
}

static void halve(struct bm_estimator *e)
{
    lookup(e);
    bm_take(e, 1, 1.5 * beat_bits(e->instance->in), beat_bits(e->instance->in));
}

static void line(struct bm_estimator *e)
{
    double bits = bm_value_of(e, "BITS"), sum_bits = bm_value_of(e, "SUM_BITS");
    lookup(e);
    bm_take(e, bm_count_of(e, "WORDS"),
            PRODUCT * bits * bm_value_of(e, "SLOPE_BITS") + 2 * sum_bits, bits + sum_bits);
}

static uint64_t digits_of(const struct bm_estimator *e, const char *name)
{
    struct bm_ints list = bm_list_of(e, name);
    return list.n ? (uint64_t)list.v[0] : 0;
}

/* Bits that are shifted out need only the last adder's carries. Where the scaled sum is narrower
 * than a word, little is left of the clamp. */
static void round_sums(struct bm_estimator *e)
{
    double width = bm_value_of(e, "WIDTH"), bits = bm_value_of(e, "BITS");
    double sum_bits = bm_value_of(e, "SUM_BITS"), words = bm_count_of(e, "WORDS");
    double factor_bits = bm_value_of(e, "FACTOR_BITS"), shift = bm_value_of(e, "SHIFT");
    double kept = width - shift, summed = bm_value_of(e, "TIES_TO_EVEN") != 0 ? width : kept;
    int shifts = bm_varying_bits(e, bm_value_of(e, "OFFSET_BITS"), bm_value_of(e, "SHIFT_BITS"));
    uint64_t digits = digits_of(e, "PLUS") | digits_of(e, "MINUS");
    int terms = MAX(__builtin_popcountll(digits), 1);
    double scaled = sum_bits + factor_bits + (digits ? log2((double)digits) : 0);
    bm_estimate_counter(e, bm_value_of(e, "REPEATS"));
    bm_estimate_sequence(e);
    bm_take(e, 1, 4, 3);
    bm_take(e, words, PRODUCT * sum_bits * factor_bits + (terms - 1) * (sum_bits + width), 0);
    bool adds = bm_value_of(e, "OFFSET_BITS") > 1;
    bm_take(e, words, adds * fmin(summed, sum_bits + factor_bits + 1), summed + shifts);
    bm_take(e, words, shifts * kept + (summed - kept) / 2, 0);
    bm_take(e, words, scaled - shift >= bits ? bits + fmax(kept - bits, 0) / 2 : 0, bits);
}

static void softmax(struct bm_estimator *e)
{
    double bits = bm_value_of(e, "BITS"), result_bits = bm_value_of(e, "RESULT_BITS");
    double sum_bits = 17 + bm_clog2(bm_value_of(e, "SPAN"));
    double address = e->instance->rhythm.address_bits;
    bm_estimate_window(e, bits, 1);
    bm_estimate_rom(e, 1, "FILE");
    bm_take(e, 1, 50 + 2 * address + 4 * bits + 2 * sum_bits, 20 + address + bits + sum_bits);
    if (bm_value_of(e, "LOG_STEPS") == 0) {
        bm_take(e, 1, 4 * sum_bits, sum_bits + result_bits);
        return;
    }
    int rank_bits = bm_clog2(bm_value_of(e, "LOG_STEPS") + 1);
    bm_estimate_rom(e, 1, "LOG_FILE");
    bm_take(e, 1, 6 * rank_bits + 2 * sum_bits + 3 * result_bits,
            2 * rank_bits + bits + result_bits);
}

static const struct {
    const char *module;
    void (*estimate)(struct bm_estimator *e);
} modules[] = {
    {"dot", bm_estimate_dot},
    {"fork", turns},
    {"gather", gather},
    {"halve", halve},
    {"inlet", stage},
    {"join", join},
    {"line", line},
    {"lookup", lookup},
    {"merge", merge},
    {"outlet", outlet},
    {"pack", pack},
    {"pad", pad},
    {"pool", bm_estimate_pool},
    {"product", product},
    {"queue", queue},
    {"recite", recite},
    {"round", round_sums},
    {"select", stage},
    {"softmax", softmax},
    {"sparse", bm_estimate_sparse},
    {"taps", taps},
    {"threshold", threshold},
    {"unpack", unpack},
    {"unrolled", bm_estimate_unrolled},
};

bool bm_estimate_resources(const struct bm_instance *instance, struct bm_resources *resources)
{
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        if (strcmp(modules[i].module, instance->module) != 0)
            continue;
        struct bm_estimator e = {bm_ctx_new(), .instance = instance};
        modules[i].estimate(&e);
        bm_ctx_free(e.ctx);
        *resources =
            (struct bm_resources){{llround(e.luts), llround(e.registers), llround(e.blocks)}};
        return true;
    }
    return false;
}
