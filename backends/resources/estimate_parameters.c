/* Reading an instance's parameters back from the Verilog that sets them. */
#include "backends/resources/estimator.h"

enum { HEX_DIGITS = 8 }; /* in an entry of a long list */

/* What follows ".NAME(", or NULL. */
static const char *text_of(const struct bm_instance *instance, const char *name)
{
    size_t length = strlen(name);
    for (guint i = 0; i < instance->parameters->len; i++) {
        const char *text = (const char *)instance->parameters->pdata[i] + 1;
        if (strncmp(text, name, length) == 0 && text[length] == '(')
            return text + length + 1;
    }
    return NULL;
}

/* Reads "12", "-8'd3" or "64'h0000000100000002", which is two entries. Returns what follows. */
static const char *read_number(const char *text, GArray *values)
{
    char *end;
    int64_t value = g_ascii_strtoll(text, &end, 10);
    if (g_str_has_prefix(end, "'h")) {
        for (end += 2; g_ascii_isxdigit(*end); end += HEX_DIGITS) {
            char digits[HEX_DIGITS + 1] = {0};
            value = g_ascii_strtoll(memcpy(digits, end, HEX_DIGITS), NULL, 16);
            g_array_append_val(values, value);
        }
        return end;
    }
    if (g_str_has_prefix(end, "'d"))
        value = (value < 0 ? -1 : 1) * g_ascii_strtoll(end + 2, &end, 10);
    g_array_append_val(values, value);
    return end;
}

struct bm_ints bm_list_of(const struct bm_estimator *e, const char *name)
{
    g_autoptr(GArray) printed = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const char *text = text_of(e->instance, name);
    while (text && (text = strpbrk(text, "-" G_CSET_DIGITS)))
        text = read_number(text, printed);
    int64_t *values = BM_NEW(e->ctx, int64_t, printed->len);
    for (guint i = 0; i < printed->len; i++)
        values[printed->len - 1 - i] = g_array_index(printed, int64_t, i);
    return (struct bm_ints){(int)printed->len, values};
}

double bm_value_of(const struct bm_estimator *e, const char *name)
{
    struct bm_ints list = bm_list_of(e, name);
    return list.n ? (double)list.v[0] : 0;
}

double bm_count_of(const struct bm_estimator *e, const char *name)
{
    return text_of(e->instance, name) ? bm_value_of(e, name) : 1;
}
