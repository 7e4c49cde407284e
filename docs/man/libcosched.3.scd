libcosched(3)

# NAME

libcosched, cosched_detach, cosched_attach, cosched_state, cosched_next_window - leave the
co-scheduler's schedule and come back

# SYNOPSIS

```
#include <cosched.h>

int cosched_detach(void);
int cosched_attach(void);
int cosched_state(void);
int cosched_next_window(int64_t *start_ns, int64_t *end_ns);
```

Build with *pkg-config --cflags --libs cosched*. Fortran's module *cosched* has the same names.
Python's has them without the prefix, and the context manager *detached*().

# DESCRIPTION

*cosched_detach*()
	All threads of the process leave the schedule, and have the priority that they would have
	without cosched. They keep any CPUs that *Pin* gave them.

*cosched_attach*()
	Undoes one detach; the last rejoins at the current phase. With nothing to undo, it has no
	effect.

*cosched_state*()
	Returns *COSCHED_OUTSIDE*, *COSCHED_ATTACHED* or *COSCHED_DETACHED*.

*cosched_next_window*()
	Gives the present window or else the next, on *CLOCK_REALTIME*; zeros, or None in Python, if
	there is none.

The calls nest, are thread-safe, and have taken effect when they return. They print nothing and
raise no signal. Do not make them from a signal handler. Outside a co-scheduled step they succeed
and do nothing.

A child starts in the state that its parent had at the fork, and is on its own from there. After
exec, a detached process needs one attach, however deep its calls were nested.

The outermost detach and attach each cost a round trip to the daemon; nested calls cost none. The
daemon limits the time that it spends on each user, so wrap a phase, not each small write. The
library keeps one close-on-exec socket, and copes if the application closes it.

# ERRORS

A call returns -1 and sets _errno_. In Python it raises OSError, but *detached*() only warns. A
call that fails still counts, and the next call brings the daemon up to date. So pair the calls
whatever they return; most applications can ignore the result.

*ETIMEDOUT*, *ECONNREFUSED*
	The step's daemon has been silent for about a second. Until it answers, later calls wait about
	10 ms at most. If it has never told this process that it is co-scheduled, the calls wait the
	same, and succeed as outside a step.

*EPROTONOSUPPORT*
	The daemon speaks another version of the protocol.

While the daemon is being restarted, a call waits for it and succeeds. Detached processes stay
detached.

# ENVIRONMENT

*COSCHED_SOCKET*
	The daemon's public socket, for a container that hides /run/cosched.

# SEE ALSO

*cosched*(1), *spank_cosched*(8), and applications.md in the manual.
