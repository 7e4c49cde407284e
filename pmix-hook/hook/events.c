#include "pmix-hook/hook/events.h"

#include "pmix-hook/hook/interpose.h"
#include "pmix-hook/lib/phase.h"

#include <pmix.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define PMIX_FUNCTION(name, user) ((__typeof__(name) *)find_function(#name, user))

static atomic_bool listening;

/* For functions that the hook does not define, and whose library may be linked ahead of it. */
static void *find_function(const char *name, const void *user)
{
    struct next found = {NULL, NULL};
    void *function = dlsym ? dlsym(RTLD_DEFAULT, name) : NULL;

    function = function ? function : interpose_find(&found, name, user);
    free(found.objects);
    return function;
}

static bool pmix_is_initialized(const void *user)
{
    __typeof__(PMIx_Initialized) *initialized = PMIX_FUNCTION(PMIx_Initialized, user);
    return initialized && initialized();
}

static bool names_phase(const pmix_info_t *info, const char *phase)
{
    return strcmp(info->key, PMIX_MODEL_PHASE_TYPE) == 0 && info->value.type == PMIX_STRING &&
           info->value.data.string && strcmp(info->value.data.string, phase) == 0;
}

static void on_event(size_t handler, pmix_status_t code, const pmix_proc_t *source,
                     pmix_info_t info[], size_t info_count, pmix_info_t *results,
                     size_t result_count, pmix_event_notification_cbfunc_fn_t done, void *chain)
{
    (void)handler, (void)code, (void)source, (void)results, (void)result_count;

    for (size_t i = 0; i < info_count; i++) {
        if (names_phase(&info[i], "io"))
            cosched_set_io_phase(true);
        else if (names_phase(&info[i], "compute"))
            cosched_set_io_phase(false);
    }
    /* Not PMIX_EVENT_ACTION_COMPLETE, which would keep the event from other handlers. */
    if (done)
        done(PMIX_SUCCESS, NULL, 0, NULL, NULL, chain);
}

void events_listen(const void *user)
{
    pmix_status_t code = PMIX_MODEL_RESOURCES;

    if (!pmix_is_initialized(user) || atomic_exchange(&listening, true))
        return;
    /* With no callback this waits, so the application's first event cannot be missed. */
    __typeof__(PMIx_Register_event_handler) *add = PMIX_FUNCTION(PMIx_Register_event_handler, user);
    if (!add || add(&code, 1, NULL, 0, on_event, NULL, NULL) < 0)
        listening = false;
}

INTERPOSED pmix_status_t PMIx_Init(pmix_proc_t *proc, pmix_info_t info[], size_t ninfo)
{
    static struct next found;
    __typeof__(PMIx_Init) *next = (__typeof__(next))interpose_next(&found, "PMIx_Init", CALLER);

    if (!next)
        return PMIX_ERR_NOT_SUPPORTED;
    if (!pmix_is_initialized((void *)next))
        listening = false; /* the last PMIx_Finalize() took the handler with it */

    /* Without a server PMIx is "unreachable", but still carries events within the process. */
    pmix_status_t status = next(proc, info, ninfo);
    if (status == PMIX_SUCCESS || status == PMIX_ERR_UNREACH)
        events_listen((void *)next);
    return status;
}
