/* Bytes of code for footprint.c. `make footprint` writes this file. */
enum { ARGUMENT_BYTES = 7 };

/* clang-format off */
static const struct code_bytes code_table[] = {
    {"binary.h", 1154, 1648, 0},
    {"bmconv_lanes.h", 559, 900, 100},
    {"bmconv_planes.h", 3707, 4041, 182},
    {"byte_planes.h", 248, 900, 100},
    {"depthwise.h", 1179, 900, 100},
    {"indexed.h", 500, 534, 37},
    {"panels.h", 160, 237, 84},
    {"pool.h", 606, 110, 77},
    {"product.h", 1230, 2214, 271},
    {"qconv.h", 199, 1264, 88},
    {"qconv_binary.h", 1912, 1886, 226},
    {"qconv_runs.h", 687, 558, 151},
    {"qmean.h", 517, 235, 84},
    {"qsoftmax.h", 467, 900, 100},
    {"qtable.h", 73, 0, 21},
    {"quantize.h", 500, 1939, 125},
    {"rescale.h", 2032, 3582, 271},
    {"row_product.h", 853, 1291, 0},
    {"softmax.h", 2925, 900, 100},
    {"strided.h", 0, 278, 142},
    {"unary.h", 5233, 5078, 203},
    {"word_image.h", 809, 1019, 48},
    {NULL, 500, 900, 100},
};
