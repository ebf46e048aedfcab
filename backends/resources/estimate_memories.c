/* Tables and buffers, in blocks or in logic. Yosys drops a table's constant columns first, so the
 * tables themselves are read. */
#include <math.h>

#include "backends/resources/estimator.h"
#include "backends/verilog/layer.h"

enum { LUT_ROWS = 16, DEEPEST_BLOCK = 2048 };
static const double CHOICE = 0.7; /* LUTs for each input of a wide multiplexer */

/* A $readmemh file: `depth` lines of `digits` hexadecimal digits. */
struct table {
    const char *text;
    int64_t digits, depth;
};

static struct table table_of(const struct bm_estimator *e, const char *name)
{
    const GString *text =
        e->instance->tables ? g_hash_table_lookup(e->instance->tables, name) : NULL;
    if (!text || !text->len)
        return (struct table){0};
    int64_t digits = (int64_t)strcspn(text->str, "\n");
    return (struct table){text->str, digits, (int64_t)text->len / (digits + 1)};
}

static bool bit_at(const struct table *t, int64_t row, int64_t column)
{
    char digit = t->text[row * (t->digits + 1) + t->digits - 1 - column / 4];
    return (unsigned)g_ascii_xdigit_value(digit) >> column % 4 & 1;
}

static bool varies(const struct table *t, int64_t column)
{
    for (int64_t row = 1; row < t->depth && column < 4 * t->digits; row++)
        if (bit_at(t, row, column) != bit_at(t, 0, column))
            return true;
    return false;
}

static int count_varying(const struct table *t, int64_t first, int64_t count)
{
    int varying = 0;
    for (int64_t column = first; column < first + count; column++)
        varying += varies(t, column);
    return varying;
}

int bm_varying_bits(const struct bm_estimator *e, double first, double count)
{
    struct table t = table_of(e, "FILE");
    return count_varying(&t, (int64_t)first, (int64_t)count);
}

/* A LUT for each different run of rows in a column, and multiplexers to choose among the runs.
 * Columns that are alike share those, and their register. */
static void take_logic(struct bm_estimator *e, double copies, const struct table *t)
{
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    double choices = 0;
    for (int64_t column = 0; column < 4 * t->digits; column++) {
        if (!varies(t, column))
            continue;
        char *bits = g_malloc0((size_t)t->depth + 1);
        int mixed = 0;
        for (int64_t start = 0; start < t->depth; start += LUT_ROWS) {
            unsigned run = 0, rows = (unsigned)MIN(LUT_ROWS, t->depth - start);
            for (unsigned row = 0; row < rows; row++) {
                run |= (unsigned)bit_at(t, start + row, column) << row;
                bits[start + row] = (char)('0' + (run >> row));
            }
            if (run != 0 && run != (1U << rows) - 1) {
                g_hash_table_add(runs, GUINT_TO_POINTER(run));
                mixed++;
            }
        }
        if (g_hash_table_add(columns, bits) && t->depth > LUT_ROWS)
            choices += CHOICE * mixed;
    }
    bm_take(e, copies, g_hash_table_size(runs) + choices, g_hash_table_size(columns));
}

static void take_blocks(struct bm_estimator *e, double copies, double blocks, double bits,
                        double depth)
{
    double banks = ceil(depth / DEEPEST_BLOCK);
    e->blocks += copies * blocks;
    if (banks > 1)
        bm_take(e, copies, CHOICE * banks * bits + banks, bm_clog2(banks));
}

void bm_estimate_rom(struct bm_estimator *e, double copies, const char *table)
{
    struct table t = table_of(e, table);
    int bits = count_varying(&t, 0, 4 * t.digits);
    int64_t blocks = bits ? bm_rom_blocks(bits, t.depth) : 0;
    if (blocks)
        take_blocks(e, copies, (double)blocks, bits, (double)t.depth);
    else
        take_logic(e, copies, &t);
}

void bm_estimate_sequence(struct bm_estimator *e)
{
    double depth = (double)table_of(e, "FILE").depth;
    bm_estimate_counter(e, depth);
    bm_take(e, 1, bm_clog2(depth), 0);
    bm_estimate_rom(e, 1, "FILE");
}

void bm_estimate_ram(struct bm_estimator *e, double copies, double bits, int address_bits)
{
    double depth = ldexp(1, address_bits);
    int64_t blocks = bm_ram_blocks((int64_t)bits, (int64_t)depth);
    if (blocks) {
        take_blocks(e, copies, (double)blocks, bits, depth);
        return;
    }
    bm_take(e, 1, 1.3 * depth, bits * depth);
    bm_take(e, copies, bits * depth, bits);
}
