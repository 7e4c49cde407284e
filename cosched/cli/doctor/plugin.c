/* Whether Slurm loads the plugin: its line in plugstack.conf, and the release that it is for. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/wire/messages.h"
#include "paths.h"

#include <glob.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLANKS " \t\r"
#define MAX_DEPTH 8

struct search {
    char stack[PATH_MAX];   /* plugstack.conf */
    char folders[PATH_MAX]; /* PluginDir */
    char plugin[PATH_MAX];  /* as the first line has it */
    char policy[PATH_MAX];  /* from its conf= */
    char odd_argument[NAME_MAX];
    int lines;
};

typedef void line_reader(struct search *search, const char *file, char *first, char *rest);

/* `name` may be relative to the folder of `file`. */
static void resolve(char path[PATH_MAX], const char *file, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(file, '/');

    snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
}

static void read_lines(struct search *search, const char *file, line_reader *take, int depth)
{
    char *text = depth < MAX_DEPTH ? read_file(file, NULL) : NULL, pattern[PATH_MAX];

    for (char *lines = text, *line, *rest; (line = strsep(&lines, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        char *first = strtok_r(line, BLANKS, &rest);
        const char *name =
            first && !strcasecmp(first, "include") ? strtok_r(NULL, BLANKS, &rest) : NULL;
        glob_t found;

        if (first && !name)
            take(search, file, first, rest);
        if (!name)
            continue;
        resolve(pattern, file, name);
        glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_lines(search, found.gl_pathv[i], take, depth + 1);
        globfree(&found);
    }
    free(text);
}

static void take_setting(struct search *search, const char *file, char *first, char *rest)
{
    char *value = strchr(first, '=');

    if (value)
        *value++ = '\0';
    if (!value || !*value)
        value = strtok_r(NULL, BLANKS "=", &rest);
    if (value && !strcasecmp(first, "PlugStackConfig"))
        resolve(search->stack, file, value);
    if (value && !strcasecmp(first, "PluginDir"))
        snprintf(search->folders, sizeof(search->folders), "%s", value);
}

static void take_plugin(struct search *search, const char *file, char *first, char *rest)
{
    const char *path = strtok_r(NULL, BLANKS, &rest);

    (void)file, (void)first;
    if (!path || !strstr(path, "spank_cosched") || search->lines++)
        return;
    snprintf(search->plugin, sizeof(search->plugin), "%s", path);
    for (const char *word; (word = strtok_r(NULL, BLANKS, &rest));) {
        if (!strncmp(word, "conf=/", strlen("conf=/")))
            snprintf(search->policy, sizeof(search->policy), "%s", word + strlen("conf="));
        else
            snprintf(search->odd_argument, sizeof(search->odd_argument), "%s", word);
    }
}

static const char *find_slurm_conf(void)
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

/* Both give a release such as 22.05 as 2205, or 0. */
static long read_plugins_release(const char *contents, size_t size)
{
    const char *mark = memmem(contents, size, WIRE_PLUGIN_MARK, strlen(WIRE_PLUGIN_MARK));
    long number = mark ? strtol(mark + strlen(WIRE_PLUGIN_MARK), NULL, 16) : 0;

    return (number >> 16) * 100 + (number >> 8 & 0xff);
}

static long ask_slurms_release(void)
{
    char *program = exam_find_program("slurmd"), text[64] = "", *minor;
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t pid;

    program = program ? program : exam_find_program("sinfo");
    if (program && pipe(ends) == 0) {
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        if (!posix_spawn(&pid, program, &actions, NULL, (char *[]){program, "-V", NULL}, environ))
            waitpid(pid, NULL, 0);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        if (read(ends[0], text, sizeof(text) - 1) < 0)
            *text = '\0';
        close(ends[0]);
    }
    free(program);
    long major = strtol(text + strcspn(text, "0123456789"), &minor, 10);
    return *minor == '.' ? major * 100 + strtol(minor + 1, NULL, 10) : 0;
}

static void check_file(struct exam *exam, struct search *search)
{
    char *contents = NULL, *folders = search->folders, path[2 * PATH_MAX];
    size_t size;

    if (*search->plugin == '/')
        contents = read_file(search->plugin, &size);
    else if (!*folders)
        return; /* only Slurm knows its own default */
    while (!contents && *search->plugin != '/' && folders) {
        snprintf(path, sizeof(path), "%s/%s", strsep(&folders, ":"), search->plugin);
        contents = read_file(path, &size);
    }
    if (!contents) {
        exam_find(exam, FAULT, "plugin", "Install the plugin, or correct its line.",
                  "cannot read %s: %m", search->plugin);
        return;
    }
    long built_for = read_plugins_release(contents, size), running = ask_slurms_release();
    if (!built_for)
        exam_find(exam, FAULT, "plugin", "Install the plugin again.", "%s is not cosched's plugin",
                  search->plugin);
    else if (running && built_for != running)
        exam_find(exam, FAULT, "plugin", "Build the plugin against this Slurm, and install it.",
                  "the plugin is built for Slurm %ld.%02ld, and this is %ld.%02ld", built_for / 100,
                  built_for % 100, running / 100, running % 100);
    free(contents);
}

void check_plugin(struct exam *exam)
{
    static struct search search;
    const char *slurm_conf = find_slurm_conf();

    if (!slurm_conf) {
        exam_find(exam, FAULT, "plugin", "Set SLURM_CONF to its path.", "slurm.conf is not found");
        return;
    }
    resolve(search.stack, slurm_conf, "plugstack.conf");
    read_lines(&search, slurm_conf, take_setting, 0);
    read_lines(&search, search.stack, take_plugin, 0);
    if (!search.lines) {
        exam_find(exam, FAULT, "plugin", "Add the line: optional " PLUGIN_PATH,
                  "%s has no line for spank_cosched.so", search.stack);
        return;
    }
    if (search.lines > 1)
        exam_find(exam, FAULT, "plugin", "Keep one; the package has its own in plugstack.conf.d.",
                  "%s loads spank_cosched.so %d times", search.stack, search.lines);
    if (*search.odd_argument)
        exam_find(exam, FAULT, "plugin", "It takes only conf= with an absolute path.",
                  "the plugin's line has the argument '%s'", search.odd_argument);
    if (!*exam->policy_path)
        snprintf(exam->policy_path, sizeof(exam->policy_path), "%s", search.policy);
    check_file(exam, &search);
    if (access(DAEMON_PATH, X_OK) < 0)
        exam_find(exam, FAULT, "plugin", "Install cosched on this node.", DAEMON_PATH ": %m");
}
