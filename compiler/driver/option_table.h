/* The commands and options, as tables that the parser and --help both read. */
#ifndef BM_DRIVER_OPTION_TABLE_H
#define BM_DRIVER_OPTION_TABLE_H

#include "driver/options.h"

struct bm_command_info {
    const char *word; /* NULL for compiling */
    const char *arguments, *doc;
    const char *const *examples; /* NULL-terminated */
};
extern const struct bm_command_info bm_commands[BM_COMMANDS];

struct bm_option;

/* Reads `text`, which is NULL for a flag. False after an error. */
typedef bool bm_option_reader(struct bm_options *o, const struct bm_option *option,
                              const char *text);

struct bm_option {
    const char *name;  /* NULL in the last row */
    const char *value; /* for --help; NULL for a flag, and in brackets if optional */
    const char *doc;
    unsigned commands; /* a bit for each that takes it */
    bm_option_reader *read;
    size_t offset; /* of its field in struct bm_options */
    char letter;
    const char *heading;        /* for --help: of this row and those after it */
    const char *const *choices; /* for bm_option_choice() */
};
extern const struct bm_option bm_option_table[];

#endif
