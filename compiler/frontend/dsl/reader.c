/* From a file's bytes to the tokens that the parser sees.
 *
 * No word is reserved: a keyword is one only where a name could not stand, so operators, attributes
 * and tensors may have any name. A newline ends a statement unless that plainly goes on. */
#include "frontend/dsl/reader.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum { MAX_SOURCE_MIB = 1024, LONGEST_NAME = 200, LONGEST_QUOTED_LINE = 1000 };

/* In the order of their tokens, from TOKEN_BMN. */
static const char *const statement_keywords[] = {
    "bmn",   "input", "output", "dim", "meta", "data", "weights",
    "block", "layer", "return", "if",  "for",  NULL,
};
G_STATIC_ASSERT(TOKEN_FOR - TOKEN_BMN + 2 == G_N_ELEMENTS(statement_keywords));

void bm_reader_advance(struct bm_reader *r, int bytes)
{
    r->scanned.loc = r->place;
    for (; bytes > 0; bytes--)
        r->place.column += (*r->cursor++ & 0xC0) != 0x80;
}

void bm_reader_start_line(struct bm_reader *r)
{
    r->place.line++;
    r->place.column = 1;
    r->place.text = strcspn(r->cursor, "\r\n") <= LONGEST_QUOTED_LINE ? r->cursor : NULL;
}

int bm_reader_refuse(struct bm_reader *r, const char *message)
{
    bm_error(r->ctx, &r->scanned.loc, "%s", message);
    return TOKEN_BM_DSL_error;
}

int bm_reader_stray(struct bm_reader *r)
{
    const char *start = r->cursor - 1;
    gunichar c = g_utf8_get_char_validated(start, -1);
    if (!g_unichar_validate(c))
        return bm_reader_refuse(r, bm_format(r->ctx,
                                             "the byte 0x%02X is not UTF-8; save the file as UTF-8",
                                             (unsigned char)*start));
    if (g_ascii_isgraph(*start))
        return bm_reader_refuse(r, bm_format(r->ctx, "'%c' has no meaning here", *start));
    return bm_reader_refuse(
        r, bm_format(r->ctx, "the character U+%04X can stand only in a string or a comment", c));
}

int bm_reader_name(struct bm_reader *r, const char *text)
{
    if (strlen(text) > LONGEST_NAME)
        return bm_reader_refuse(
            r, bm_format(r->ctx, "this name is past the limit of %d characters", LONGEST_NAME));
    r->scanned.value.TOKEN_NAME = bm_copy(r->ctx, text, strlen(text) + 1);
    return TOKEN_NAME;
}

int bm_reader_integer(struct bm_reader *r, const char *text)
{
    guint64 magnitude = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, (guint64)INT64_MAX + 1, &magnitude, NULL))
        return bm_reader_refuse(r, "this integer does not fit in 64 bits");
    if (magnitude > INT64_MAX)
        return TOKEN_TWO_TO_THE_63;
    r->scanned.value.TOKEN_INTEGER = (int64_t)magnitude;
    return TOKEN_INTEGER;
}

int bm_reader_real(struct bm_reader *r, const char *text)
{
    double real = g_ascii_strtod(text, NULL);
    if (isinf(real))
        return bm_reader_refuse(r, "this number is too large; infinity is written inf");
    /* Rounding to double and then to float can miss the nearest float, which a dump relies on. */
    float nearest = strtof(text, NULL);
    r->scanned.value.TOKEN_REAL = (float)real == nearest ? real : nextafter(real, nearest);
    return TOKEN_REAL;
}

/* The byte that the escape at *c stands for, or 0. Leaves *c at its last character. */
static int escaped(const char **c)
{
    const char *escape = ++*c;
    if (*escape != 'x')
        return strchr("\\\"'", *escape) ? *escape : 0;
    if (!g_ascii_isxdigit(escape[1]) || !g_ascii_isxdigit(escape[2]))
        return 0;
    *c += 2;
    return g_ascii_xdigit_value(escape[1]) * 16 + g_ascii_xdigit_value(escape[2]);
}

int bm_reader_string(struct bm_reader *r, const char *text, int length, int quote_bytes)
{
    char *string = BM_NEW(r->ctx, char, (size_t)length);
    r->scanned.value.TOKEN_STRING = string;
    for (const char *c = text + quote_bytes; c < text + length - quote_bytes; c++) {
        int byte = *c == '\\' ? escaped(&c) : *c;
        if (!byte)
            return bm_reader_refuse(r, "a backslash in a string starts \\\\, \\\", \\' or \\xNN; "
                                       "paths are written with '/'");
        *string++ = (char)byte;
    }
    return TOKEN_STRING;
}

/* The kind of the next token, which is r->scanned. */
static int peek(struct bm_reader *r)
{
    if (!r->looked_ahead)
        r->scanned.kind = bm_scan(r->scanner);
    r->looked_ahead = true;
    return r->scanned.kind;
}

static struct bm_token take(struct bm_reader *r)
{
    peek(r);
    r->looked_ahead = false;
    return r->scanned;
}

static bool is_one_of(int kind, const char *characters)
{
    return kind > 0 && kind <= CHAR_MAX && strchr(characters, kind);
}

static bool is_name(const struct bm_token *token, const char *name)
{
    return token->kind == TOKEN_NAME && strcmp(token->value.TOKEN_NAME, name) == 0;
}

/* Whether the statement goes on past a newline. Skips any blank lines that follow. */
static bool goes_on(struct bm_reader *r)
{
    while (peek(r) == TOKEN_NEWLINE)
        take(r);
    int last = r->last.kind;
    if (peek(r) == TOKEN_END)
        return false;
    return r->open > 0 || is_one_of(last, "-+*/,={") || last == TOKEN_AND || last == TOKEN_OR ||
           is_one_of(peek(r), "-+{}") || (last == '}' && is_name(&r->scanned, "else"));
}

static bool ends_statement(int kind)
{
    return kind == TOKEN_NEWLINE || is_one_of(kind, ";{");
}

static int keyword_or_name(struct bm_reader *r, const struct bm_token *token)
{
    int last = r->last.kind;
    enum bm_dtype dtype;
    if (bm_dtype_parse(token->value.TOKEN_NAME, &dtype) && peek(r) == '[')
        return TOKEN_DTYPE;
    if (last == '}' && is_name(token, "else"))
        return TOKEN_ELSE;
    if (last == ']' && is_name(token, "word"))
        return TOKEN_WORD;
    if (r->previous.kind == TOKEN_FOR && is_name(token, "in"))
        return TOKEN_IN;
    if (!ends_statement(last) && last != TOKEN_ELSE)
        return TOKEN_NAME;
    for (int i = 0; statement_keywords[i]; i++)
        if (is_name(token, statement_keywords[i]) && !is_one_of(peek(r), "=:,}"))
            return TOKEN_BMN + i;
    return TOKEN_NAME;
}

int bm_dsl_lex(BM_DSL_STYPE *value, struct bm_loc *loc, struct bm_reader *r)
{
    struct bm_token token = take(r);
    if (token.kind == TOKEN_NEWLINE && goes_on(r))
        token = take(r);
    if (token.kind == TOKEN_NAME)
        token.kind = keyword_or_name(r, &token);
    if (is_one_of(token.kind, "([") && r->open++ == 0)
        r->outermost = token.loc;
    if (is_one_of(token.kind, ")]"))
        r->open--;
    if (token.kind == '{' || token.kind == '}')
        r->braces += token.kind == '{' ? 1 : -1;
    r->before_previous = r->previous.kind;
    r->previous = r->last;
    r->last = token;
    *value = token.value;
    *loc = token.loc;
    return token.kind;
}

/* The usual reasons for a token being out of place. */
static void note_likely_cause(struct bm_reader *r, const char *expected)
{
    static const char *const types[] = {"f32", "f16", "f64", "i8",  "u8",   "i16", "u16",
                                        "i32", "u32", "i64", "u64", "bool", NULL};
    int kind = r->last.kind;
    bool line_ended = kind == TOKEN_NEWLINE || kind == TOKEN_END;
    if (kind == TOKEN_FLOOR_DIVIDE || kind == '/') {
        bm_note(r->ctx, "a comment starts with '#'");
    } else if (r->open > 0 && (line_ended || r->outermost.line < r->last.loc.line)) {
        bm_note(r->ctx, "the bracket at line %d, column %d is still open", r->outermost.line,
                r->outermost.column);
    } else if (strcmp(expected, "a type") == 0) {
        g_autofree char *names = g_strjoinv(", ", (char **)types);
        bm_note(r->ctx, "a type is written like f32[1,3,32,32], with one of: %s", names);
    } else if (r->previous.kind == TOKEN_NAME && ends_statement(r->before_previous)) {
        const char *name = r->previous.value.TOKEN_NAME;
        const char *keyword = bm_nearest(name, statement_keywords);
        if (keyword)
            bm_note(r->ctx, "did you mean '%s', not '%s'?", keyword, name);
    }
}

void bm_reader_unexpected(struct bm_reader *r, const char *found, const char *expected)
{
    if (r->last.kind == TOKEN_NAME)
        found = bm_format(r->ctx, "'%s'", r->last.value.TOKEN_NAME);
    if (r->last.kind == TOKEN_END && r->braces > 0 && r->open == 0)
        expected = "'}'";
    bm_error(r->ctx, &r->last.loc, "expected %s, but found %s", expected, found);
    note_likely_cause(r, expected);
}

static bool check_encoding(struct bm_ctx *ctx, const char *path, const char *text, size_t size)
{
    if (size > (size_t)MAX_SOURCE_MIB << 20)
        return bm_error(ctx, BM_IN_FILE(path), "the file is past the limit of %d MiB",
                        MAX_SOURCE_MIB);
    bool marked = g_str_has_prefix(text, "\xFF\xFE") || g_str_has_prefix(text, "\xFE\xFF");
    if (marked || (size >= 2 && !text[0] != !text[1]))
        return bm_error(ctx, BM_IN_FILE(path), "the file is in UTF-16; save it as UTF-8");
    if (strlen(text) < size)
        return bm_error(ctx, BM_IN_FILE(path), "the file is not text: byte %zu is a NUL",
                        strlen(text));
    return true;
}

GPtrArray *bm_dsl_read(struct bm_ctx *ctx, const char *path, const char *text, size_t size)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (!check_encoding(ctx, path, text, size))
        return NULL;
    size_t start = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    struct bm_reader r = {ctx, .cursor = text + start, .place.file = path,
                          .last.kind = TOKEN_NEWLINE};
    bm_reader_start_line(&r);
    bm_scanner_open(&r, r.cursor, size - start);
    int status = bm_dsl_parse(&r);
    bm_scanner_close(&r);
    return status == 0 ? r.program : NULL;
}
