#include "cosched/core/syntax.h"

#include "cosched/core/slurm_conf.h"
#include "cosched/core/trust.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text copied from a web page */

struct cursor {
    const char *at;
    int line;
};

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool at_line_end(const char *at)
{
    return !*at || *at == '\r' || *at == '\n' || *at == '#';
}

static void next_line(struct cursor *cursor)
{
    cursor->at += strcspn(cursor->at, "\r\n");
    cursor->at += starts_with(cursor->at, "\r\n") ? 2 : *cursor->at != '\0';
    cursor->line++;
}

/* Passes blanks and continuations, and tells whether there were any. */
static bool skip_blanks(struct cursor *cursor)
{
    for (const char *start = cursor->at;;) {
        const char *at = cursor->at;
        if (*at == '\\' && at[1] != '#' && at_line_end(at + 1 + strspn(at + 1, " \t")))
            next_line(cursor);
        else if (starts_with(at, BYTE_ORDER_MARK))
            cursor->at += strlen(BYTE_ORDER_MARK);
        else if (starts_with(at, NO_BREAK_SPACE))
            cursor->at += strlen(NO_BREAK_SPACE);
        else if (*at == ' ' || *at == '\t')
            cursor->at++;
        else
            return at != start;
    }
}

static bool at_word_end(struct cursor cursor)
{
    return at_line_end(cursor.at) || skip_blanks(&cursor);
}

static bool at_key(struct cursor cursor)
{
    while (isalnum((unsigned char)*cursor.at))
        cursor.at++;
    skip_blanks(&cursor);
    return *cursor.at == '=';
}

/* Appends one item of a list to *out: a quoted string, or a word up to a blank or a comma. */
static bool read_item(struct cursor *cursor, char **out, struct problem *problem)
{
    char quote = *cursor->at;

    if (quote != '"' && quote != '\'') {
        while (*cursor->at != ',' && !at_word_end(*cursor)) {
            cursor->at += starts_with(cursor->at, "\\#");
            *(*out)++ = *cursor->at++;
        }
        return true;
    }
    for (cursor->at++; *cursor->at != quote; cursor->at++) {
        if (!*cursor->at || *cursor->at == '\r' || *cursor->at == '\n')
            return problem_set(problem, "a quote is not closed; add %c", quote);
        *(*out)++ = *cursor->at;
    }
    cursor->at++;
    return true;
}

/* Drops the blanks that quotes kept around commas, and empty items. */
static void tidy_list(char *list)
{
    char *out = list;

    for (char *rest = list; rest;) {
        char *item = strsep(&rest, ",");
        item += strspn(item, " \t");
        size_t length = strlen(item);
        while (length && strchr(" \t", item[length - 1]))
            length--;
        if (length && out != list)
            *out++ = ',';
        memmove(out, item, length);
        out += length;
    }
    *out = '\0';
}

static bool read_value(struct cursor *cursor, char *value, struct problem *problem)
{
    char *out = value;

    /* After a blank may come the next key, and must not be taken for a missing item. */
    while (!(skip_blanks(cursor) && at_key(*cursor))) {
        if (!read_item(cursor, &out, problem))
            return false;
        skip_blanks(cursor);
        if (*cursor->at != ',')
            break;
        *out++ = *cursor->at++;
    }
    *out = '\0';
    tidy_list(value);
    for (const char *c = value; *c; c++)
        if (iscntrl((unsigned char)*c))
            return problem_set(problem, "'%.64s' holds a control character; remove it", value);
    return true;
}

static bool name_cluster(char path[PATH_MAX], struct problem *problem)
{
    char *cluster = strstr(path, "%c") ? slurm_conf_values("ClusterName") : NULL, named[PATH_MAX];
    bool fits = true;

    for (char *at = path; cluster && fits && (at = strstr(at, "%c")); at += strlen(cluster)) {
        fits = snprintf(named, sizeof(named), "%.*s%s%s", (int)(at - path), path, cluster, at + 2) <
               PATH_MAX;
        memcpy(path, named, PATH_MAX);
    }
    if (!cluster && strstr(path, "%c"))
        return problem_set(
            problem,
            "%%c stands for the ClusterName of slurm.conf, which is not found; set SLURM_CONF");
    free(cluster);
    return fits || problem_set(problem, "the path after Include is too long");
}

static int is_fatal(const char *folder, int error)
{
    (void)folder;
    return error != ENOENT && error != ENOTDIR;
}

static bool read_matches(struct syntax_reader *reader, const struct syntax_entry *entry,
                         const char *pattern, struct problem *problem)
{
    glob_t found;
    int error = glob(pattern, 0, is_fatal, &found);
    bool ok = !error || error == GLOB_NOMATCH ||
              problem_set(problem, "cannot list the folder of %s: %m", pattern);

    if (error == GLOB_NOMATCH)
        reader->miss(reader->context, entry);
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = syntax_read_file(reader, found.gl_pathv[i], problem);
    globfree(&found);
    return ok;
}

/* The folder of the including file is no pattern, whatever characters it has. */
static void make_pattern(char pattern[2 * PATH_MAX], const char *path, int folder_length)
{
    for (int i = 0; (*pattern = path[i]); i++, pattern++) {
        if (i < folder_length && strchr("*?[\\", path[i])) {
            *pattern++ = '\\';
            *pattern = path[i];
        }
    }
}

static bool include(struct syntax_reader *reader, const struct syntax_entry *entry,
                    struct problem *problem)
{
    const char *slash = strrchr(entry->file, '/');
    int folder_length = slash && *entry->value != '/' ? (int)(slash + 1 - entry->file) : 0;
    char path[PATH_MAX], pattern[2 * PATH_MAX];

    if (reader->depth >= SYNTAX_MAX_DEPTH)
        return problem_set(problem, "Include nests deeper than %d; does a file include itself?",
                           SYNTAX_MAX_DEPTH);
    if (snprintf(path, sizeof(path), "%.*s%s", folder_length, entry->file, entry->value) >=
        PATH_MAX)
        return problem_set(problem, "the path after Include is too long");
    /* A file that has just that name comes first. */
    if (access(path, F_OK) < 0 && strstr(entry->value, "%c") && !name_cluster(path, problem))
        return false;
    make_pattern(pattern, path, folder_length);

    reader->depth++;
    bool ok = access(path, F_OK) < 0 && strpbrk(entry->value, "*?[")
                  ? read_matches(reader, entry, pattern, problem)
                  : syntax_read_file(reader, path, problem);
    reader->depth--;
    return ok;
}

/* `scratch` has room for the rest of the text. */
static bool read_entry(struct syntax_reader *reader, struct cursor *cursor,
                       struct syntax_entry *entry, char *scratch, struct problem *problem)
{
    char *value = scratch;

    while (*cursor->at != '=' && !at_word_end(*cursor))
        *value++ = *cursor->at++;
    *value++ = '\0';
    entry->key = scratch;
    entry->value = value;
    skip_blanks(cursor);

    bool is_include = entry->starts_line && !strcasecmp(entry->key, "Include");
    if (*cursor->at == '=')
        cursor->at++;
    else if (!is_include)
        return problem_set(problem,
                           "'%.64s' is not Key=Value; add the '=', or remove the blank before it "
                           "(a list takes commas)",
                           entry->key);
    if (!*entry->key)
        return problem_set(problem, "'=' has no key before it; write Key=Value");
    if (!read_value(cursor, value, problem))
        return false;
    if (!*value)
        return problem_set(problem, "%.64s has no value; give one, or remove the key", entry->key);
    if (is_include && !at_line_end(cursor->at))
        return problem_set(problem, "Include takes one file; quote a path with blanks, and move "
                                    "anything else to the next line");
    if (is_include)
        return include(reader, entry, problem);
    return reader->take(reader->context, entry, problem);
}

static bool read_lines(struct syntax_reader *reader, const char *path, const char *text,
                       char *scratch, struct problem *problem)
{
    for (struct cursor cursor = {text, 1}; *cursor.at; next_line(&cursor)) {
        struct syntax_entry entry = {.file = path, .starts_line = true};
        for (skip_blanks(&cursor); !at_line_end(cursor.at); skip_blanks(&cursor)) {
            int files = reader->files;
            entry.line = cursor.line;
            if (read_entry(reader, &cursor, &entry, scratch, problem)) {
                entry.starts_line = false;
                continue;
            }
            if (reader->files != files) /* an included file has named its own line */
                return false;
            return problem_set(problem, "%s:%d: %s", path, entry.line, problem->text);
        }
    }
    return true;
}

bool syntax_read_text(struct syntax_reader *reader, const char *path, const char *text, size_t size,
                      struct problem *problem)
{
    reader->files++;
    if (memchr(text, '\0', size))
        return problem_set(problem, "%s:1: the file holds NUL bytes; save it as UTF-8 text", path);

    char *copy = strndup(text, size), *scratch = malloc(size + 2);
    bool ok = copy && scratch ? read_lines(reader, path, copy, scratch, problem)
                              : problem_set(problem, "%s: %m", path);
    free(copy);
    free(scratch);
    return ok;
}

static bool read_open_file(struct syntax_reader *reader, const char *path, int fd,
                           struct problem *problem)
{
    struct stat info;

    if (fstat(fd, &info) < 0)
        return problem_set(problem, "cannot read %s: %m", path);
    reader->bytes += info.st_size;
    if (reader->bytes > SYNTAX_MAX_BYTES)
        return problem_set(problem, "%s takes the policy past %d KiB; shorten it", path,
                           SYNTAX_MAX_BYTES / 1024);
    if (reader->files >= SYNTAX_MAX_FILES)
        return problem_set(problem, "%s takes the policy past %d files; merge some", path,
                           SYNTAX_MAX_FILES);

    char *text = malloc(info.st_size + 1);
    ssize_t size = text ? read(fd, text, info.st_size + 1) : -1;
    bool ok = false;
    if (size < 0)
        problem_set(problem, "cannot read %s: %m", path);
    else if (size != info.st_size)
        problem_set(problem, "%s changed while it was read; try again", path);
    else
        ok = syntax_read_text(reader, path, text, size, problem);
    free(text);
    return ok;
}

bool syntax_read_file(struct syntax_reader *reader, const char *path, struct problem *problem)
{
    struct stat info;

    if (stat(path, &info) < 0)
        return problem_set(problem, "cannot read %s: %m", path);
    /* Merely opening a device can set it off. */
    if (!S_ISREG(info.st_mode))
        return problem_set(problem, "%s is not a regular file; name one", path);
    if (reader->require_trust && !trust_path(path, problem))
        return problem_set(problem, "%s is not trusted: %s", path, problem->text);

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return problem_set(problem, "cannot read %s: %m", path);
    bool ok = read_open_file(reader, path, fd, problem);
    close(fd);
    return ok;
}
