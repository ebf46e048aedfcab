/* Every command's word, usage and examples. */
#include "driver/option_table.h"

#define EXAMPLES(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct bm_command_info bm_commands[BM_COMMANDS] = {
    [BM_COMPILE] = {NULL, "MODEL [-t TARGET] [-o PATH]", "compile; the default target is c",
                    EXAMPLES("bmcc net.onnx", "bmcc net.onnx -t simd --name detector -o generated",
                             "bmcc net.onnx --bm --data mnist -t onnx -o bm.onnx",
                             "bmcc bm.onnx -t verilog --cycles 10000 -o rtl")},
    [BM_TRAIN] = {"train", "MODEL --data DIR -o OUT.onnx", "train a network",
                  EXAMPLES("bmcc train cnn2.bmn --data mnist --augment shift -o cnn2.onnx",
                           "bmcc train mlp.bmn --data mnist --mlutnet 2 --binary -o mlp.onnx")},
    [BM_EVAL] = {"eval", "MODEL --data DIR", "score a model on the test split",
                 EXAMPLES("bmcc eval net.onnx --data mnist --scale 1",
                          "bmcc eval net.onnx --data mnist --int")},
    [BM_RUN] = {"run", "MODEL INPUT... [-o DIR]", "run on .npy, .pb or image files",
                EXAMPLES("bmcc run net.onnx digit.png", "bmcc run net.onnx a.npy b.npy -o outputs",
                         "bmcc run unet.onnx page.png -o clean.png")},
    [BM_VERIFY] = {"verify", "MODEL -t TARGET [--data DIR]", "build the output, run it, compare",
                   EXAMPLES("bmcc verify net.onnx -t simd",
                            "bmcc verify net.onnx -t verilog --data mnist")},
    [BM_REPORT] = {"report", "MODEL [--json | --html FILE]", "show what each layer costs",
                   EXAMPLES("bmcc report net.onnx --cycles 10000 --synth ice40",
                            "bmcc report bm.onnx --data mnist --html bm.html")},
};
