/* Reading and printing wide numbers, with the program's own formats. They pass through long double, which has 19 digits. */

enum { LONGEST_SPECIFICATION = 64, MOST_TARGETS = 32 };

/* The host runner's, which holds a kernel's text back. */
int ciel_printf(const char *format, ...) __attribute__((weak));
int __vsnprintf_chk(char *text, size_t size, int flag, size_t room, const char *format, va_list arguments);

/* C++ streams print through this, and would otherwise round their digits as the run rounds its arithmetic. */
int ciel_wide_nearest_vsnprintf(char *text, size_t size, const char *format, va_list arguments) __asm__("vsnprintf");
int ciel_wide_nearest_vsnprintf(char *text, size_t size, const char *format, va_list arguments)
{
    int (*volatile print)(char *, size_t, int, size_t, const char *, va_list) = __vsnprintf_chk;
    int saved = fegetround();
    fesetround(FE_TONEAREST);
    int written = print(text, size, 0, size, format, arguments);
    fesetround(saved);
    return written;
}

static void __attribute__((noreturn)) give_up(const char *format)
{
    fprintf(stderr, "ciel wide: it has a format that cannot be widened: %.60s\n", format);
    abort();
}

/* Prints the conversion that starts at `format`, and returns what follows it. */
static const char *print_one(FILE *to, const char *format, va_list *arguments)
{
    char one[LONGEST_SPECIFICATION + 32] = "%";
    const char *at = format + 1;
    size_t used = 1;
    for (; *at && strchr("-+ #'0123456789.*", *at) && used < LONGEST_SPECIFICATION; at++) {
        int given = *at == '*' ? va_arg(*arguments, int) : 0;
        if (*at != '*') one[used++] = *at;
        else if (given < 0 && at[-1] == '.') used--;
        else used += sprintf(one + used, "%d", given);
    }
    size_t lengths = strspn(at, "hlLqjzt");
    char kind = at[lengths];
    if (!kind || lengths > 2 || !strchr("diouxXcspm%eEfFgGaA", kind)) give_up(format);
    if (strchr("eEfFgGaA", kind)) {
        volatile ciel_wide value = va_arg(*arguments, ciel_wide);
        int is_hex = kind == 'a' || kind == 'A';
        sprintf(one + used, is_hex ? "%c" : "L%c", kind);
        TO_NEAREST(is_hex ? fprintf(to, one, (double)value) : fprintf(to, one, (long double)value));
        return at + lengths + 1;
    }
    sprintf(one + used, "%.*s", (int)lengths + 1, at);
    if (kind == '%' || kind == 'm') fprintf(to, one, 0);
    else if (kind == 's' || kind == 'p') fprintf(to, one, va_arg(*arguments, void *));
    else if (!lengths || *at == 'h' || kind == 'c') fprintf(to, one, va_arg(*arguments, int));
    else if (lengths == 1 && strchr("lzt", *at)) fprintf(to, one, va_arg(*arguments, long));
    else fprintf(to, one, va_arg(*arguments, long long));
    return at + lengths + 1;
}

/* The caller frees the text. */
static char *formatted(size_t *length, const char *format, va_list given)
{
    char *text;
    va_list arguments;
    FILE *to = open_memstream(&text, length);
    if (!to) abort();
    va_copy(arguments, given);
    while (*format) {
        if (*format == '%') format = print_one(to, format, &arguments);
        else fputc(*format++, to);
    }
    va_end(arguments);
    fclose(to);
    return text;
}

int ciel_wide_vfprintf(void *to, const char *format, va_list arguments)
{
    size_t length;
    char *text = formatted(&length, format, arguments);
    if (to == stdout && ciel_printf && !memchr(text, 0, length)) ciel_printf("%s", text);
    else fwrite(text, 1, length, to);
    free(text);
    return length;
}

int ciel_wide_vsnprintf(char *to, size_t size, const char *format, va_list arguments)
{
    size_t length;
    char *text = formatted(&length, format, arguments);
    size_t kept = length < size ? length : size - 1;
    if (size) *(char *)mempcpy(to, text, kept) = 0;
    free(text);
    return length;
}

int ciel_wide_vprintf(const char *format, va_list arguments) { return ciel_wide_vfprintf(stdout, format, arguments); }

int ciel_wide_vsprintf(char *to, const char *format, va_list arguments)
{
    return ciel_wide_vsnprintf(to, SIZE_MAX, format, arguments);
}

ciel_wide ciel_wide_input(long double value, int is_float)
{
    if (mode != FE_TONEAREST) return value;
    return is_float ? (float)value : (double)value;
}

ciel_wide ciel_wide_strtod(const char *text, char **end) { return ciel_wide_input(strtold(text, end), 0); }
double ciel_wide_strtof(const char *text, char **end) { return ciel_wide_input(strtold(text, end), 1); }
ciel_wide ciel_wide_atof(const char *text) { return ciel_wide_strtod(text, NULL); }

struct target { void *to; char length; int field; long double value; };

/* Reads floats and doubles as long doubles into `targets`, and then stores them. With no `file`, it reads `text`. */
static int scan(FILE *file, const char *text, const char *format, va_list arguments)
{
    char wider[2 * strlen(format) + 1], *out = wider;
    struct target targets[MOST_TARGETS];
    void *p[MOST_TARGETS] = {0};
    int count = 0, fields = 0;
    for (const char *at = format; *at;) {
        if ((*out++ = *at++) != '%') continue;
        int is_skipped = *at == '*';
        size_t width = strspn(at, "*0123456789"), lengths = strspn(at + width, "hlLqjztm");
        const char *kind = at + width + lengths, *end = kind;
        if (*kind == '[') end = strchr(kind + 1 + (kind[1] == '^') + (kind[1] != 0), ']');
        if (!*kind || *kind == '$' || !end || count == MOST_TARGETS) give_up(format);
        int is_real = strchr("eEfFgGaA", *kind) && at[width] != 'L' && !is_skipped;
        out = mempcpy(out, at, is_real ? width : (size_t)(end + 1 - at));
        if (is_real) out = stpcpy(out, "Lf");
        if (!is_skipped && *kind != '%') {
            targets[count] = (struct target){va_arg(arguments, void *), !is_real ? 0 : lengths ? 'd' : 'f', fields};
            p[count] = is_real ? &targets[count].value : targets[count].to;
            fields += *kind != 'n';
            count++;
        }
        at = end + 1;
    }
    *out = 0;
#define EIGHT(n) p[n], p[n + 1], p[n + 2], p[n + 3], p[n + 4], p[n + 5], p[n + 6], p[n + 7]
#define ALL EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)
    int assigned = file ? fscanf(file, wider, ALL) : sscanf(text, wider, ALL);
    for (struct target *target = targets; target < targets + count && target->field < assigned; target++) {
        if (target->length == 'd') *(ciel_wide *)target->to = ciel_wide_input(target->value, 0);
        if (target->length == 'f') *(double *)target->to = ciel_wide_input(target->value, 1);
    }
    return assigned;
}

#define VARIADIC(name, call, ...) \
    int ciel_wide_##name(__VA_ARGS__, ...) \
    { \
        va_list arguments; \
        va_start(arguments, format); \
        int result = call; \
        va_end(arguments); \
        return result; \
    }
VARIADIC(printf, ciel_wide_vprintf(format, arguments), const char *format)
VARIADIC(fprintf, ciel_wide_vfprintf(to, format, arguments), void *to, const char *format)
VARIADIC(sprintf, ciel_wide_vsprintf(to, format, arguments), char *to, const char *format)
VARIADIC(snprintf, ciel_wide_vsnprintf(to, size, format, arguments), char *to, size_t size, const char *format)
VARIADIC(scanf, scan(stdin, NULL, format, arguments), const char *format)
VARIADIC(fscanf, scan(from, NULL, format, arguments), void *from, const char *format)
VARIADIC(sscanf, scan(NULL, from, format, arguments), const char *from, const char *format)
