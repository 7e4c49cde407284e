spank_cosched(8)

# NAME

spank_cosched - the Slurm plugin behind --cosched

# SYNOPSIS

In plugstack.conf:

*optional* _PATH_/spank_cosched.so [*conf=*_POLICY_]

For users:

*srun*|*sbatch*|*salloc* *--cosched=*_CLASS_[,*strict*][,*detached*][,*io=auto*][,*report=*_DIR_]

# DESCRIPTION

The plugin hands each step that asks for a class to *coschedd*(8), which it starts if need be. It
belongs on the nodes and wherever users submit, and loads only into the major release of Slurm that
it was built for. *required* works too, but then Slurm fails while the file is missing.

A malformed option, or one of over 1023 characters, is rejected at submission. Any other obstacle
prints one line that starts with "cosched:", and the job runs normally. An *srun* inside an
allocation inherits the option.

# OPTIONS

*--cosched=help*
	List the classes, and submit nothing.

*--cosched=off*
	Run this step normally, whatever the allocation, the environment or the partition says.

*strict*
	Fail before the program starts, if the step cannot be co-scheduled. This waits up to 20 s for
	a clock that is just starting.

*detached*
	Start every task outside the schedule, until it calls *cosched_attach*(3).

*io=auto*
	Leave the schedule for MPI-IO, MPI_Init and MPI_Finalize, with no rebuild.

*report=*_DIR_
	Leave a record for each node and step, for *cosched report*. In _DIR_, which can have no
	comma, %j is the job's id and %% is %. A relative one starts from the tasks' working folder.

*--cosched-noise=*_SPEC_
	Inject noise on the step's CPUs, with or without a class. See noise.md in the manual.

# ENVIRONMENT

*MP_PRIORITY*
	Counts as *--cosched* where that is absent, as under POE.

# RECORDS

When a step ends, also by *scancel* or its time limit, each node writes
_DIR_/_JOB_._STEP_._NODE_.json as the job's user, and makes the folders. A failure costs one line.
The step waits 2 s for a file system that hangs; the writer has left the step by then, and gives up
after two minutes. A node that crashes, or whose slurmstepd is killed, leaves no record.

Times are integers in nanoseconds. Later releases may add fields to a format.

*format*
	1.

*job*, *step*, *node*, *node_index*, *node_count*, *node_list*
	Whose record it is. The list is the step's, and null for a batch step or beyond 16 KiB.

*class*, *period_ns*, *span_ns*, *start_ns*
	The class, its favored time in each period, and the grid time at which the step began.

*refusal*, *pause_cause*
	Why the step was refused, or was last paused; else null.

*time*
	*favored_ns*, *unfavored_ns*, *detached_ns*, *out_of_sync_ns* and *paused_ns*, which add up to
	the step's length. While some of its threads are detached, their share counts as that.

*flips*
	Their *count*, *mean_lateness_ns* and *max_lateness_ns*.

*max_clock_error_ns*
	The widest bound that the clock had, or null if it never had one.

*context_switches*, *migrations*
	Of all the step's threads; null if the kernel has no perf events.

*waited*
	How long the threads together waited for a CPU: *favored_ns* and *window_ns*. The window's
	includes the millisecond after it. A thread's last 0.1 s or so is missed.

*timeline*
	*slots* has up to 128 letters, each for *slot_ns*, and each the last of these that applied
	in its slot: s for scheduled, d for mostly detached, p for paused, c for out of sync.

# SEE ALSO

*cosched*(1), *cosched.conf*(5), *libcosched*(3), *spank*(8), *srun*(1)
