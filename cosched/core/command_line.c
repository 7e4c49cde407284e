#include "cosched/core/command_line.h"

#include <stdio.h>
#include <string.h>

static const struct interpreter {
    const char *names;
    const char *without_file;     /* the letters of the options with which it runs no file */
    const char *with_value;       /* of those that take a value */
    const char *with_module;      /* of one that names a module in place of a file */
    const char *words_with_value; /* the same for options that are words */
} interpreters[] = {
    {" sh bash dash ash ksh zsh csh tcsh ", "cs", "oO", "", " --rcfile "},
    {" python platform-python pypy ", "c", "WX", "m", ""},
    {" perl ruby lua node ", "eE", "Ir", "", ""},
    {" php tclsh expect ", "cr", "d", "", ""},
    {" julia ", "eE", "CJLpt", "", " --load --procs --sysimage --threads "},
    {" R Rscript ", "e", "", "", ""},
    {" java ", "", "", "", " -cp -classpath --class-path -p --module-path --add-opens "},
};

static bool is_among(const char *words, const char *word, size_t length)
{
    char spaced[32];

    return (size_t)snprintf(spaced, sizeof(spaced), " %.*s ", (int)length, word) < sizeof(spaced) &&
           strstr(words, spaced);
}

/* A version at the end of the name does not count. */
static const struct interpreter *find_interpreter(const char *name)
{
    size_t length = strcspn(name, "0123456789");

    for (size_t i = 0; i < sizeof(interpreters) / sizeof(*interpreters); i++)
        if (is_among(interpreters[i].names, name, length) &&
            strlen(name + length) <= strspn(name + length, "0123456789.") + 1)
            return &interpreters[i];
    return NULL;
}

const char *command_line_next(const char *word)
{
    return word + strlen(word) + (*word != '\0');
}

const char *command_line_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* A module that is given a script, and not as an option's value, only runs it, as mpi4py does. */
static const char *look_past_module(const char *module)
{
    const char *before = "";

    for (const char *word = command_line_next(module); *word;
         before = word, word = command_line_next(word)) {
        const char *suffix = strrchr(word, '.');
        if (suffix && !strcmp(suffix, ".py") && !strchr(word, '=') &&
            (*before != '-' || strchr(before, '=')))
            return word;
    }
    return module;
}

bool command_line_is_interpreter(const char *name)
{
    return find_interpreter(name);
}

bool command_line_is_shell(const char *name)
{
    return find_interpreter(name) == find_interpreter("sh");
}

const char *command_line_script(const char *name, const char *line)
{
    const struct interpreter *interpreter = find_interpreter(name);
    const char *word = command_line_next(line);

    for (; *word == '-' && word[1]; word = command_line_next(word)) {
        if (!strncmp(word, "--file=", strlen("--file=")))
            return word + strlen("--file=");
        if (is_among(interpreter->words_with_value, word, strlen(word))) {
            word = command_line_next(word);
            continue;
        }
        for (const char *letter = word + 1; word[1] != '-' && *letter; letter++) {
            if (strchr(interpreter->without_file, *letter))
                return NULL;
            if (strchr(interpreter->with_module, *letter))
                return look_past_module(letter[1] ? letter + 1 : command_line_next(word));
            if (strchr(interpreter->with_value, *letter)) {
                word = letter[1] ? word : command_line_next(word);
                break;
            }
        }
    }
    return *word == '-' ? "" : word;
}

const char *command_line_program(const char *line, bool *lacks_script)
{
    bool interpreter = command_line_is_interpreter(command_line_file_name(line));
    const char *path = interpreter ? command_line_script(command_line_file_name(line), line) : NULL;
    const char *script = path ? command_line_file_name(path) : "";

    *lacks_script = interpreter && !*script;
    return *script ? script : command_line_file_name(line);
}
