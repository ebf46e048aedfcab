/* Identifiers, comments, numbers, suggestions and templates. */
#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/files.h"

const char *bm_identifier(struct bm_ctx *ctx, const char *text)
{
    GString *name = bm_string(ctx);
    for (const char *c = text; *c; c++) {
        if (!g_ascii_isalnum(*c))
            continue;
        if (name->len && !g_ascii_isalnum(c[-1]))
            g_string_append_c(name, '_');
        g_string_append_c(name, *c);
    }
    if (!g_ascii_isalpha(name->str[0]))
        g_string_prepend_c(name, 'n');
    return name->str;
}

const char *bm_comment_text(struct bm_ctx *ctx, const char *text)
{
    static const char safe[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " _-+=.,:;/()[]<>#'";
    return g_strcanon(bm_format(ctx, "%s", text), safe, '_');
}

void bm_append_float(GString *out, float value)
{
    static const char *const formats[] = {"%.6g", "%.7g", "%.8g", "%.9g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "nan";
    for (size_t i = 0; i < G_N_ELEMENTS(formats) && !isnan(value); i++)
        if (strtof(g_ascii_formatd(text, sizeof text, formats[i], value), NULL) == value)
            break;
    g_string_append(out, text);
    if (!strpbrk(text, ".en"))
        g_string_append(out, ".0");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void bm_sort_names(GPtrArray *names)
{
    g_ptr_array_sort(names, compare_names);
}

const char *bm_thousands(struct bm_ctx *ctx, int64_t value)
{
    GString *text = bm_string(ctx);
    g_string_printf(text, "%" PRId64, value);
    for (gssize i = (gssize)text->len - 3; i > (value < 0); i -= 3)
        g_string_insert_c(text, i, ',');
    return text->str;
}

enum { LONGEST_WORD = 63 };

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static int edit_distance(const char *a, int m, const char *b, int n)
{
    int d[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (int i = 0; i <= m; i++) {
        for (int j = 0; j <= n; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            int change = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            d[i][j] = MIN(d[i - 1][j - 1] + change, MIN(d[i - 1][j], d[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    }
    return d[m][n];
}

const char *bm_nearest(const char *word, const char *const *candidates)
{
    int length = (int)strnlen(word, LONGEST_WORD);
    int least = (length + 2) / 3 + 1;
    const char *nearest = NULL;
    for (const char *const *c = candidates; *c; c++) {
        int distance = edit_distance(word, length, *c, (int)strnlen(*c, LONGEST_WORD));
        if (distance < least) {
            least = distance;
            nearest = *c;
        }
    }
    return nearest;
}

void bm_append_template(GString *out, const char *path, ...)
{
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    va_list args;
    va_start(args, path);
    for (char *key; (key = va_arg(args, char *));)
        g_hash_table_insert(values, key, va_arg(args, char *));
    va_end(args);

    const char *text = bm_embedded(path);
    assert(text);
    while (*text) {
        size_t length = *text == '@' ? strspn(text + 1, G_CSET_A_2_Z G_CSET_DIGITS "_") : 0;
        if (length == 0 || text[length + 1] != '@') {
            g_string_append_c(out, *text++);
            continue;
        }
        g_autofree char *key = g_strndup(text + 1, length);
        const char *value = g_hash_table_lookup(values, key);
        assert(value);
        g_string_append(out, value);
        text += length + 2;
    }
}
