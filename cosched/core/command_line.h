/* What a command line runs: its script or module if it starts an interpreter, else its program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * The words are as in /proc/PID/cmdline, and an empty one ends them. Returns a file's name without
 * its folder, which points into `line`. `lacks_script` tells of an interpreter that runs no file.
 */
const char *command_line_program(const char *line, bool *lacks_script);

/* The word after that one, or the empty one again. */
const char *command_line_next(const char *word);
const char *command_line_file_name(const char *path);

bool command_line_is_interpreter(const char *name);
bool command_line_is_shell(const char *name);

/* For an interpreter: the path, "" if it reads its input, or NULL if it is given a command. */
const char *command_line_script(const char *name, const char *line);
