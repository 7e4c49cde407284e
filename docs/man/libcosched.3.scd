libcosched(3)

# NAME

libcosched, cosched_detach, cosched_attach, cosched_state, cosched_next_window, cosched_progress -
leave the co-scheduler's schedule and come back

# SYNOPSIS

```
#include <cosched.h>

int cosched_detach(void);
int cosched_attach(void);
int cosched_state(void);
int cosched_next_window(int64_t *start_ns, int64_t *end_ns);
int cosched_progress(void);
```

Build with *pkg-config --cflags --libs cosched*. Fortran's module *cosched* has the same names.
Python's module has them without the prefix, and the context manager *detached*(). Its *align_gc*()
does for one process what *--cosched=*_CLASS_*,gc* does for a step, and returns whether it could.
It changes none of the collector's settings, and holds no collection back.

# DESCRIPTION

*cosched_detach*()
	Takes all threads of the process out of the schedule, so that they have the priority that they
	would have without cosched. They keep any CPUs that *Pin* gave them.

*cosched_attach*()
	Undoes one *cosched_detach*(). When the last one is undone, the process rejoins the schedule, in
	the favored span or the window, whichever is current. If the process is not detached, the call
	has no effect.

*cosched_state*()
	Returns *COSCHED_ATTACHED* or *COSCHED_DETACHED* in a co-scheduled step, and *COSCHED_OUTSIDE*
	elsewhere.

*cosched_next_window*()
	Gives the start and end of the current window, or else of the next one, on *CLOCK_REALTIME*.
	Outside a co-scheduled step, or in a class with no window, it gives zeros, or None in Python.
	The end of an elastic window is its latest. Once that window has closed, the next one is given.

*cosched_progress*()
	Counts one unit of work, such as an iteration, for *--cosched=*_CLASS_*,trial*. Such calls count in
	place of MPI's collectives. It always returns 0, and asks the daemon at most twice a second.

The calls nest, are thread-safe, and have taken effect when they return. They print nothing and
raise no signal. Do not make them from a signal handler. Outside a co-scheduled step they succeed
and do nothing.

A child starts in the state that its parent had at the fork, and detaches and attaches independently
from then on. After exec, a detached process needs one attach, however deep its calls were nested.

The outermost detach and attach each cost a round trip to the daemon; nested calls cost none. The
daemon limits the time that it spends on each user, so wrap a phase, not each small write. The
library keeps one close-on-exec socket, and copes if the application closes it.

# PYTHON'S COLLECTIONS

*align_gc*() and the word *gc* work in CPython from 3.9 on, also where it is embedded, and in
the workers that a rank forks or starts. They do nothing with the incremental collector of
3.14.0 to 3.14.4, or in a free-threaded build. The word does not reach a debugging build either.

The word puts a folder with a sitecustomize first in PYTHONPATH, and that module then runs the
one that it hides. It works under opentelemetry-instrument. If another sitecustomize comes
before ours, it works only if Python runs usercustomize, which it does not with *-s* or in most
virtual environments. It does not work if PYTHONPATH is replaced, or if Python has *-I*, *-E* or
*-S*. Call *align_gc*() in those cases.

If a Python is not reached, the step's first node says so, once. It looks at the step's
processes after half a second, and then at intervals that double. It also says so at the end of
a step, other than a batch script, in which it has had no aligned Python at all.

The *cosched* module uses *ctypes*, which Python 3.12 cannot import again after it has been
finalized and initialized anew. A program that does so should use the *gc* word, which imports
no *ctypes*.

The collector's settings and functions are untouched, and the process has no thread, signal
handler or lasting descriptor of ours. The program sees one entry in *gc.callbacks*, and an
audit hook sees calls of *gc.get_objects()*. Shortly before a collection, a function of ours
stands before Python's allocator and watches the clock. While a tool such as *tracemalloc* has
replaced the allocator, collections start at the next young one instead, and so less exactly
together.

At the end of a collection, at most once in two seconds, the process exchanges one message with
the daemon. If the daemon is silent, that takes a quarter of a second once in eight.

Collections run on the main thread, between two bytecodes, so a program whose main thread only
waits gets Python's own. Python also keeps those of a process's first second, those that follow
each other within about 0.15 s, those of a heap that grows quickly and holds no garbage, and one
that a sudden burst of garbage brings on.

Nothing is collected while the collector is switched off or has other thresholds than Python's,
and gc.freeze() ends the alignment. A program that calls gc.collect() more often than Python
would collect gets no more collections. Without a clock, or after *cosched off*, Python collects
as it always does, within ten seconds and one more collection.

# ERRORS

A call that fails returns -1 and sets _errno_. In Python it raises OSError, but *detached*() only
warns. A failed detach or attach still counts in the nesting, and the next call brings the daemon up
to date. So pair the calls whatever they return; most applications can ignore the result.

*ETIMEDOUT*, *ECONNREFUSED*
	The step's daemon has been silent for about a second. Until it answers, later calls wait about
	10 ms at most. These errors reach only a process that the daemon has told that it is
	co-scheduled. In any other process the calls wait just as long, and then succeed as they do
	outside a step.

*EPROTONOSUPPORT*
	The daemon speaks another version of the protocol.

While the daemon is being restarted, a call waits for it and succeeds. Detached processes stay
detached.

# ENVIRONMENT

*COSCHED_SOCKET*
	The daemon's public socket, for a container that hides /run/cosched.

# SEE ALSO

*cosched*(1), *libcosched-pmix*(7), *spank_cosched*(8), and applications.md in the manual.
