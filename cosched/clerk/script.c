#include "cosched/clerk/script.h"

#include "cosched/core/command_line.h"
#include "cosched/linux/procfs.h"

#include <stdio.h>
#include <string.h>

#define LONGEST_TASK_NAME 15

static const char wrappers[] = " env nice ionice nohup setsid time timeout flock su runuser sudo ";

static bool is_wrapper(const char *name)
{
    char word[NOISE_NAME_SIZE + 2];

    snprintf(word, sizeof(word), " %s ", name);
    return strstr(wrappers, word);
}

/* The kernel names a process after its file, even one that starts with #!, but cuts the name. */
static const char *find_whole(const char *name, const char *line)
{
    while (*line && strncmp(command_line_file_name(line), name, LONGEST_TASK_NAME) != 0)
        line = command_line_next(line);
    return line;
}

enum script_role script_name(const struct forebear *process, char name[NOISE_NAME_SIZE])
{
    bool interpreter = command_line_is_interpreter(process->name);
    char line[1024] = ""; /* an empty argument ends it */

    snprintf(name, NOISE_NAME_SIZE, "%s", process->name);
    if (is_wrapper(name))
        return SCRIPT_WRAPS;
    if ((!interpreter && strlen(name) < LONGEST_TASK_NAME) ||
        !procfs_read(line, sizeof(line) - 1, "/proc/%d/cmdline", process->pid))
        return SCRIPT_WORKS;
    if (!*line)
        return SCRIPT_UNKNOWN;

    const char *path = interpreter ? command_line_script(name, line) : find_whole(name, line);
    if (path && *command_line_file_name(path))
        snprintf(name, NOISE_NAME_SIZE, "%.*s", NOISE_NAME_SIZE - 1, command_line_file_name(path));
    return !path && command_line_is_shell(name) ? SCRIPT_WRAPS : SCRIPT_WORKS;
}
