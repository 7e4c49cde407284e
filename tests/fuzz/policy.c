/* The input is a policy file. */
#include "cosched/core/policy.h"
#include "cosched/core/trust.h"

#include <assert.h>
#include <string.h>

/* Takes the real one's place, so that a made-up Include never opens a file of the machine. */
bool trust_path(const char *path, struct problem *problem)
{
    return problem_set(problem, "%s is out of bounds", path);
}

static void check_class(const struct policy *policy, const struct policy_class *entry)
{
    const struct job_class *class = &entry->class;
    const struct schedule *schedule = &class->schedule;
    struct problem problem;

    assert(policy_find(policy, class->name, &problem) == entry);
    assert(class_name_check(class->name, &problem));
    assert(class_level(class, STANDING_FAVORED, ROLE_HELPER).value < RUNG_PROTECTED);
    if (class_only_watches(class))
        assert(class->unfavored.kind == LEVEL_OWN && !schedule_flips(schedule) &&
               !entry->trial_share && !*class_format_extras(class).text);
    else
        assert(level_rank(class->favored) > level_rank(class->unfavored));
    assert(schedule_period_valid(schedule->period_ns));
    assert(schedule->favored_ns > 0 && schedule->favored_ns <= schedule->period_ns);
    assert(schedule_flips(schedule) || !level_is_realtime(class->favored));
    if (!strcmp(policy->node.kernel_guard, "avoid") && level_is_realtime(class->favored))
        assert(!schedule_span(schedule, NS_PER_S - 1).favored && policy_class_duty(entry) <= 9400);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct problem problem = {""};
    struct policy *policy = policy_parse("input", (const char *)data, size, &problem);

    if (!policy)
        assert(!strncmp(problem.text, "input:", 6) && !strpbrk(problem.text, "\r\n\033"));
    for (size_t i = 0; policy && i < policy->class_count; i++)
        check_class(policy, &policy->classes[i]);
    policy_free(policy);
    return 0;
}
