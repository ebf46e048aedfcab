/* Parses the command line against the tables, and refuses what does not go together. */
#include "driver/options.h"

#include <getopt.h>

#include "base/text.h"
#include "driver/option_table.h"
#include "exec/program.h"
#include "passes/pipeline.h"

enum { FIRST_ROW = 256 }; /* what getopt_long() returns for a long option, less its row */

static bool suggest(struct bm_ctx *ctx, const char *prefix, const char *word, GPtrArray *words)
{
    g_ptr_array_add(words, NULL);
    const char *nearest = bm_nearest(word, (const char *const *)words->pdata);
    return nearest && bm_note(ctx, "did you mean %s%s?", prefix, nearest);
}

static bool unknown_option(struct bm_ctx *ctx, const char *word)
{
    GPtrArray *names = bm_list(ctx);
    for (const struct bm_option *option = bm_option_table; option->name; option++)
        g_ptr_array_add(names, (void *)option->name);
    char *name = bm_format(ctx, "%s", word + strspn(word, "-"));
    name[strcspn(name, "=")] = '\0';
    bm_error(ctx, NULL, "unknown option '%s'", word);
    return suggest(ctx, "--", name, names);
}

static const struct bm_option *row_for(int code)
{
    for (const struct bm_option *option = bm_option_table; option->name; option++)
        if (code == FIRST_ROW + (option - bm_option_table) || (code && code == option->letter))
            return option;
    return NULL;
}

static bool read_options(struct bm_options *o, int argc, char **argv, GPtrArray *seen)
{
    g_autoptr(GArray) longs = g_array_new(TRUE, TRUE, sizeof(struct option));
    g_autoptr(GString) letters = g_string_new(":");
    for (const struct bm_option *row = bm_option_table; row->name; row++) {
        struct option option = {row->name, no_argument, NULL, FIRST_ROW + (int)longs->len};
        if (row->value)
            option.has_arg = *row->value == '[' ? optional_argument : required_argument;
        g_array_append_val(longs, option);
        if (row->letter)
            g_string_append_printf(letters, "%c%s", row->letter, row->value ? ":" : "");
    }
    const struct option *table = &g_array_index(longs, struct option, 0);
    for (int code; (code = getopt_long(argc, argv, letters->str, table, NULL)) != -1;) {
        const struct bm_option *row = row_for(code == ':' || code == '?' ? optopt : code);
        if (!row)
            return unknown_option(o->ctx,
                                  optopt ? bm_format(o->ctx, "-%c", optopt) : argv[optind - 1]);
        if (code == ':' || code == '?')
            return bm_error(o->ctx, NULL, "--%s takes %s", row->name,
                            row->value ? row->value : "no value");
        /* An optional count needs no equals sign. */
        bool counted = !optarg && g_strcmp0(row->value, "[=N]") == 0 && optind < argc &&
                       g_regex_match_simple("^-?[0-9]+$", argv[optind], 0, 0);
        if (!row->read(o, row, counted ? argv[optind++] : optarg))
            return false;
        g_ptr_array_add(seen, (void *)row);
    }
    return true;
}

static bool read_words(struct bm_options *o, int count, char *const *words)
{
    if (count > 0 && strcmp(words[0], "help") == 0) {
        o->help = true;
        return read_words(o, count - 1, words + 1);
    }
    GPtrArray *commands = bm_list(o->ctx);
    for (int c = 1; c < BM_COMMANDS; c++) {
        g_ptr_array_add(commands, (void *)bm_commands[c].word);
        if (count > 0 && strcmp(words[0], bm_commands[c].word) == 0)
            o->command = (enum bm_command)c;
    }
    int first = o->command != BM_COMPILE;
    if (o->help || o->version)
        return true;
    if (count <= first)
        return bm_error(o->ctx, NULL, "no model is given");
    o->model = words[first];
    o->files = words + first + 1;
    o->n_files = count - first - 1;
    if (o->n_files == 0 || o->command == BM_RUN)
        return true;
    if (o->rewrite.bm && !o->rewrite.layers) {
        bm_error(o->ctx, NULL, "unexpected argument '%s'", o->files[0]);
        return bm_note(o->ctx, "layers follow --bm after an equals sign: --bm=conv");
    }
    if (o->rewrite.mlutnet.binary && !o->rewrite.mlutnet.binary_layers) {
        bm_error(o->ctx, NULL, "unexpected argument '%s'", o->files[0]);
        return bm_note(o->ctx, "layers follow --binary after an equals sign: --binary=fc");
    }
    if (first || g_file_test(o->model, G_FILE_TEST_EXISTS))
        return bm_error(o->ctx, NULL, "unexpected argument '%s'", o->files[0]);
    bm_error(o->ctx, NULL, "unknown command '%s'", o->model);
    return suggest(o->ctx, "", o->model, commands);
}

static bool check_print_after(struct bm_options *o)
{
    static const char *const stages[] = {"all", "import", "mlutnet", "bm", "quantise"};
    GPtrArray *names = bm_list(o->ctx);
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        g_ptr_array_add(names, (void *)stages[i]);
    for (const struct bm_pass *const *pass = bm_passes; *pass; pass++)
        g_ptr_array_add(names, (void *)(*pass)->name);
    g_ptr_array_add(names, NULL);
    if (g_strv_contains((const char *const *)names->pdata, o->print_after))
        return true;
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    return bm_error(o->ctx, NULL, "--print-after is '%s', but must be one of: %s", o->print_after,
                    list);
}

/* --fabric and --synth imply -t verilog. */
static bool check_fabric(struct bm_options *o, const GPtrArray *seen)
{
    const char *hardware = o->has_fabric ? "fabric" : o->synth ? "synth" : NULL;
    for (guint i = 0; hardware && o->target != BM_TARGET_VERILOG && i < seen->len; i++)
        if (((const struct bm_option *)seen->pdata[i])->letter == 't')
            return bm_error(o->ctx, NULL, "--%s needs -t verilog", hardware);
    if (o->has_fabric && o->synth)
        return bm_error(o->ctx, NULL, "--synth is for an FPGA, and --fabric for tiles: choose one");
    if (hardware)
        o->target = BM_TARGET_VERILOG;
    if (!o->has_fabric && (o->mlut.array.width || o->mlut.image || o->has_simulator))
        return bm_error(o->ctx, NULL, "--%s needs --fabric mlut",
                        o->mlut.image      ? "image"
                        : o->has_simulator ? "simulator"
                                           : "array");
    return !o->mlut.image || !o->mlut.array.width ||
           bm_error(o->ctx, NULL, "an image has its own size: drop --array");
}

static bool check_combination(struct bm_options *o, const GPtrArray *seen)
{
    struct bm_ctx *ctx = o->ctx;
    const char *word = bm_commands[o->command].word;
    for (guint i = 0; i < seen->len; i++) {
        const struct bm_option *option = seen->pdata[i];
        if (!(option->commands & 1U << o->command))
            return bm_error(ctx, NULL, "--%s has no meaning for %s", option->name,
                            word ? word : "compiling");
        if (option->offset - offsetof(struct bm_options, train) < sizeof o->train &&
            (option->offset != offsetof(struct bm_options, train.loss) || o->command != BM_EVAL))
            o->training_option = option->name;
    }
    if ((o->command == BM_TRAIN || o->command == BM_EVAL) && !o->data)
        return bm_error(ctx, NULL, "%s needs samples: add --data DIR", word);
    if (o->rewrite.mlutnet.split_layers && !o->rewrite.mlutnet.parts)
        return bm_error(ctx, NULL, "--split needs --mlutnet S");
    if (o->val && !o->data)
        return bm_error(ctx, NULL, "--val needs --data too");
    if (o->train.batch > BM_MAX_BATCH)
        return bm_error(ctx, NULL, "--batch is %d, but must be at most %d", o->train.batch,
                        BM_MAX_BATCH);
    if (o->val && o->train.holdout > 0)
        return bm_error(ctx, NULL,
                        "--val and --holdout both give the samples for validation: choose one");
    if (o->train.period && o->train.schedule != BM_EXPONENTIAL && o->train.schedule != BM_RESTARTS)
        return bm_error(ctx, NULL, "--period needs --schedule exponential or restarts");
    if (o->command == BM_TRAIN && !o->output)
        return bm_error(ctx, NULL, "train needs a file to write: add -o OUT.onnx");
    if (o->command == BM_VERIFY && o->target == BM_TARGET_DOT)
        return bm_error(ctx, NULL, "a picture cannot be run: choose another target");
    if (o->command == BM_VERIFY && o->output && (o->target != BM_TARGET_VERILOG || o->has_fabric))
        return bm_error(ctx, NULL,
                        "verify keeps its output only for -t verilog, with no fabric: drop -o");
    if (o->command == BM_COMPILE && o->target <= BM_TARGET_VERILOG && o->output &&
        g_regex_match_simple("\\.[chv]$", o->output, G_REGEX_RAW, 0) &&
        !g_file_test(o->output, G_FILE_TEST_IS_DIR))
        return bm_error(ctx, NULL, "for this target -o names a folder, and --name the files in it");
    if (o->isa && o->target != BM_TARGET_SIMD)
        return bm_error(ctx, NULL, "--isa needs -t simd");
    if (o->threads && o->target != BM_TARGET_C && o->target != BM_TARGET_SIMD)
        return bm_error(ctx, NULL, "--threads needs -t c or -t simd");
    if (o->cycles && o->target != BM_TARGET_VERILOG && o->command != BM_REPORT)
        return bm_error(ctx, NULL, "--cycles needs -t verilog");
    if (o->name && strcmp(o->name, bm_identifier(ctx, o->name)) != 0)
        return bm_error(ctx, NULL, "--name is '%s', but must be an identifier, such as %s", o->name,
                        bm_identifier(ctx, o->name));
    return (!o->print_after || check_print_after(o)) &&
           bm_override_preprocess(o, &BM_DEFAULT_PREPROCESS);
}

bool bm_override_preprocess(const struct bm_options *o, struct bm_preprocess *p)
{
    return (!o->scale || bm_preprocess_set(o->ctx, NULL, p, "scale", o->scale)) &&
           (!o->mean || bm_preprocess_set(o->ctx, NULL, p, "mean", o->mean)) &&
           (!o->std || bm_preprocess_set(o->ctx, NULL, p, "std", o->std));
}

/* Checkpoints go beside the output, unless that is a device or a folder that exists. */
static const char *checkpoint_folder(const struct bm_options *o)
{
    if (!o->output || (g_file_test(o->output, G_FILE_TEST_EXISTS) &&
                       !g_file_test(o->output, G_FILE_TEST_IS_REGULAR)))
        return bm_format(o->ctx, "%s.checkpoint", o->name);
    int length = (int)strlen(o->output);
    while (o->output[length - 1] == '/')
        length--;
    return bm_format(o->ctx, "%.*s.checkpoint", length, o->output);
}

/* Under `train`, the recipe is the float training's, and a rewrite that follows takes only what
 * describes the data. */
static void share_training(struct bm_options *o)
{
    struct bm_train_options *t = &o->train;
    t->checkpoints.folder = checkpoint_folder(o);
    o->rewrite.training = *t;
    if (o->command == BM_TRAIN)
        o->rewrite.training = (struct bm_train_options){.loss = t->loss,
                                                        .has_augmentation = t->has_augmentation,
                                                        .augmentation = t->augmentation,
                                                        .checkpoints = t->checkpoints,
                                                        .seed = t->seed};
    o->rewrite.epochs = o->rewrite.training.epochs;
}

static void fill_defaults(struct bm_options *o)
{
    if (!o->name) {
        g_autofree char *stem = g_path_get_basename(o->model);
        char *dot = strrchr(stem, '.');
        if (dot)
            *dot = '\0';
        o->name = bm_identifier(o->ctx, stem);
    }
    if (!o->isa)
        o->isa = o->target == BM_TARGET_SIMD ? bm_host_isa() : &bm_isas[BM_ISA_PORTABLE];
    if (o->threads) {
        struct bm_isa *threaded = bm_copy(o->ctx, o->isa, sizeof *o->isa);
        threaded->threads = o->threads;
        o->isa = threaded;
    }
    if (o->cycles)
        o->target = BM_TARGET_VERILOG;
    o->integer |= o->target == BM_TARGET_VERILOG;
    o->import.seed = o->calibration.seed = o->rewrite.seed = o->train.seed = o->seed;
    share_training(o);
    o->ctx->print_after = o->print_after;
}

bool bm_parse_options(struct bm_ctx *ctx, int argc, char **argv, struct bm_options *options)
{
    *options = (struct bm_options){.ctx = ctx,
                                   .rewrite.max_drop = 1,
                                   .train.checkpoints.interval = 20,
                                   .has_trained = BM_NEW(ctx, bool, 1)};
    GPtrArray *seen = bm_list(ctx);
    if (!read_options(options, argc, argv, seen) ||
        !read_words(options, argc - optind, argv + optind))
        return false;
    if (options->help || options->version)
        return true;
    if (!check_fabric(options, seen) || !check_combination(options, seen))
        return false;
    fill_defaults(options);
    return true;
}
