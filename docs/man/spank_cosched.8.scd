spank_cosched(8)

# NAME

spank_cosched - the Slurm plugin behind --cosched

# SYNOPSIS

In plugstack.conf:

*optional* _PATH_/spank_cosched.so [*conf=*_POLICY_]

For users:

*srun*|*sbatch*|*salloc* *--cosched=*_CLASS_[,_WORD_]...++
*srun*|*sbatch*|*salloc* *--cosched=*_WORD_[,_WORD_]...

# DESCRIPTION

The plugin hands each step that asks for a class to *coschedd*(8), which it starts if need be. It
belongs on the nodes and wherever users submit, and loads only into the major release of Slurm that
it was built for. The line in plugstack.conf may say *required* instead of *optional*, but then
Slurm fails whenever the plugin's file is missing.

A malformed option, or one of over 1023 characters, is rejected at submission. *sbatch* and
*salloc* warn of an unknown class, if their host has the policy. If anything else keeps a step from being co-scheduled, the user gets one line that starts with "cosched:", and the
job runs normally. An *srun* inside an allocation inherits the option.

Words without a class apply to the class that the step would have had: that of *SLURM_COSCHED*, of the
script's #SBATCH line, of the allocation, of *MP_PRIORITY*, or of the partition, in this order. Only the
class is taken over, and not the words that stood with it. If the policy has a class called trial, gc,
profile or beside, that word names the class when it comes first; write *trial=yes* for the word itself.

The tasks of a step that is admitted get a seccomp filter, which keeps their own scheduling calls from
failing; see THE FILTER.

# OPTIONS

Each of *strict*, *detached*, *gc*, *beside*, *trial* and *profile* may also be written with *=yes* or *=no*.

*--cosched=help*
	List the classes, and submit nothing.

*--cosched=off*
	Run this step normally, even if the allocation, *MP_PRIORITY* or the partition's default names a
	class.

*strict*
	Fail before the program starts, if the step cannot be co-scheduled. This waits up to 20 s for
	a clock that is just starting.

*detached*
	Start every task outside the schedule, until it calls *cosched_attach*(3).

*io=auto*
	Detach each process from the schedule during MPI-IO, MPI_Init and MPI_Finalize. The program
	needs no rebuild. See *libcosched-pmix*(7).

*gc*
	Have each Python of the step make its full collections a little early, at the same times on all
	ranks, which are the windows' openings if its garbage allows. This adds a folder to *PYTHONPATH*. The
	step's first node says once if a Python is not reached. See own-noise.md in the manual.

*beside*
	Run a tool, such as perf, a debugger or a shell, beside the ranks of a step that has the same
	class. Its tasks start as helper threads, and *Pin*, *Isolate* and *Balance* do not apply to it.
	Use it with *srun --overlap*.

*preload=no*
	Leave the hook out of *LD_PRELOAD*, and a trial's module out of *PYTHONPATH*, as for a container that lacks cosched's libraries. *Balance*
	and *profile* then get no measurements, and a trial counts only calls of *cosched_progress*(3).
	*io=auto* still adds the hook.

*trial*, *trial=no*
	Switch the class on and off in turns, and tell at the end what it gained; or decline a trial
	that the policy would give the job. The word preloads the hook, and puts a folder first in
	*PYTHONPATH* that counts the steps of PyTorch's optimizers. A class that only watches has no trials. See trial.md in the
	manual.

*profile*
	Have the hook measure each MPI rank's grain and slack, so that the cost of noise is a figure and
	not only bounds. This adds the hook to *LD_PRELOAD*, and sets *COSCHED_PACE=yes*. See watch.md in
	the manual.

*report=*_DIR_
	Have each node write a record of each step into _DIR_, for *cosched report* to read; see
	*cosched-record*(5). In _DIR_, %j stands for the job's id and %% for %, and there can be no comma. A
	relative path starts from the tasks' working folder, and ~ is the user's home.

*--cosched-noise=*_SPEC_
	Inject noise on the step's CPUs, with or without a class. _SPEC_ may have spaces, as in
	'10 Hz:2.5 ms'. See *cosched-noise*(1).

# ENVIRONMENT

*SLURM_COSCHED*, *SBATCH_COSCHED*, *SALLOC_COSCHED*
	The value of *--cosched*, unless the command line has that option. It outranks a script's
	#SBATCH line and the allocation's option. The last two are for their own commands, which read the
	first if those are not set.

*MP_PRIORITY*
	If neither *--cosched* nor its variables are given, the value of this variable is used in its place, as under IBM's
	POE.

*SLURM_COSCHED_ADDED_*_NAME_, *SLURM_COSCHED_REPLACED_*_NAME_
	Where a word or a key makes the plugin change a task's variable _NAME_, it notes here what it has
	added, and the user's value if it has replaced one. A step that the task launches gets the user's
	value back. A class alone changes no variable.

*SLURM_COSCHED_NOTICES*
	Where srun sums up the nodes' notices: a UDP port, and its host's first four IPv4 addresses. srun
	sets it for a step that may get a class and is heterogeneous or has more than four nodes, and for
	one of two nodes or more that may get a trial. A node that has something to tell the user first
	asks there whether another has said the same. If a firewall is in the way, the node waits 3 s
	once, and every node prints its own line. A step of *srun --async* has no srun to ask, so each of
	its nodes prints its own line at once.

*SLURM_COSCHED_TRIAL_ORIGIN*
	When the blocks of a trial begin, in seconds since 1970. srun sets it for a step of two nodes or
	more that may get a trial. Such a step has no trial without it.

# DIAGNOSTICS

A refusal that all nodes share is printed once, and any other line names its node. In a step of
more than four nodes, one node speaks for each cause, and a later line counts the others. Their
figures may differ from those shown, so each node keeps its own cause in its log and its record.

With one of these lines, the step runs plain or, with *strict*, fails:

unknown class, not allowed, not open to
	Choose from *--cosched=help*, or ask the administrator.

is for jobs that hold the whole node
	Add *--exclusive*.

names no class
	Put a class before the words, as in *--cosched=class90,trial*.

cannot share CPUs with …
	Run on other CPUs or, if the line names a step of yours, use that step's class. A suspended step
	gives way by itself.

no usable clock
	Tell the administrator. The step joins its schedule by itself when the clock is good. A job of
	one node needs no clock.

the kernel refuses the level, switched off, has a PID namespace
	Tell the administrator.

The following lines can come while the step runs, even under *strict*. None of them ends the
step, and each effect lasts only as long as its cause.

more busy threads than CPUs
	The line names them. Give each task as many CPUs as it has busy threads, or run fewer.

threads keep waiting for a CPU behind …
	Give the thread that it names a CPU of its own, or have it sleep where it spins.

another job wants CPU …
	Bind the jobs to different CPUs, or add *--exclusive*.

makes over 300 threads or processes a second
	Keep threads in a pool. With OpenMP, do not nest parallel regions.

the job keeps waiting for …
	Detach around that work, or ask the administrator to name the task in *Protect*.

leaves no CPU to spare
	Leave a core or the second hardware threads free, if you want isolation.

flipping N threads takes over 5% of the period
	Use a class with a longer period. Beyond 1 s that does not help a real-time class, which still
	flips twice a second; use fewer threads. The step tries again every 10 s.

a thread has moved to CPUs that the step did not start with
	Bind threads only to CPUs that the step started with.

collections … are not aligned
	Keep the old value in *PYTHONPATH*, or call *cosched.align_gc()*.

a process has a finite *RLIMIT_RTTIME*
	The process stays at its own level, since the kernel would kill it at a real-time one. Run
	*ulimit -R unlimited* before the program.

the work of … has overflowed every window
	Tell the administrator, or use a class with a lower duty.

# THE FILTER

At a level of cosched's, the kernel refuses some calls that a plain job may make, such as
setting SCHED_OTHER or writing back a policy that was read a moment ago. Libraries such as
ZeroMQ abort on that. So the plugin gives each task a seccomp filter, which answers those calls
with success. It covers static programs, 32-bit programs and containers too, and needs none of
cosched's processes.

A call that the filter answers changes nothing, also while the thread is detached or the step is
paused. That includes a request for real-time priority, and a call that names another process.

*sched_setscheduler* and *sched_setparam*, and so *chrt*, *pthread_setschedparam* and the attributes of *pthread_create* and *posix_spawn*
	The call succeeds and changes nothing. If the class has only *nice:* levels of 0 or more, the
	kernel handles it as in a plain job.

*sched_setattr*
	The call succeeds and changes nothing.

*setpriority*, and so *nice* and *renice*
	The value becomes the thread's own level, which it has whenever it is outside the schedule.
	Under a class with *nice:* levels, a value from the class's strongest up to just below its
	weakest succeeds and changes nothing.

*sched_getscheduler*, *pthread_getschedparam* and *chrt -p*
	These calls tell the level that is in force. The policy of a favored thread includes the flag
	*SCHED_RESET_ON_FORK*.

*setrlimit* of RLIMIT_RTTIME, and so *ulimit -R* and *prlimit --rttime*
	Under a class with a real-time level, the call succeeds and changes nothing, since the kernel
	would kill the process for a limit that means nothing to a plain job. A task that has inherited
	a finite limit can change it. So can a call of *prlimit* that also asks for the old limit, and a
	process outside the job.

A step that is refused or only watched gets no filter, and neither does one whose class has only
the level nice:0 and no *Balance*. Setuid programs and a program's own filters work as in a
plain job. The kernel refuses seccomp's strict mode to any task that has a filter, so run a
program that needs that mode with *--cosched=off*.

# SEE ALSO

*cosched*(1), *cosched.conf*(5), *cosched-record*(5), *libcosched*(3), *libcosched-pmix*(7),
*spank*(8), *srun*(1)
