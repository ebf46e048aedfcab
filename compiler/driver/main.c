/* The only place that prints diagnostics and chooses the exit status. */
#include <errno.h>
#include <stdio.h>

#include "driver/commands.h"
#include "train/ranks.h"

enum { DONE, FAILED, BAD_USAGE };

static bool (*const commands[BM_COMMANDS])(const struct bm_options *) = {
    [BM_COMPILE] = bm_command_compile, [BM_TRAIN] = bm_command_train,
    [BM_EVAL] = bm_command_eval,       [BM_RUN] = bm_command_run,
    [BM_VERIFY] = bm_command_verify,   [BM_REPORT] = bm_command_report,
};

static int run(struct bm_ctx *ctx, int argc, char **argv)
{
    struct bm_options options;
    if (!bm_parse_options(ctx, argc, argv, &options)) {
        bm_note(ctx, "bmcc --help lists the commands and options");
        return BAD_USAGE;
    }
    bool ok = true;
    if (options.help)
        bm_print_help(options.command);
    else if (options.version)
        puts("bmcc " PACKAGE_VERSION);
    else
        ok = (options.command != BM_TRAIN || bm_ranks_start(ctx)) &&
             commands[options.command](&options);
    if (fflush(stdout) != 0 || ferror(stdout))
        ok = bm_error(ctx, NULL, "cannot write to standard output: %s", g_strerror(errno));
    bm_ranks_finish(ok);
    if (ok && *options.has_trained && bm_rank() == 0)
        bm_checkpoints_remove(&options.train.checkpoints);
    return ok ? DONE : FAILED;
}

int main(int argc, char **argv)
{
    struct bm_ctx *ctx = bm_ctx_new();
    int status = run(ctx, argc, argv);
    fputs(ctx->diagnostics->str, stderr);
    bm_ctx_free(ctx);
    return status;
}
