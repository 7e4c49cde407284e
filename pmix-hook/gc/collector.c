/*
 * libcosched-gc: moves Python's full collections into the window. It holds them back with the third
 * of gc's thresholds, and hands them back to Python by restoring that. Nothing here runs Python
 * code but a collection does, so no signal's handler can raise an exception where it would be lost.
 */
#include "cosched/linux/clock.h"
#include "pmix-hook/gc/alarm.h"
#include "pmix-hook/gc/pace.h"
#include "pmix-hook/gc/python.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define HELD_BACK 1000000007 /* a threshold that no program would choose */
#define OLDEST 2
#define MOST_IMMORTALS 2000 /* 3.12 keeps some 400 objects frozen by itself */
#define SAID "COSCHED_GC_SAID"

static struct {
    PyObject *module, *callback, *generation, *collected;
    struct pace pace;
    int threshold; /* the third, as we have left it */
    bool is_frozen, is_collecting, is_forced;
    int64_t start_ns; /* of the full collection under way */
} gc;

static long call_for_number(const char *function)
{
    PyObject *result = PyObject_CallMethod(gc.module, function, NULL);
    long number = result ? PyLong_AsLong(result) : -1;

    Py_DecRef(result);
    PyErr_Clear(); /* some return None */
    return number;
}

static bool read_thresholds(int thresholds[3])
{
    PyObject *tuple = PyObject_CallMethod(gc.module, "get_threshold", NULL);
    bool known =
        tuple && PyArg_ParseTuple(tuple, "iii", thresholds, thresholds + 1, thresholds + 2);

    Py_DecRef(tuple);
    PyErr_Clear();
    return known;
}

static void write_thresholds(int young, int middle, int old)
{
    Py_DecRef(PyObject_CallMethod(gc.module, "set_threshold", "iii", young, middle, old));
    PyErr_Clear();
}

static bool is_listening(void)
{
    PyObject *callbacks = PyObject_GetAttrString(gc.module, "callbacks");
    bool found = callbacks && PySequence_Contains(callbacks, gc.callback) > 0;

    Py_DecRef(callbacks);
    PyErr_Clear();
    return found;
}

/* False if the program has made a choice of its own, which then gets none of ours mixed in. */
static bool is_left_to_us(void)
{
    const int *own = gc.pace.thresholds;
    int now[3];

    if (!read_thresholds(now))
        return false;
    gc.is_frozen = gc.is_frozen || call_for_number("get_freeze_count") > MOST_IMMORTALS;
    if (now[0] == own[0] && now[1] == own[1] && (now[2] == gc.threshold || now[2] == HELD_BACK) &&
        !gc.is_frozen && is_listening()) {
        gc.threshold = now[2]; /* it may have restored what it saved earlier */
        return true;
    }
    if (now[2] == HELD_BACK)
        write_thresholds(now[0], now[1], own[2]);
    return false;
}

static int64_t peak_memory(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void review(void)
{
    const int *own = gc.pace.thresholds;
    bool can_wait = pace_can_wait(&gc.pace, peak_memory()), is_ours = is_left_to_us();
    int threshold = can_wait && alarm_has_windows() ? HELD_BACK : own[2];

    gc.is_forced = is_ours && !can_wait;
    alarm_wish(is_ours && pace_is_near(&gc.pace));
    if (is_ours && threshold != gc.threshold)
        write_thresholds(own[0], own[1], gc.threshold = threshold);
}

/* After a full collection all objects are old, so this moves none, and unlike a list it is free. */
static int64_t count_objects(void)
{
    call_for_number("freeze");
    int64_t count = call_for_number("get_freeze_count");
    call_for_number("unfreeze");
    return count;
}

static void note_full(int64_t collected)
{
    int64_t live = is_left_to_us() ? count_objects() : gc.pace.live, now_ns = clock_now();

    alarm_count(gc.is_collecting ? WIRE_ALIGNED
                : gc.is_forced   ? WIRE_FORCED
                                 : WIRE_OTHER_COLLECTION,
                now_ns - gc.start_ns);
    pace_note_full(&gc.pace, gc.is_collecting, collected, live, peak_memory(), gc.start_ns, now_ns);
}

static long read_number(PyObject *dictionary, PyObject *key)
{
    PyObject *number = PyDict_GetItem(dictionary, key);
    return number ? PyLong_AsLong(number) : 0;
}

/* In gc.callbacks, and so called twice for each young collection. */
static PyObject *hear_collection(PyObject *self, PyObject *arguments)
{
    PyObject *phase, *facts;

    (void)self;
    if (!PyArg_ParseTuple(arguments, "OO", &phase, &facts))
        return NULL;
    long generation = read_number(facts, gc.generation);
    if (!PyUnicode_CompareWithASCIIString(phase, "start")) {
        if (generation == OLDEST)
            gc.start_ns = clock_now();
        return Py_BuildValue("");
    }
    if (generation == OLDEST)
        note_full(read_number(facts, gc.collected));
    else
        pace_note_young(&gc.pace, generation, read_number(facts, gc.collected));
    if (generation)
        review();
    return Py_BuildValue("");
}

static void hear_alarm(const struct alarm_call *call)
{
    int64_t now_ns = clock_now();

    if (call->probe_ns)
        pace_note_delay(&gc.pace, call->probed_period, call->period_ns, call->probe_ns);
    if (!call->period || !is_left_to_us() || call_for_number("isenabled") != 1 ||
        !pace_decide(&gc.pace, call->period, call->period_ns, now_ns - call->opened_ns, now_ns))
        return;
    gc.is_collecting = true;
    call_for_number("collect");
    gc.is_collecting = false;
}

/* From 3.12 on, Python warns of a fork in a process that has threads. */
static PyObject *before_fork(PyObject *self, PyObject *arguments)
{
    (void)self, (void)arguments;
    alarm_stop(false);
    return Py_BuildValue("");
}

static PyObject *at_exit(PyObject *self, PyObject *arguments)
{
    (void)self, (void)arguments;
    alarm_stop(true);
    return Py_BuildValue("");
}

/* What this makes is kept for the life of the process. */
static bool register_hooks(void)
{
    static PyMethodDef hearing = {"cosched", hear_collection, METH_VARARGS, NULL},
                       forking = {"cosched", before_fork, METH_VARARGS, NULL},
                       exiting = {"cosched", at_exit, METH_VARARGS, NULL};
    PyObject *atexit = PyImport_ImportModule("atexit"), *posix = PyImport_ImportModule("posix");
    PyObject *at_fork = posix ? PyObject_GetAttrString(posix, "register_at_fork") : NULL;
    PyObject *callbacks = PyObject_GetAttrString(gc.module, "callbacks");

    gc.generation = PyUnicode_InternFromString("generation");
    gc.collected = PyUnicode_InternFromString("collected");
    gc.callback = PyCFunction_NewEx(&hearing, NULL, NULL);
    return !PyErr_Occurred() &&
           PyObject_CallMethod(atexit, "register", "N", PyCFunction_NewEx(&exiting, NULL, NULL)) &&
           PyObject_Call(
               at_fork, Py_BuildValue("()"),
               Py_BuildValue("{sN}", "before", PyCFunction_NewEx(&forking, NULL, NULL))) &&
           PyObject_CallMethod(callbacks, "append", "O", gc.callback);
}

static bool is_free_threaded(void)
{
    PyObject *flags = PySys_GetObject("abiflags");
    return flags && PySequence_Contains(flags, PyUnicode_InternFromString("t")) > 0;
}

/* Once for the job, and not for each rank and worker. */
static int decline(const char *kind)
{
    const char *rank = getenv("SLURM_PROCID");

    if (!getenv(SAID) && (!rank || !strcmp(rank, "0")))
        fprintf(stderr, "cosched: this Python's collector is %s, so it is left alone\n", kind);
    setenv(SAID, "yes", 1);
    return 0;
}

/* For ctypes.PyDLL. Returns whether full collections are aligned from now on. */
__attribute__((visibility("default"))) int cosched_gc_start(void);

int cosched_gc_start(void)
{
    int thresholds[3];

    if (gc.callback)
        return is_left_to_us();
    if (is_free_threaded())
        return decline("free-threaded");
    if (!(gc.module = PyImport_ImportModule("gc")) || !read_thresholds(thresholds))
        return 0;
    /* An incremental collector has no third generation, and shows 0 whatever is set. */
    write_thresholds(thresholds[0], thresholds[1], HELD_BACK);
    int tried[3];
    bool has_three = read_thresholds(tried) && tried[2] == HELD_BACK;
    write_thresholds(thresholds[0], thresholds[1], thresholds[2]);
    if (!has_three)
        return decline("incremental");
    if ((thresholds[0] != 700 && thresholds[0] != 2000) || thresholds[1] != 10 ||
        thresholds[2] != 10)
        return 0;

    pace_begin(&gc.pace, thresholds, peak_memory(), clock_now());
    gc.threshold = thresholds[2];
    alarm_prepare(hear_alarm);
    return register_hooks() && is_left_to_us();
}
