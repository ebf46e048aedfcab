/* The modules that work on windows, and the parts that they are made of. */
#include <math.h>

#include "backends/resources/estimator.h"
#include "backends/verilog/layer.h"

void bm_estimate_counter(struct bm_estimator *e, double count)
{
    int bits = bm_clog2(count);
    bool wraps_alone = count == ldexp(1, bits);
    if (count > 1)
        bm_take(e, 1, wraps_alone ? bits : 1.3 * bits + 1, bits);
}

static void walk(struct bm_estimator *e, const char *name, double jump_bits)
{
    struct bm_ints counts = bm_list_of(e, name);
    for (int i = 0; i < counts.n; i++) {
        bm_estimate_counter(e, (double)counts.v[i]);
        bm_take(e, counts.v[i] > 1, 0.3 * jump_bits, 0);
    }
}

void bm_estimate_window(struct bm_estimator *e, double bits, double ports)
{
    int address = e->instance->rhythm.address_bits;
    double width = fmax(bm_value_of(e, "JUMP_BITS"), address) + 2;
    walk(e, "COUNTS", width);
    bm_take(e, 1, 1.5 * width + 2 * address + 6, width + 2 * address);
    bm_take(e, ports, address, 0);
    bm_estimate_ram(e, ports, bits, address);
}

/* A block RAM cannot give the old word while it is written, so Yosys delays the write. */
static void banks(struct bm_estimator *e, double bits, double ports)
{
    int address = e->instance->rhythm.address_bits;
    bm_estimate_counter(e, bm_value_of(e, "SPAN"));
    bm_take(e, 1, 14, 5);
    bm_take(e, ports, 3 * address + bits, address);
    for (int bank = 0; bank < 2; bank++)
        bm_estimate_ram(e, ports, bits, address);
    if (bm_ram_blocks((int64_t)bits, INT64_C(1) << address))
        bm_take(e, 2 * ports, bits + address, bits + address);
}

static void scan(struct bm_estimator *e, double bits)
{
    double ports = bm_count_of(e, "PORTS"), address = e->instance->rhythm.address_bits;
    walk(e, "TAP_COUNTS", address);
    bm_take(e, 1, ports * address + 4, address + 2);
    (e->instance->rhythm.is_banked ? banks : bm_estimate_window)(e, bits, ports);
}

struct tree {
    double count, bits, result_bits;
    int levels;
};

/* A comparison is a bare carry chain, and then a choice. */
static void tree(struct bm_estimator *e, double copies, struct tree t)
{
    for (int level = 1; level <= t.levels; level++) {
        double width = fmin(t.bits + level, t.result_bits), pairs = floor(t.count / 2);
        t.count -= pairs;
        bm_take(e, copies, pairs * width, t.count * width);
    }
}

static void multiply(struct bm_estimator *e, double copies, double product_bits)
{
    bm_take(e, copies, (bm_value_of(e, "BITS") + 1) * bm_value_of(e, "WEIGHT_BITS") + 1,
            product_bits);
}

static void sums(struct bm_estimator *e, double count, double adders, bool accumulates)
{
    double bits = bm_value_of(e, "SUM_BITS"), words = bm_count_of(e, "M_WORDS");
    bm_take(e, adders, accumulates * bits, 0);
    bm_take(e, count, 0, (1 + accumulates) * bits);
    bm_take(e, count - words, bits, 0);
    bm_take(e, 1, count / words + 6, count / words);
}

/* `levels` are those of its comparisons. */
static void peak(struct bm_estimator *e, double copies, double lanes, int levels, bool continues)
{
    double width = bm_value_of(e, "INDEX_BITS");
    bm_take(e, copies * lanes, bm_value_of(e, "BITS") + 1, width);
    tree(e, copies, (struct tree){lanes, width, width, levels});
    bm_take(e, copies * continues, width + 2, width);
}

static void exp_table(struct bm_estimator *e, double copies)
{
    double bits = bm_value_of(e, "EXP_BITS");
    bm_take(e, copies, bits * fmax(exp2(bm_value_of(e, "INDEX_BITS")) / 15, 1), bits);
}

void bm_estimate_dot(struct bm_estimator *e)
{
    double bits = bm_value_of(e, "BITS"), sum_bits = bm_value_of(e, "SUM_BITS");
    double row = bm_count_of(e, "ROW"), lanes = row * bm_count_of(e, "PORTS");
    double filters = bm_count_of(e, "FILTERS"), weight_bits = bm_value_of(e, "WEIGHT_BITS");
    double product_bits = fmin(bits + weight_bits, sum_bits);
    scan(e, bm_count_of(e, "GROUPS") * row * bits);
    bm_estimate_sequence(e);
    if (bm_value_of(e, "XNOR") != 0) {
        bm_take(e, filters, 2.7 * lanes * bits, bits + bm_clog2(lanes));
    } else {
        multiply(e, weight_bits > 0 ? filters * lanes : 0, product_bits);
        tree(e, filters, (struct tree){lanes, product_bits, sum_bits, bm_clog2(lanes)});
    }
    bm_take(e, 2, 0, bm_clog2(lanes) + 1);
    sums(e, filters, filters, bm_value_of(e, "TAP_INNER") > 0);
}

void bm_estimate_sparse(struct bm_estimator *e)
{
    double bits = bm_value_of(e, "BITS"), sum_bits = bm_value_of(e, "SUM_BITS");
    double filters = bm_count_of(e, "M_WORDS"), pixels = bm_count_of(e, "PIXELS");
    double units = bm_count_of(e, "UNITS"), lanes = bm_count_of(e, "LANES");
    double beat = bm_count_of(e, "S_WORDS"), ports = filters * units * lanes;
    double term_bits = bm_value_of(e, "EXP_BITS"), copies = filters * units * pixels;
    double teams = ceil(pixels / bm_count_of(e, "TURNS"));
    bm_estimate_sequence(e);
    bm_estimate_window(e, beat * pixels * bits, ports);
    bm_take(e, ports * pixels * bits, ceil(0.7 * (beat - 1)), 0);
    if (term_bits > 0) {
        double waiting = (teams < pixels) * bm_value_of(e, "INDEX_BITS");
        peak(e, copies, lanes, bm_clog2(lanes), bm_value_of(e, "CONTINUES") != 0);
        bm_take(e, filters * units, (pixels - teams) * waiting, pixels * waiting);
        exp_table(e, filters * units * teams);
        bm_take(e, filters * units + 1, 1, 2 * (bm_clog2(lanes) + 2));
    } else {
        term_bits = fmin(bits + bm_value_of(e, "WEIGHT_BITS"), sum_bits);
        multiply(e, copies, term_bits);
    }
    tree(e, filters * teams, (struct tree){units, term_bits, sum_bits, bm_clog2(units)});
    bm_take(e, 1, 2, 2 * bm_clog2(units) + 3);
    sums(e, filters * pixels, filters * teams, bm_value_of(e, "ACCUMULATES") != 0);
}

/* Of an entry of bm_unrolled's LIST. */
enum { WEIGHT_AT = 21, WEIGHT_MASK = 511, LIVE_AT = 30 };

/* The bits of a term that may be set. */
struct reach {
    int low, high;
};

/* Bits below the higher of two terms pass their adder by. */
static void shifted_terms(struct bm_estimator *e, const int64_t *entries, int64_t count)
{
    int bits = (int)bm_value_of(e, "BITS"), sum_bits = (int)bm_value_of(e, "SUM_BITS");
    g_autofree struct reach *terms = g_new0(struct reach, (size_t)count + 1);
    for (int64_t i = 0; i < count; i++) {
        int shift = (int)(entries[i] >> WEIGHT_AT & WEIGHT_MASK);
        terms[i] = (struct reach){shift, shift + bits};
    }
    for (int level = (int)bm_value_of(e, "SUM_LEVELS"); level > 0; level--) {
        for (int64_t i = 0; i < count; i += 2) {
            struct reach a = terms[i], b = terms[i + 1], sum = a;
            if (i + 1 < count) {
                sum = (struct reach){MIN(a.low, b.low), MIN(MAX(a.high, b.high) + 1, sum_bits)};
                bm_take(e, 1, sum.high - MAX(a.low, b.low), 0);
            }
            bm_take(e, 1, 0, sum.high - sum.low);
            terms[i / 2] = sum;
        }
        count = (count + 1) / 2;
    }
}

static void branch_terms(struct bm_estimator *e, const int64_t *entries, int64_t units)
{
    int64_t lanes = (int64_t)bm_count_of(e, "LANES");
    for (int64_t unit = 0; unit < units; unit++) {
        double live = 0;
        for (int64_t lane = 0; lane < lanes; lane++)
            live += (double)(entries[unit * lanes + lane] >> LIVE_AT & 1);
        peak(e, 1, fmax(live, 1), bm_clog2((double)lanes), false);
    }
    exp_table(e, (double)units);
    tree(e, 1,
         (struct tree){(double)units, bm_value_of(e, "TERM_BITS"), bm_value_of(e, "SUM_BITS"),
                       (int)bm_value_of(e, "SUM_LEVELS")});
}

void bm_estimate_unrolled(struct bm_estimator *e)
{
    struct bm_ints starts = bm_list_of(e, "STARTS"), list = bm_list_of(e, "LIST");
    int64_t lanes = (int64_t)bm_count_of(e, "LANES");
    bool is_bm = bm_value_of(e, "EXP_BITS") > 0;
    for (int f = 0; f + 1 < starts.n; f++)
        (is_bm ? branch_terms : shifted_terms)(e, list.v + starts.v[f] * lanes,
                                               starts.v[f + 1] - starts.v[f]);
    if (!is_bm)
        bm_take(e, bm_value_of(e, "S_WORDS"), bm_value_of(e, "BITS"), 0);
    bm_take(e, 1, 2, e->instance->rhythm.latency);
}

void bm_estimate_pool(struct bm_estimator *e)
{
    double bits = bm_value_of(e, "BITS"), words = bm_count_of(e, "WORDS");
    double ports = bm_count_of(e, "PORTS");
    scan(e, words * bits);
    tree(e, words, (struct tree){ports, bits, bits, bm_clog2(ports)});
    bm_take(e, words, bm_value_of(e, "TAP_INNER") > 0 ? bits + 2 : 0, bits);
    bm_take(e, 1, 3, 2 * bm_clog2(ports) + 2);
}
