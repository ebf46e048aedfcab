/* Prints a hash of each vector function's results, which must not depend on the instruction set.
 * Whatever the width of a vector, the same elements meet and are hashed in the same order. */
#include <stdio.h>

#include "vf.h"
#include "vi.h"

enum { COUNT = 4096, EDGES = 16 };

static float f[2][COUNT];       /* every pair of edge values, then random ones */
static int32_t word[3][COUNT];  /* likewise */
static int32_t shift[COUNT];    /* with which word[0] * word[1] fits */
static int32_t small[2][COUNT]; /* factors, and shifts at which many of their products are ties */
static uint8_t result[4 * COUNT];

static uint32_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static void fill(void)
{
    const float floats[EDGES] = {0.0F, -0.0F, 0.5F,  -0.5F,   1.5F,     2.5F,      -2.5F, 1e-40F,
                                 1.0F, 3e9F,  -3e9F, 0x1p23F, INFINITY, -INFINITY, NAN,   3e38F};
    const uint32_t words[EDGES] = {0,          1,          0xffffffff, 0x80000000,
                                   0x7fffffff, 0x80808080, 0x7f7f7f7f, 0x80008000,
                                   0x7fff7fff, 0x00ff00ff, 0xff00ff00, 0x40000000,
                                   0x3f403f40, 0x807f807f, 0xc0000000, 3};
    for (int i = 0; i < COUNT; i++) {
        for (int k = 0; k < 3; k++) {
            int edge = (k ? i / EDGES : i) % EDGES;
            word[k][i] = (int32_t)(i < EDGES * EDGES ? words[edge] : random_bits());
            f[k % 2][i] =
                i < EDGES * EDGES ? floats[edge] : (float)(int32_t)random_bits() / 0x1p24F;
        }
        shift[i] = 32 + (int32_t)(random_bits() % 31);
        small[0][i] = (int32_t)(random_bits() % 64) - 32;
        small[1][i] = (int32_t)(random_bits() % 5);
    }
}

static void print(const char *name, int is_float)
{
    uint32_t hash = 0;
    for (int i = 0; i < COUNT; i++) {
        uint32_t bits;
        memcpy(&bits, result + 4 * i, 4);
        hash = (hash ^ hash >> 15) * 2654435761U + (is_float && bits << 1 > 0xff000000 ? 1 : bits);
    }
    printf("%08x %s\n", (unsigned)hash, name);
    memset(result, 0, sizeof result);
}

#define FLOATS(value)                                                 \
    for (int i = 0; i < COUNT; i += VF_LANES) {                       \
        vf a = vf_load(f[0] + i), b = vf_load(f[1] + i), y = (value); \
        (void)a, (void)b;                                             \
        memcpy(result + 4 * i, &y, 4 * VF_LANES);                     \
    }                                                                 \
    print(#value, 1)

#define WORDS(value)                                                                     \
    for (int i = 0; i < COUNT; i += VI_BYTES / 4) {                                      \
        vi a = vi_load(word[0] + i), b = vi_load(word[1] + i), c = vi_load(word[2] + i); \
        (void)a, (void)b, (void)c;                                                       \
        vi_store(result + 4 * i, value);                                                 \
    }                                                                                    \
    print(#value, 0)

static BM_TARGET void floats(void)
{
    FLOATS(vf_min(a, b));
    FLOATS(vf_max(a, b));
    FLOATS(vf_copysign(a, b));
    FLOATS(vf_round(a));
    FLOATS(vf_floor(a));
    FLOATS(vf_ceil(a));
    FLOATS(vf_trunc(a));
    FLOATS(vf_select(vf_equal(a, b), a, vf_splat(7)));
    FLOATS(vf_select(vf_less(a, b), a, b));
    FLOATS(vf_select(vf_less_equal(a, b), a, b));
    FLOATS(vf_select(vf_is_nan(a), b, a));
    FLOATS(vf_scale(vf_splat(1.25F),
                    vf_round(vf_max(vf_min(vf_add(a, a), vf_splat(250)), vf_splat(-250)))));
}

static BM_TARGET void words(void)
{
    const uint8_t *bytes = (const uint8_t *)word[0];
    for (int yes = 0; yes < 2; yes++) {
        vi_table table;
        vi_table_load(&table, bytes + 4 * EDGES * EDGES, 64 << yes);
        WORDS(vi_look_up(&table, 64 << yes, a));
        WORDS(vi_load_8_as_16(bytes + 2 * i, yes));
        WORDS(vi_load_8_as_32(bytes + i, yes));
        WORDS(vi_load_16_as_32(bytes + 2 * i, yes));
        WORDS(vi_scale_i32(a, b, vi_load(shift + i), yes));
        WORDS(vi_scale_i32(vi_right_i32(a, 8), vi_load(small[0] + i), vi_load(small[1] + i), yes));
    }
    WORDS(vi_round_floats(f[0] + i, 1));
    WORDS(vi_tally_sum(vi_tally_bits(vi_tally_bits(vi_splat_i32(0), a), b)));
    WORDS(vi_excess_u8(a, b));
    WORDS(vi_splat_low_byte(&(int32_t){0x12345689}));
    WORDS(vi_right_u16(a, 5));
    WORDS(vi_right_i16(a, 15));
    WORDS(vi_mul_i32(a, b));
    WORDS(vi_dot_i16(c, a, b));
    WORDS(vi_max_i8(a, b));
    WORDS(vi_mul_high_i32(a, b));
    WORDS(vi_right_each_i32(a, vi_and(b, vi_splat_i32(31))));
}

int main(void)
{
    fill();
    floats();
    words();
    return 0;
}
