#include "spank/program.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FIRST_LINE_BYTES 128 /* all that older kernels read */
#define START_BYTES 1024
#define RELAY "#!/bin/sh\n'''exec' "
#define RELAY_END " \"$0\" \"$@\"\n"
#define BLANKS " \t"

static int open_ordinary(const char *path)
{
    struct stat file;

    if (stat(path, &file) || !S_ISREG(file.st_mode) || file.st_mode & (S_ISUID | S_ISGID) ||
        getxattr(path, "security.capability", NULL, 0) >= 0)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* Only options that are known to leave PYTHONPATH and site.py in force, as -E, -I and -S do not. */
static bool keeps_site(char *const options[])
{
    for (; *options && **options == '-'; options++) {
        const char *rest = *options + 1 + strspn(*options + 1, "bBOPqsuv");
        if (*rest == 'c' || *rest == 'm')
            return true;
        if (*rest && *rest != 'W' && *rest != 'X')
            return false;
        if (*rest && !rest[1] && options[1])
            options++;
    }
    return true;
}

static bool read_executable(const char *path, char *const options[], struct program *program)
{
    int fd = open_ordinary(path);

    if (fd < 0)
        return false;
    bool is_read = binary_read(fd, &program->binary);
    close(fd);
    /* A program that only embeds Python may start it late, in its own way, or never. */
    program->is_python = is_read && program->binary.has_python &&
                         !fnmatch("python*", basename(path), 0) && keeps_site(options);
    return is_read;
}

static bool search(const char *name, const char *folders, char found[PATH_MAX])
{
    while (folders && !strpbrk(name, "/=" BLANKS)) {
        int length = (int)strcspn(folders, ":");
        snprintf(found, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", name);
        if (!access(found, X_OK))
            return true;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return false;
}

/* The kernel takes the line as an interpreter and at most one argument. */
static bool read_script(char *line, const char *search_path, struct program *program)
{
    char *end = strchr(line, '\n'), found[PATH_MAX];

    if (!end || end - line + 2 >= FIRST_LINE_BYTES)
        return false;
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    char *interpreter = line + strspn(line, BLANKS);
    char *argument = interpreter + strcspn(interpreter, BLANKS);
    if (*argument)
        *argument++ = '\0';
    argument += strspn(argument, BLANKS);

    program->is_indirect = !strcmp(interpreter, "/usr/bin/env");
    if (program->is_indirect)
        return search(argument, search_path, found) &&
               read_executable(found, (char *[]){NULL}, program);
    return read_executable(interpreter, (char *[]){argument, NULL}, program);
}

/* Where Python's path may not fit the first line, pip and conda have sh execute it in the second.
 */
static bool read_relay(char *word, struct program *program)
{
    char *end = strstr(word, RELAY_END);

    if (!end)
        return false;
    if (end - word > 2 && strchr("\"'", *word) && end[-1] == *word)
        word++, end--;
    *end = '\0';
    program->is_indirect = true;
    return *word == '/' && !strpbrk(word, BLANKS "\n\"'`$\\*?[{;&|<>()") &&
           read_executable(word, (char *[]){NULL}, program);
}

bool program_read(const char *path, char *const words[], const char *search_path,
                  struct program *program)
{
    char start[START_BYTES + 1] = "";
    int fd = *words ? open_ordinary(path) : -1;

    *program = (struct program){0};
    if (fd < 0)
        return false;
    bool is_script = read(fd, start, START_BYTES) > 2 && !strncmp(start, "#!", 2);
    close(fd);
    if (!strncmp(start, RELAY, strlen(RELAY)))
        return read_relay(start + strlen(RELAY), program);
    return is_script ? read_script(start + 2, search_path, program)
                     : read_executable(path, words + 1, program);
}
