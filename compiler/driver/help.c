/* --help, from the tables. The man page and bash completion read this text, so two spaces part its
 * columns, and each heading ends in a colon. */
#include <stdio.h>

#include "driver/option_table.h"

static void print_usage(enum bm_command command)
{
    for (int c = 0; c < BM_COMMANDS; c++) {
        const struct bm_command_info *info = &bm_commands[c];
        g_autofree char *usage = g_strjoin(" ", info->word ? info->word : info->arguments,
                                           info->word ? info->arguments : NULL, NULL);
        if (command == BM_COMPILE || c == (int)command)
            printf("%-6s bmcc %-36s  %s\n", c == (int)command ? "Usage:" : "", usage, info->doc);
    }
}

static void print_options(enum bm_command command)
{
    const char *heading = NULL;
    for (const struct bm_option *option = bm_option_table; option->name; option++) {
        heading = option->heading ? option->heading : heading;
        if (!(option->commands & 1U << command))
            continue;
        if (heading)
            printf("\n%s:\n", g_steal_pointer(&heading));
        const char *value = option->value ? option->value : "";
        g_autofree char *spelling =
            g_strdup_printf("--%s%s%s", option->name, *value == '[' ? "" : " ", value);
        const char letter[] = {'-', option->letter, ',', '\0'};
        printf("  %-3s %-24s  %s\n", option->letter ? letter : "", spelling, option->doc);
    }
}

void bm_print_help(enum bm_command command)
{
    print_usage(command);
    puts("\nMODEL is an ONNX file, or a .bmn file in bmcc's own language.");
    if (command == BM_COMPILE)
        puts("These are the options for compiling; bmcc COMMAND --help lists another's.");
    print_options(command);
    puts("\nExamples:");
    for (const char *const *example = bm_commands[command].examples; *example; example++)
        printf("  %s\n", *example);
}
