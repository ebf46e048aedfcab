/* Bytes of code for footprint.c. `make footprint` writes this file. */
enum { ARGUMENT_BYTES = 7 };

/* clang-format off */
static const struct code_bytes code_table[] = {
    {"bmconv_planes.h", 2798, 3544, 203},
    {"byte_planes.h", 415, 21, 78},
    {"indexed.h", 500, 0, 72},
    {"pool.h", 585, 415, 88},
    {"product.h", 1132, 2490, 407},
    {"qconv.h", 21, 0, 221},
    {"qconv_binary.h", 500, 2084, 169},
    {"qconv_vector.h", 1209, 622, 294},
    {"qmean.h", 621, 156, 117},
    {"qsoftmax.h", 534, 847, 14},
    {"quantize.h", 500, 966, 102},
    {"rescale.h", 646, 963, 405},
    {"softmax.h", 3646, 900, 100},
    {"strided.h", 107, 638, 17},
    {"unary.h", 3524, 3965, 176},
    {NULL, 500, 900, 100},
};
