/* Whether Slurm loads the plugin: its line in plugstack.conf, and the release that it is for. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/core/slurm_conf.h"
#include "cosched/linux/program.h"
#include "cosched/wire/messages.h"
#include "paths.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r"
#define PATIENCE_MS 10000

struct search {
    char stack[PATH_MAX];   /* plugstack.conf */
    char folders[PATH_MAX]; /* PluginDir */
    char plugin[PATH_MAX];  /* as the first line has it */
    char policy[PATH_MAX];  /* from its conf= */
    char odd_argument[NAME_MAX];
    int lines;
};

static void take_plugin(void *context, const char *file, char *first, char *rest)
{
    struct search *search = context;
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
    struct problem problem;

    program = program ? program : exam_find_program("sinfo");
    if (program)
        program_run(
            (struct program){program, (char *[]){program, "-V", NULL}, .environment = environ},
            (struct exchange){STDOUT_FILENO, PATIENCE_MS, .output = text, sizeof(text) - 1},
            &problem);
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
    const char *slurm_conf = slurm_conf_find();

    if (!slurm_conf) {
        exam_find(exam, FAULT, "plugin", "Set SLURM_CONF to its path.", "slurm.conf is not found");
        return;
    }
    char *stack = slurm_conf_values("PlugStackConfig"), *folders = slurm_conf_values("PluginDir");
    slurm_conf_resolve(search.stack, slurm_conf, stack ? stack : "plugstack.conf");
    snprintf(search.folders, sizeof(search.folders), "%s", folders ? folders : "");
    free(stack);
    free(folders);
    slurm_conf_read(search.stack, take_plugin, &search);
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
