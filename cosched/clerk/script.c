#include "cosched/clerk/script.h"

#include "cosched/linux/procfs.h"

#include <stdio.h>
#include <string.h>

#define LONGEST_TASK_NAME 15

static const struct interpreter {
    const char *names;
    const char *without_file; /* the options with which it runs no file */
    const char *with_value;   /* those that take the next argument */
    enum script_role role;    /* when it is given a command and no file */
} interpreters[] = {
    {" sh bash dash ash ksh zsh csh tcsh ", "cs", "oO", SCRIPT_WRAPS},
    {" python platform-python pypy ", "c", "WX", SCRIPT_WORKS},
    {" perl ruby lua node ", "eE", "Ir", SCRIPT_WORKS},
    {" php tclsh expect ", "cr", "d", SCRIPT_WORKS},
};

static const char wrappers[] = " env nice ionice nohup setsid time timeout flock su runuser sudo ";

/* A version at the end of the name does not count. */
static bool is_among(const char *names, const char *name)
{
    char word[NOISE_NAME_SIZE + 2];
    size_t length = strlen(name);

    while (length && strchr("0123456789.", name[length - 1]))
        length--;
    snprintf(word, sizeof(word), " %.*s ", (int)length, name);
    return strstr(names, word);
}

static const struct interpreter *find_interpreter(const char *name)
{
    for (size_t i = 0; i < sizeof(interpreters) / sizeof(*interpreters); i++)
        if (is_among(interpreters[i].names, name))
            return &interpreters[i];
    return NULL;
}

static const char *next(const char *argument)
{
    return argument + strlen(argument) + (*argument != '\0');
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* The script's path, "" if it reads its input, or NULL if an option gives it a command. */
static const char *find_script(const struct interpreter *interpreter, const char *line)
{
    const char *argument = next(line);

    for (; *argument == '-' && argument[1]; argument = next(argument)) {
        if (argument[1] == '-')
            continue;
        for (const char *letter = argument + 1; *letter; letter++) {
            if (strchr(interpreter->without_file, *letter))
                return NULL;
            if (strchr(interpreter->with_value, *letter)) {
                argument = letter[1] ? argument : next(argument);
                break;
            }
        }
    }
    return *argument == '-' ? "" : argument;
}

/* The kernel names a process after its file, even one that starts with #!, but cuts the name. */
static const char *find_whole(const char *name, const char *line)
{
    while (*line && strncmp(file_name(line), name, LONGEST_TASK_NAME) != 0)
        line = next(line);
    return line;
}

enum script_role script_name(const struct forebear *process, char name[NOISE_NAME_SIZE])
{
    const struct interpreter *interpreter = find_interpreter(process->name);
    char line[1024] = ""; /* an empty argument ends it */

    snprintf(name, NOISE_NAME_SIZE, "%s", process->name);
    if (is_among(wrappers, name))
        return SCRIPT_WRAPS;
    if ((!interpreter && strlen(name) < LONGEST_TASK_NAME) ||
        !procfs_read(line, sizeof(line) - 1, "/proc/%d/cmdline", process->pid))
        return SCRIPT_WORKS;
    if (!*line)
        return SCRIPT_UNKNOWN;

    const char *path = interpreter ? find_script(interpreter, line) : find_whole(name, line);
    if (path && *file_name(path))
        snprintf(name, NOISE_NAME_SIZE, "%.*s", NOISE_NAME_SIZE - 1, file_name(path));
    return interpreter && !path ? interpreter->role : SCRIPT_WORKS;
}
