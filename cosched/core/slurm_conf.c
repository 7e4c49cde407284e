#include "cosched/core/slurm_conf.h"

#include "paths.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r\n"
#define MAX_DEPTH 8

const char *slurm_conf_find(void)
{
    static const char *const usual[] = {SLURM_PREFIX "/etc/slurm.conf", "/etc/slurm/slurm.conf",
                                        "/run/slurm/conf/slurm.conf"};

    if (getenv("SLURM_CONF"))
        return getenv("SLURM_CONF");
    for (size_t i = 0; i < sizeof(usual) / sizeof(*usual); i++)
        if (access(usual[i], R_OK) == 0)
            return usual[i];
    return NULL;
}

void slurm_conf_resolve(char path[PATH_MAX], const char *file, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(file, '/');

    snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
}

static void read_lines(const char *file, slurm_line_reader *take, void *context, int depth)
{
    FILE *stream = file && depth < MAX_DEPTH ? fopen(file, "re") : NULL;
    char *line = NULL, *rest, pattern[PATH_MAX];
    size_t size = 0;

    while (stream && getline(&line, &size, stream) > 0) {
        line[strcspn(line, "#\n")] = '\0';
        char *first = strtok_r(line, BLANKS, &rest);
        const char *name =
            first && !strcasecmp(first, "include") ? strtok_r(NULL, BLANKS, &rest) : NULL;
        glob_t found;

        if (first && !name)
            take(context, file, first, rest);
        if (!name)
            continue;
        slurm_conf_resolve(pattern, file, name);
        glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_lines(found.gl_pathv[i], take, context, depth + 1);
        globfree(&found);
    }
    free(line);
    if (stream)
        fclose(stream);
}

void slurm_conf_read(const char *file, slurm_line_reader *take, void *context)
{
    read_lines(file, take, context, 0);
}

struct lookup {
    const char *key;
    char *values;
};

static void take_value(void *context, const char *file, char *first, char *rest)
{
    struct lookup *lookup = context;
    char *value = strchr(first, '='), *before = lookup->values;

    (void)file;
    if (value)
        *value++ = '\0';
    value = strtok_r(value && *value ? value : rest, BLANKS "=\"", &rest);
    if (!value || strcasecmp(first, lookup->key) != 0)
        return;
    if (asprintf(&lookup->values, "%s%s%s", before ? before : "", before ? "," : "", value) < 0)
        lookup->values = NULL;
    free(before);
}

char *slurm_conf_values(const char *key)
{
    struct lookup lookup = {key, NULL};

    slurm_conf_read(slurm_conf_find(), take_value, &lookup);
    return lookup.values;
}

bool slurm_conf_skips_prolog(void)
{
    char *flags = slurm_conf_values("PrologFlags");
    bool skips = flags && strcasestr(flags, "RunInJob");

    free(flags);
    return skips;
}
