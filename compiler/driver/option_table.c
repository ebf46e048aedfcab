/* Every command and option, and how each value is read. */
#include "driver/option_table.h"

#include "base/files.h"
#include "base/process.h"

enum { MAX_THREADS = 256 };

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

const char *const bm_target_names[] = {"c", "simd", "verilog", "onnx", "ir", "dot", NULL};

static void *field(struct bm_options *o, const struct bm_option *option)
{
    return (char *)o + option->offset;
}

static bool refuse(struct bm_options *o, const struct bm_option *option, const char *text,
                   const char *expected)
{
    return bm_error(o->ctx, NULL, "--%s is '%s', but must be %s", option->name, text, expected);
}

static bool read_flag(struct bm_options *o, const struct bm_option *option,
                      G_GNUC_UNUSED const char *text)
{
    return *(bool *)field(o, option) = true;
}

static bool read_text(struct bm_options *o, const struct bm_option *option, const char *text)
{
    *(const char **)field(o, option) = text;
    return *text || bm_error(o->ctx, NULL, "--%s is empty", option->name);
}

static bool read_count(struct bm_options *o, const struct bm_option *option, const char *text)
{
    gint64 count;
    if (!g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &count, NULL))
        return refuse(o, option, text, "a whole number from 1 to 2147483647");
    *(int *)field(o, option) = (int)count;
    return true;
}

static bool read_bits(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return g_ascii_string_to_signed(text, 10, 2, 24, NULL, NULL)
               ? read_count(o, option, text)
               : refuse(o, option, text, "a whole number from 2 to 24");
}

static bool read_threads(struct bm_options *o, const struct bm_option *option, const char *text)
{
    gint64 count = MIN(bm_cores(), MAX_THREADS);
    if (text && !g_ascii_string_to_signed(text, 10, 1, MAX_THREADS, &count, NULL))
        return refuse(o, option, text, bm_format(o->ctx, "from 1 to %d", MAX_THREADS));
    o->threads = (int)count;
    return true;
}

static bool read_seed(struct bm_options *o, const struct bm_option *option, const char *text)
{
    guint64 seed;
    if (!g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &seed, NULL))
        return refuse(o, option, text, "a whole number");
    *(uint64_t *)field(o, option) = seed;
    return true;
}

/* Reads a finite number that ends at the character `last`; returns what follows, or NULL. */
static const char *scan_real(const char *text, char last, float *value)
{
    char *end;
    *value = strtof(text, &end);
    return end > text && *end == last && isfinite(*value) ? end + 1 : NULL;
}

static bool read_fraction(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = field(o, option);
    return (scan_real(text, '\0', value) && *value > 0 && *value <= 1) ||
           refuse(o, option, text, "above 0 and at most 1");
}

static bool read_max_drop(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = field(o, option);
    o->has_max_drop = true;
    return (scan_real(text, '\0', value) && *value >= 0 && *value <= 100) ||
           refuse(o, option, text, "from 0 to 100");
}

static bool read_range(struct bm_options *o, const struct bm_option *option, const char *text)
{
    struct bm_calibration *c = field(o, option);
    const char *rest = scan_real(text, ':', &c->input_min);
    c->has_input_range =
        rest && scan_real(rest, '\0', &c->input_max) && c->input_min < c->input_max;
    return c->has_input_range || refuse(o, option, text, "LO:HI, with LO below HI");
}

static int choose(struct bm_options *o, const struct bm_option *option, const char *text,
                  const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], text) == 0)
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    refuse(o, option, text, bm_format(o->ctx, "one of: %s", list));
    return -1;
}

static bool read_target(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int target = choose(o, option, text, bm_target_names);
    o->target = (enum bm_target)MAX(target, 0);
    return target >= 0;
}

static bool read_isa(struct bm_options *o, const struct bm_option *option, const char *text)
{
    const char *names[BM_ISA_COUNT] = {0};
    for (int i = 1; i < BM_ISA_COUNT; i++)
        names[i - 1] = bm_isas[i].name;
    int choice = choose(o, option, text, names);
    o->isa = &bm_isas[choice + 1];
    return choice >= 0;
}

/* Reads into an enum whose 0 stands for no choice. */
static bool read_choice(struct bm_options *o, const struct bm_option *option, const char *text,
                        const char *const *names)
{
    return (*(unsigned *)field(o, option) = (unsigned)(choose(o, option, text, names) + 1)) != 0;
}

static bool read_optimiser(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_choice(o, option, text, bm_optimiser_names);
}

static bool read_schedule(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_choice(o, option, text, bm_schedule_names);
}

static bool read_loss(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_choice(o, option, text, bm_loss_names);
}

static bool read_family(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_choice(o, option, text, bm_family_names);
}

static bool read_amount(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = field(o, option);
    return (scan_real(text, '\0', value) && *value >= 0) ||
           refuse(o, option, text, "a number, 0 or more");
}

static bool read_decay(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return o->train.has_weight_decay = read_amount(o, option, text);
}

static bool read_holdout(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = field(o, option);
    return (scan_real(text, '\0', value) && *value > 0 && *value < 1) ||
           refuse(o, option, text, "above 0 and below 1");
}

static bool read_augment(struct bm_options *o, const struct bm_option *option, const char *text)
{
    o->train.has_augmentation = true;
    return bm_parse_augmentation(text, field(o, option)) ||
           refuse(o, option, text,
                  "none, or a list such as shift=2,flip,noise=0.05,contrast=0.2, with a whole "
                  "shift and the others at most 1");
}

static bool read_method(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice =
        choose(o, option, text, (const char *const[]){"anneal", "layerwise", "scratch", NULL});
    o->rewrite.method = (enum bm_method)(BM_ANNEALED + choice);
    return choice >= 0;
}

static bool read_bm(struct bm_options *o, const struct bm_option *option, const char *text)
{
    o->rewrite.bm = true;
    return !text || read_text(o, option, text);
}

static bool read_binary(struct bm_options *o, const struct bm_option *option, const char *text)
{
    o->rewrite.mlutnet.binary = true;
    return !text || read_text(o, option, text);
}

static bool read_connection(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice = choose(o, option, text, (const char *const[]){"neighbour", "full", NULL});
    o->rewrite.mlutnet.connection = choice > 0 ? BM_CONNECT_FULL : BM_CONNECT_NEIGHBOUR;
    return choice >= 0;
}

static bool read_activation(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice = choose(o, option, text, (const char *const[]){"relu", "htanh", "sign", NULL});
    o->rewrite.mlutnet.activation = (enum bm_activation)(BM_ACTIVATION_RELU + choice);
    return choice >= 0;
}

static bool read_input_bits(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return choose(o, option, text, (const char *const[]){"1", "8", NULL}) >= 0 &&
           read_count(o, option, text);
}

static bool read_fabric(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return o->has_fabric = choose(o, option, text, (const char *const[]){"mlut", NULL}) == 0;
}

static bool read_simulator(struct bm_options *o, const struct bm_option *option, const char *text)
{
    int choice = choose(o, option, text, (const char *const[]){"tables", "verilator", NULL});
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
        return refuse(o, option, text,
                      bm_format(o->ctx, "WxH, each from 1 to %d", BM_MAX_ARRAY_SIDE));
    if (width * height > BM_MAX_TILES)
        return refuse(o, option, text,
                      bm_format(o->ctx, "WxH, with at most %d tiles", BM_MAX_TILES));
    o->mlut.array = (struct bm_size){(int)width, (int)height};
    return true;
}

/* Splits NAME=VALUE at its last '=', and enters what `parse` makes of the value under the name. */
static bool read_pair(struct bm_options *o, const struct bm_option *option, const char *text,
                      void *(*parse)(struct bm_ctx *ctx, const char *value))
{
    const char *equals = strrchr(text, '=');
    void *value = equals && equals > text && equals[1] ? parse(o->ctx, equals + 1) : NULL;
    if (!value)
        return refuse(o, option, text, option->value);
    GHashTable **table = field(o, option);
    if (!*table)
        *table = bm_table(o->ctx, g_str_hash, g_str_equal);
    g_hash_table_insert(*table, bm_format(o->ctx, "%.*s", (int)(equals - text), text), value);
    return true;
}

static void *parse_size(struct bm_ctx *ctx, const char *text)
{
    gint64 size;
    return g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &size, NULL)
               ? bm_copy(ctx, &size, sizeof size)
               : NULL;
}

static void *parse_shape(struct bm_ctx *ctx, const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "x,", 0);
    int64_t *dims = BM_NEW(ctx, int64_t, g_strv_length(parts));
    struct bm_ints shape = {0, dims};
    for (; parts[shape.n]; shape.n++) {
        const int64_t *size = parse_size(ctx, parts[shape.n]);
        if (!size)
            return NULL;
        dims[shape.n] = *size;
    }
    return bm_copy(ctx, &shape, sizeof shape);
}

static void *keep_text(G_GNUC_UNUSED struct bm_ctx *ctx, const char *text)
{
    return (void *)text;
}

static bool read_dim(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_pair(o, option, text, parse_size);
}

static bool read_shape(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_pair(o, option, text, parse_shape);
}

static bool read_binding(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_pair(o, option, text, keep_text);
}

#define IN(command) (1U << BM_##command)
#define ALL ((1U << BM_COMMANDS) - 1)
#define TARGETED (IN(COMPILE) | IN(VERIFY) | IN(REPORT))
#define AT(field) .offset = offsetof(struct bm_options, field)

const struct bm_option bm_option_table[] = {
    {"target", "TARGET", "c, simd, verilog, onnx, ir or dot", TARGETED, read_target, AT(target),
     't', .heading = "Output"},
    {"output", "PATH", "where to write", IN(COMPILE) | IN(VERIFY) | IN(TRAIN) | IN(RUN), read_text,
     AT(output), 'o'},
    {"name", "NAME", "prefix of files, symbols and modules; default the model's",
     TARGETED | IN(TRAIN), read_text, AT(name)},
    {"isa", "ISA", "for simd: avx2, avx512 or neon; default this machine's", TARGETED, read_isa,
     AT(isa)},
    {"threads", "[=N]", "for c and simd: share large layers by OpenMP; bare, this machine's cores",
     TARGETED, read_threads, AT(threads)},
    {"int", NULL, "integer arithmetic; Verilog always has it", ALL, read_flag, AT(integer)},
    {"cycles", "N", "for verilog: take a sample every N cycles; default 65536", TARGETED,
     read_count, AT(cycles)},
    {"fabric", "mlut", "for verilog: map the design to an array of MLUT tiles", TARGETED,
     read_fabric, AT(has_fabric)},
    {"array", "WxH", "the array's columns and rows; by default bmcc finds a small one", TARGETED,
     read_array, AT(mlut.array)},
    {"image", "FILE", "run this configuration image, and map nothing", IN(VERIFY), read_text,
     AT(mlut.image)},
    {"simulator", "NAME", "what runs the array: tables, the default, or verilator", IN(VERIFY),
     read_simulator, AT(mlut.in_verilator)},
    {"input-range", "LO:HI", "size integer words for inputs in this range", ALL, read_range,
     AT(calibration)},
    {"bits", "N", "give every layer's words and weights N bits; default, the fewest that will do",
     ALL, read_bits, AT(calibration.asked_bits)},

    {"dim", "SYMBOL=N", "fix an open dimension", ALL, read_dim, AT(import.dims),
     .heading = "Shapes"},
    {"input-shape", "NAME=AxBxC", "fix an input's shape", ALL, read_shape, AT(import.shapes)},
    {"bind", "NAME=VALUES", "make an input constant: 1,2,3 or an .npy or .pb file", ALL,
     read_binding, AT(bindings)},

    {"data", "DIR", "samples for calibration, tuning and scoring", ALL, read_text, AT(data),
     .heading = "Samples"},
    {"val", "DIR", "samples that the model was not trained on, to make choices on", ALL, read_text,
     AT(val)},
    {"scale", "S", "8-bit samples become (byte * S - mean) / std; default 1/255", ALL, read_text,
     AT(scale)},
    {"mean", "A,B,C", "one for each channel, or one for all; default 0", ALL, read_text, AT(mean)},
    {"std", "A,B,C", "likewise; default 1", ALL, read_text, AT(std)},

    {"bm", "[=LAYERS]", "rewrite to BM form: conv, all or names; bare, bmcc chooses", ALL, read_bm,
     AT(rewrite.layers), .heading = "Rewrites"},
    {"bm-method", "METHOD", "anneal, the default; or the paper's layerwise or scratch", ALL,
     read_method, AT(rewrite.method)},
    {"branches", "K", "at most K branches for each sign; 1 is the paper's neuron", ALL, read_count,
     AT(rewrite.branches)},
    {"keep", "F", "keep this share of a BM layer's weights", ALL, read_fraction, AT(rewrite.keep)},
    {"mlutnet", "S", "split fc layers into S sub-layers", ALL, read_count,
     AT(rewrite.mlutnet.parts)},
    {"split", "LAYERS", "what --mlutnet splits: fc, conv, all or names", ALL, read_text,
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
    {"no-tune", NULL, "rewrite without tuning, to see structure and cost", ALL, read_flag,
     AT(rewrite.no_tune)},

    {"epochs", "N", "passes over the training samples", ALL, read_count, AT(train.epochs),
     .heading = "Training and tuning"},
    {"batch", "N", "samples in a step", ALL, read_count, AT(train.batch)},
    {"learning-rate", "R", "the highest rate of the schedule", ALL, read_fraction,
     AT(train.learning_rate)},
    {"optimiser", "NAME", "adam, sgd or rmsprop; default adam", ALL, read_optimiser,
     AT(train.optimiser)},
    {"schedule", "NAME", "cosine, constant, exponential or restarts; default cosine", ALL,
     read_schedule, AT(train.schedule)},
    {"period", "N", "epochs between halvings of the rate, or to the first restart", ALL, read_count,
     AT(train.period)},
    {"weight-decay", "W", "a step shrinks weights by W times the rate", ALL, read_decay,
     AT(train.weight_decay)},
    {"loss", "NAME", "cross-entropy, binary-cross-entropy or squared-error", ALL, read_loss,
     AT(train.loss)},
    {"augment", "LIST", "some of shift=PIXELS,flip,noise=F,contrast=F; or none", ALL, read_augment,
     AT(train.augmentation)},
    {"holdout", "F", "keep this share of the training split for validation", IN(TRAIN),
     read_holdout, AT(train.holdout)},
    {"checkpoint", "SECONDS", "how often to save training, so that it can resume; default 20", ALL,
     read_amount, AT(train.checkpoints.interval)},

    {"samples", "N", "how many samples to compare on", IN(VERIFY), read_count, AT(samples),
     .heading = "Other options"},
    {"json", NULL, "print JSON", IN(REPORT), read_flag, AT(json)},
    {"html", "FILE", "write it all as one web page", IN(REPORT), read_text, AT(html)},
    {"synth", "FAMILY", "count the Verilog's cells with Yosys: ice40, ecp5 or xilinx", IN(REPORT),
     read_family, AT(synth)},
    {"print-after", "PASS", "print the IR after this pass, or after all", ALL, read_text,
     AT(print_after)},
    {"seed", "N", "for every random choice; default 0", ALL, read_seed, AT(seed)},
    {"help", NULL, "show this", ALL, read_flag, AT(help), 'h'},
    {"version", NULL, "show the version", ALL, read_flag, AT(version)},
    {0},
};
