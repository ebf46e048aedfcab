/* Every option, and the readers that serve only one. */
#include "driver/option_table.h"

#include "base/process.h"
#include "driver/option_value.h"

enum { MAX_THREADS = 256 };

const char *const bm_target_names[] = {"c", "simd", "verilog", "onnx", "ir", "dot", NULL};

static bool read_bits(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return g_ascii_string_to_signed(text, 10, 2, 24, NULL, NULL)
               ? bm_option_count(o, option, text)
               : bm_refuse_value(o, option, text, "a whole number from 2 to 24");
}

static bool read_threads(struct bm_options *o, const struct bm_option *option, const char *text)
{
    gint64 count = MIN(bm_cores(), MAX_THREADS);
    if (text && !g_ascii_string_to_signed(text, 10, 1, MAX_THREADS, &count, NULL))
        return bm_refuse_value(o, option, text, bm_format(o->ctx, "from 1 to %d", MAX_THREADS));
    o->threads = (int)count;
    return true;
}

static bool read_max_drop(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = bm_option_field(o, option);
    o->has_max_drop = true;
    return (bm_scan_real(text, '\0', value) && *value >= 0 && *value <= 100) ||
           bm_refuse_value(o, option, text, "from 0 to 100");
}

static bool read_range(struct bm_options *o, const struct bm_option *option, const char *text)
{
    struct bm_calibration *c = bm_option_field(o, option);
    const char *rest = bm_scan_real(text, ':', &c->input_min);
    c->has_input_range =
        rest && bm_scan_real(rest, '\0', &c->input_max) && c->input_min < c->input_max;
    return c->has_input_range || bm_refuse_value(o, option, text, "LO:HI, with LO below HI");
}

static bool read_target(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int target = bm_choose_value(o, option, text, bm_target_names);
    o->target = (enum bm_target)MAX(target, 0);
    return target >= 0;
}

static bool read_isa(struct bm_options *o, const struct bm_option *option, const char *text)
{
    const char *names[BM_ISA_COUNT] = {0};
    for (int i = 1; i < BM_ISA_COUNT; i++)
        names[i - 1] = bm_isas[i].name;
    int choice = bm_choose_value(o, option, text, names);
    o->isa = &bm_isas[choice + 1];
    return choice >= 0;
}

static bool read_decay(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return o->train.has_weight_decay = bm_option_amount(o, option, text);
}

static bool read_holdout(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = bm_option_field(o, option);
    return (bm_scan_real(text, '\0', value) && *value > 0 && *value < 1) ||
           bm_refuse_value(o, option, text, "above 0 and below 1");
}

static bool read_augment(struct bm_options *o, const struct bm_option *option, const char *text)
{
    o->train.has_augmentation = true;
    return bm_parse_augmentation(text, bm_option_field(o, option)) ||
           bm_refuse_value(
               o, option, text,
               "none, or a list such as shift=2,flip,noise=0.05,contrast=0.2, with a whole "
               "shift and the others at most 1");
}

static bool read_method(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice = bm_choose_value(o, option, text,
                                 (const char *const[]){"anneal", "layerwise", "scratch", NULL});
    o->rewrite.method = (enum bm_method)(BM_ANNEALED + choice);
    return choice >= 0;
}

static bool read_bm(struct bm_options *o, const struct bm_option *option, const char *text)
{
    o->rewrite.bm = true;
    return !text || bm_option_text(o, option, text);
}

static bool read_binary(struct bm_options *o, const struct bm_option *option, const char *text)
{
    o->rewrite.mlutnet.binary = true;
    return !text || bm_option_text(o, option, text);
}

static bool read_connection(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice = bm_choose_value(o, option, text, (const char *const[]){"neighbour", "full", NULL});
    o->rewrite.mlutnet.connection = choice > 0 ? BM_CONNECT_FULL : BM_CONNECT_NEIGHBOUR;
    return choice >= 0;
}

static bool read_activation(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice =
        bm_choose_value(o, option, text, (const char *const[]){"relu", "htanh", "sign", NULL});
    o->rewrite.mlutnet.activation = (enum bm_activation)(BM_ACTIVATION_RELU + choice);
    return choice >= 0;
}

static bool read_input_bits(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return bm_choose_value(o, option, text, (const char *const[]){"1", "8", NULL}) >= 0 &&
           bm_option_count(o, option, text);
}

static bool read_fabric(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return o->has_fabric =
               bm_choose_value(o, option, text, (const char *const[]){"mlut", NULL}) == 0;
}

static bool read_simulator(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice =
        bm_choose_value(o, option, text, (const char *const[]){"tables", "verilator", NULL});
    o->mlut.in_verilator = choice == 1;
    return o->has_simulator = choice >= 0;
}

static bool read_array(struct bm_options *o, const struct bm_option *option, const char *text)
{
    g_auto(GStrv) sides = g_strsplit(text, "x", 0);
    gint64 width;
    gint64 height;
    if (g_strv_length(sides) != 2 ||
        !g_ascii_string_to_signed(sides[0], 10, 1, BM_MAX_ARRAY_SIDE, &width, NULL) ||
        !g_ascii_string_to_signed(sides[1], 10, 1, BM_MAX_ARRAY_SIDE, &height, NULL))
        return bm_refuse_value(o, option, text,
                               bm_format(o->ctx, "WxH, each from 1 to %d", BM_MAX_ARRAY_SIDE));
    if (width * height > BM_MAX_TILES)
        return bm_refuse_value(o, option, text,
                               bm_format(o->ctx, "WxH, with at most %d tiles", BM_MAX_TILES));
    o->mlut.array = (struct bm_size){(int)width, (int)height};
    return true;
}

#define IN(command) (1U << BM_##command)
#define ALL ((1U << BM_COMMANDS) - 1)
#define TARGETED (IN(COMPILE) | IN(VERIFY) | IN(REPORT))
#define AT(field) .offset = offsetof(struct bm_options, field)

const struct bm_option bm_option_table[] = {
    {"target", "TARGET", "c, simd, verilog, onnx, ir or dot", TARGETED, read_target, AT(target),
     't', .heading = "Output"},
    {"output", "PATH", "where to write", IN(COMPILE) | IN(VERIFY) | IN(TRAIN) | IN(RUN),
     bm_option_text, AT(output), 'o'},
    {"name", "NAME", "prefix of files, symbols and modules; default the model's",
     TARGETED | IN(TRAIN), bm_option_text, AT(name)},
    {"isa", "ISA", "for simd: avx2, avx512 or neon; default this machine's", TARGETED, read_isa,
     AT(isa)},
    {"threads", "[=N]", "for c and simd: share large layers by OpenMP; bare, this machine's cores",
     TARGETED, read_threads, AT(threads)},
    {"int", NULL, "integer arithmetic; Verilog always has it", ALL, bm_option_flag, AT(integer)},
    {"cycles", "N", "for verilog: take a sample every N cycles; default 65536", TARGETED,
     bm_option_count, AT(cycles)},
    {"fabric", "mlut", "for verilog: map the design to an array of MLUT tiles", TARGETED,
     read_fabric, AT(has_fabric)},
    {"array", "WxH", "the array's columns and rows; by default bmcc finds a small one", TARGETED,
     read_array, AT(mlut.array)},
    {"image", "FILE", "run this configuration image, and map nothing", IN(VERIFY), bm_option_text,
     AT(mlut.image)},
    {"simulator", "NAME", "what runs the array: tables, the default, or verilator", IN(VERIFY),
     read_simulator, AT(mlut.in_verilator)},
    {"input-range", "LO:HI", "size integer words for inputs in this range", ALL, read_range,
     AT(calibration)},
    {"bits", "N", "give every layer's words and weights N bits; default, the fewest that will do",
     ALL, read_bits, AT(calibration.asked_bits)},

    {"dim", "SYMBOL=N", "fix an open dimension", ALL, bm_option_dim, AT(import.dims),
     .heading = "Shapes"},
    {"input-shape", "NAME=AxBxC", "fix an input's shape", ALL, bm_option_shape, AT(import.shapes)},
    {"bind", "NAME=VALUES", "make an input constant: 1,2,3 or an .npy or .pb file", ALL,
     bm_option_binding, AT(bindings)},

    {"data", "DIR", "samples for calibration, tuning and scoring", ALL, bm_option_text, AT(data),
     .heading = "Samples"},
    {"val", "DIR", "samples that the model was not trained on, to make choices on", ALL,
     bm_option_text, AT(val)},
    {"scale", "S", "8-bit samples become (byte * S - mean) / std; default 1/255", ALL,
     bm_option_text, AT(scale)},
    {"mean", "A,B,C", "one for each channel, or one for all; default 0", ALL, bm_option_text,
     AT(mean)},
    {"std", "A,B,C", "likewise; default 1", ALL, bm_option_text, AT(std)},

    {"bm", "[=LAYERS]", "rewrite to BM form: conv, all or names; bare, bmcc chooses", ALL, read_bm,
     AT(rewrite.layers), .heading = "Rewrites"},
    {"bm-method", "METHOD", "anneal, the default; or the paper's layerwise or scratch", ALL,
     read_method, AT(rewrite.method)},
    {"branches", "K", "at most K branches for each sign; 1 is the paper's neuron", ALL,
     bm_option_count, AT(rewrite.branches)},
    {"keep", "F", "keep this share of a BM layer's weights", ALL, bm_option_fraction,
     AT(rewrite.keep)},
    {"mlutnet", "S", "split fc layers into S sub-layers", ALL, bm_option_count,
     AT(rewrite.mlutnet.parts)},
    {"split", "LAYERS", "what --mlutnet splits: fc, conv, all or names", ALL, bm_option_text,
     AT(rewrite.mlutnet.split_layers)},
    {"connect", "HOW", "what a sub-layer reads: neighbour, the default, or full", ALL,
     read_connection, AT(rewrite.mlutnet.connection)},
    {"activation", "NAME", "of split layers: relu, htanh or sign; default the model's", ALL,
     read_activation, AT(rewrite.mlutnet.activation)},
    {"binary", "[=LAYERS]", "1-bit weights and activations: fc, conv, all or names", ALL,
     read_binary, AT(rewrite.mlutnet.binary_layers)},
    {"input-bits", "N", "1 or 8, for a binary first layer; default 1, unless that loses", ALL,
     read_input_bits, AT(rewrite.mlutnet.input_bits)},
    {"max-drop", "P", "accuracy points that a rewrite may cost; default 1", ALL, read_max_drop,
     AT(rewrite.max_drop)},
    {"no-tune", NULL, "rewrite without tuning, to see structure and cost", ALL, bm_option_flag,
     AT(rewrite.no_tune)},

    {"epochs", "N", "passes over the training samples", ALL, bm_option_count, AT(train.epochs),
     .heading = "Training and tuning"},
    {"batch", "N", "samples in a step", ALL, bm_option_count, AT(train.batch)},
    {"learning-rate", "R", "the highest rate of the schedule", ALL, bm_option_fraction,
     AT(train.learning_rate)},
    {"optimiser", "NAME", "adam, sgd or rmsprop; default adam", ALL, bm_option_choice,
     AT(train.optimiser), .choices = bm_optimiser_names},
    {"schedule", "NAME", "cosine, constant, exponential or restarts; default cosine", ALL,
     bm_option_choice, AT(train.schedule), .choices = bm_schedule_names},
    {"period", "N", "epochs between halvings of the rate, or to the first restart", ALL,
     bm_option_count, AT(train.period)},
    {"weight-decay", "W", "a step shrinks weights by W times the rate", ALL, read_decay,
     AT(train.weight_decay)},
    {"loss", "NAME", "cross-entropy, binary-cross-entropy or squared-error", ALL, bm_option_choice,
     AT(train.loss), .choices = bm_loss_names},
    {"augment", "LIST", "some of shift=PIXELS,flip,noise=F,contrast=F; or none", ALL, read_augment,
     AT(train.augmentation)},
    {"holdout", "F", "keep this share of the training split for validation", IN(TRAIN),
     read_holdout, AT(train.holdout)},
    {"checkpoint", "SECONDS", "how often to save training, so that it can resume; default 20", ALL,
     bm_option_amount, AT(train.checkpoints.interval)},

    {"samples", "N", "how many samples to compare on", IN(VERIFY), bm_option_count, AT(samples),
     .heading = "Other options"},
    {"json", NULL, "print JSON", IN(REPORT), bm_option_flag, AT(json)},
    {"html", "FILE", "write it all as one web page", IN(REPORT), bm_option_text, AT(html)},
    {"synth", "FAMILY", "count the Verilog's cells with Yosys: ice40, ecp5 or xilinx", IN(REPORT),
     bm_option_choice, AT(synth), .choices = bm_family_names},
    {"print-after", "PASS", "print the IR after this pass, or after all", ALL, bm_option_text,
     AT(print_after)},
    {"seed", "N", "for every random choice; default 0", ALL, bm_option_seed, AT(seed)},
    {"help", NULL, "show this", ALL, bm_option_flag, AT(help), 'h'},
    {"version", NULL, "show the version", ALL, bm_option_flag, AT(version)},
    {0},
};
