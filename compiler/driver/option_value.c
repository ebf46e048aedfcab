/* Flags, texts, numbers, choices and NAME=VALUE pairs on the command line. */
#include "driver/option_value.h"

void *bm_option_field(struct bm_options *o, const struct bm_option *option)
{
    return (char *)o + option->offset;
}

bool bm_refuse_value(struct bm_options *o, const struct bm_option *option, const char *text,
                     const char *expected)
{
    return bm_error(o->ctx, NULL, "--%s is '%s', but must be %s", option->name, text, expected);
}

bool bm_option_flag(struct bm_options *o, const struct bm_option *option,
                    G_GNUC_UNUSED const char *text)
{
    return *(bool *)bm_option_field(o, option) = true;
}

bool bm_option_text(struct bm_options *o, const struct bm_option *option, const char *text)
{
    *(const char **)bm_option_field(o, option) = text;
    return *text || bm_error(o->ctx, NULL, "--%s is empty", option->name);
}

bool bm_option_count(struct bm_options *o, const struct bm_option *option, const char *text)
{
    gint64 count;
    if (!g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &count, NULL))
        return bm_refuse_value(o, option, text, "a whole number from 1 to 2147483647");
    *(int *)bm_option_field(o, option) = (int)count;
    return true;
}

bool bm_option_seed(struct bm_options *o, const struct bm_option *option, const char *text)
{
    guint64 seed;
    if (!g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &seed, NULL))
        return bm_refuse_value(o, option, text, "a whole number");
    *(uint64_t *)bm_option_field(o, option) = seed;
    return true;
}

const char *bm_scan_real(const char *text, char last, float *value)
{
    char *end;
    *value = strtof(text, &end);
    return end > text && *end == last && isfinite(*value) ? end + 1 : NULL;
}

bool bm_option_fraction(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = bm_option_field(o, option);
    return (bm_scan_real(text, '\0', value) && *value > 0 && *value <= 1) ||
           bm_refuse_value(o, option, text, "above 0 and at most 1");
}

bool bm_option_amount(struct bm_options *o, const struct bm_option *option, const char *text)
{
    float *value = bm_option_field(o, option);
    return (bm_scan_real(text, '\0', value) && *value >= 0) ||
           bm_refuse_value(o, option, text, "a number, 0 or more");
}

int bm_choose_value(struct bm_options *o, const struct bm_option *option, const char *text,
                    const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], text) == 0)
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    bm_refuse_value(o, option, text, bm_format(o->ctx, "one of: %s", list));
    return -1;
}

bool bm_option_choice(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return (*(unsigned *)bm_option_field(o, option) =
                (unsigned)(bm_choose_value(o, option, text, option->choices) + 1)) != 0;
}

/* Splits NAME=VALUE at its last '=', and enters what `parse` makes of the value under the name. */
static bool read_pair(struct bm_options *o, const struct bm_option *option, const char *text,
                      void *(*parse)(struct bm_ctx *ctx, const char *value))
{
    const char *equals = strrchr(text, '=');
    void *value = equals && equals > text && equals[1] ? parse(o->ctx, equals + 1) : NULL;
    if (!value)
        return bm_refuse_value(o, option, text, option->value);
    GHashTable **table = bm_option_field(o, option);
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

bool bm_option_dim(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_pair(o, option, text, parse_size);
}

bool bm_option_shape(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_pair(o, option, text, parse_shape);
}

bool bm_option_binding(struct bm_options *o, const struct bm_option *option, const char *text)
{
    return read_pair(o, option, text, keep_text);
}
