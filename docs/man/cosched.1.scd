cosched(1)

# NAME

cosched - check, watch and switch the co-scheduler for Slurm, and study system noise

# SYNOPSIS

*cosched* [*--conf* _PATH_] _SUBCOMMAND_ [_OPTION_...]

# DESCRIPTION

Jobs ask for co-scheduling with *srun --cosched*; see *spank_cosched*(8). This command acts on the
node where it runs. *--conf* names a policy other than /etc/cosched.conf, and *--version* prints the
version. Each subcommand has *--help*. All but *off*, *on*, *detached* and *noise measure* also have
*--json*, whose output is one object with *format* 1 and times as integers in nanoseconds.
glossary.md in the manual defines the terms used here.

An option that names an output replaces only an empty file or an earlier output of the same
kind, and only once the new one is whole. For *--plot* that is a PNG, SVG, PDF or PostScript
file that matplotlib has drawn. Any other file is refused before the work starts. An output that
is named /dev/stdout, or after the file that standard output or error goes to, is added to that
stream.

In what the command prints, a question mark stands for broken UTF-8, a control character or an
invisible formatting character.

# SUBCOMMANDS

*check* [_FILE_]
	Validate a policy, and print each class's schedule. See *cosched.conf*(5).

*doctor* [*--quick*]
	Check the node, and give the remedy for each finding; see FINDINGS. Under *srun*, every node is
	checked, and the first node compares them and prints the findings of all. For that the tasks
	need a working folder that they all share and can write. The first node waits up to 20 s for the
	others. *--quick* looks only for faults and is silent if there are none; it starts no daemon and
	compares no nodes. It thus suits Slurm's *HealthCheckProgram*. A node remembers a failure of its
	clock until a measurement succeeds, so *--quick* tells of that between jobs too.

*report* [_OPTION_...] _DIR_...
	Tell what noise cost, who caused it, and what a class gained. See *cosched-report*(1).

*status* [*--job* _ID_] [*--prometheus*]
	Show whether the node is switched off, the state of its clock, which CPUs are isolated, and the
	steps, each with the share of its ranks' time that others have taken here and the five causes that
	took the most. Root sees all steps, and other users see their own. *--job* adds each of
	that job's threads, with its favored level, its share of a CPU in the last seconds, and its
	present level with the reason. It fails if the job has no co-scheduled step here.
	The command also fails if the daemon is of another release.
	*--prometheus* prints metrics; see *cosched-metrics*(7).

*off* [*--job* _ID_] [*--reason* _TEXT_]
	Let the node's steps run as they would without cosched. When the command returns, their threads
	have their own levels and CPUs back; undoing other changes, such as isolation, may take longer.
	New steps run normally, or fail if they asked for *strict*. Their users get a message that
	quotes _TEXT_, which may have up to 127 bytes.

	If the daemon does not answer root within 0.4 s, the command kills it. The command reads no
	policy, so it works while the policy is invalid. The node stays off until *cosched on* or a
	reboot.

	With *--job*, only that job is switched off on this node, including its later steps. The job's
	owner may do that too, while the job has a co-scheduled step here.

*on* [*--job* _ID_]
	Undo *cosched off* for the node or for one job, so that the steps rejoin their schedule. If root
	has switched a job off, its owner cannot switch it on.

*detached* *--* _COMMAND_
	Run a command and its children outside the schedule. The exit status is the command's own.

*noise*, *profile*, *compare*
	Measure, inject and simulate noise, measure a program's grain, and time a command under each
	class. See *cosched-noise*(1).

*ticks* [*--align*]
	Show where the timer tick falls on grid time. *--align* moves the tick onto the grid, by
	stepping the clock forward by less than a tick. That needs root, and is refused in these cases.
	A job runs on the node, and would see the change. The kernel has *skew_tick=1*, so each CPU
	ticks at another moment. No time daemon has updated the kernel's error estimate for half an
	hour, so none would slew the clock back. The system clock may be over a quarter of a tick from
	grid time, or *ClockSource* is none. See ticks.md in the manual.

# FINDINGS

Each finding of *cosched doctor* has a severity. A *fault* keeps jobs from being co-scheduled, and a
*warning* lessens the gain; both make the exit status 1. *advice* does not change the exit status.
If every class of the policy only watches, what *clock*, *kernel-guard*, *protect*, *selinux*,
*services* and *tick* find is advice. Each finding comes from one of these checks:

*plugin*
	The plugin's line in plugstack.conf is missing, repeated or wrong. Or the plugin's file or the
	daemon's is missing, or the plugin was built for another release of Slurm.

*policy*
	*cosched check* has an error or a warning about the policy or its ownership. What it only points
	out, such as *DefaultFor=ALL*, is advice. So is the line of the class *watch*, which the doctor
	offers to a policy that has no class with *Favored=none*.

*switch*
	Co-scheduling is switched off, by *Enabled=no* or by *cosched off*.

*realtime*
	The job's CPU cgroup has no real-time budget, so the kernel would refuse real-time priority
	without *KernelGuard=lift*.
	Outside a job, the doctor checks slurmd's cgroup. Or the kernel has refused real-time priority to
	the daemon itself, and the policy has a class that does more than watch.

*kernel-guard*
	Real-time throttling or the fair server would interrupt a class's favored span, or
	*KernelGuard=shrink* cannot work.

*daemon*, *clock*
	The daemon does not start or answer, or is of another release than the command, or its clock is
	not good enough. Run by root, the doctor
	starts a daemon and gives it up to 9 s to measure the clock. For other users, and with
	*--quick*, the clock is checked only if a daemon is already running, and else its last failure
	counts. The doctor also names the interfaces that could stamp for *PtpInterface*, and says why a
	chronyd cannot hold *MaxClockError*.

*selinux*
	SELinux is enforcing, and the clock fails, or was measured from another domain than slurmd's. Run by
	root, the doctor starts its daemon in slurmd's domain.

*events*
	The observer cannot be attached to the scheduler's events, so every step is refused and runs
	plain. Run by root, the doctor attaches one for a moment. For other users, and with *--quick*, it
	looks only at the kernel's BTF and lockdown. The last failure of a running daemon always counts.

*protect*
	A name in *Protect* matches no process. The time daemons are not checked, since *Protect*
	always holds them and no node runs them all.

*services*
	stalld, irqbalance or tuned is running, and may undo what cosched does to priorities, CPUs or
	interrupts.

*records*
	A folder of *Records* can be changed by others than root, is exported with root_squash, is full,
	or has not answered for 3 s. Only root can test the export and the free space. *--quick* leaves
	this check out.

*tick*
	The timer tick causes noise that priority cannot defer: the kernel was booted with
	*skew_tick=1*, or has no CPU in *nohz_full*, or the nodes' ticks are over 100 us apart.

*tuning*
	Settings of cosched's tuned profile are missing.

*nodes*
	A node's policy, or the time source that it follows, is not that of most nodes; or the nodes
	could not be compared. Comments and spelling in a policy make no difference.

# REASONS FOR A LEVEL

*cosched status --job* gives one of these reasons for each thread's level:

*busy*, *helper*
	The step is in its favored span. A busy thread has the class's *Favored* level. A helper mostly
	sleeps, and gets one priority more if that level is real-time.

*window*
	The step is in its window, so the thread has the class's *Unfavored* level. A helper beside a busy
	thread has its own level in place of idle.

*rescue*
	The thread yields its CPU to a system task that the job is waiting for.

*deferred*
	The class names the thread in *Defer*, so it has its own level.

*light*
	*Balance* has raised the nice value of this rank, which has less work than another on its CPU.

*detached*, *paused*
	The thread's process has detached, or its whole step is paused. It has its own level.

*watched*
	The step's class only watches, so the thread has its own level.

*strayed*, *limited*
	The thread has moved to CPUs that the step did not start with, or its process has a finite
	RLIMIT_RTTIME. It has its own level.

# JSON OUTPUT

## status

*daemon*
	The process ids of the daemon and its helpers: *pid*, *guard_pid* and *clerk_pid*. *release* is
	the daemon's, and so the command's own. *untraced* says why
	the daemon's last try to attach the observer failed, or is null. *overflows* counts the tasks and
	events for which the observer has had no room since it was attached. The whole field is null if no
	daemon runs.

*off*
	The *reason* that was given to *cosched off*. It is null unless the node is switched off.

*clock*
	The clock's *source* and *why* it was chosen, the *reference* that it follows, whether it is
	*synchronized*, and any *trouble* with it. *offset_ns* is the system clock minus grid time.
	*error_ns* is the bound on that offset's error, or null if there is none, and *max_error_ns* is
	the policy's *MaxClockError*.

*clock_failure*
	Why the last measurement of the clock failed, also by a daemon that has exited since; or null.

*isolation*
	*job_cpus* lists the isolated CPUs and *system_cpus* those that take the system's work.
	*unmoved* names the work that could not be moved. The whole field is null if no CPU is isolated.

*steps*
	A list of the steps, each with its *job*, *step*, *uid* and *class*. Its *state* is favored,
	window, trial, watched or paused, and *reason* gives the cause of a pause.

	*threads* counts the step's threads, and *busy_threads* and *detached_threads* those that are
	busy and detached. *barred_threads* counts those left out of the schedule because they have
	moved to other CPUs or have a finite RLIMIT_RTTIME.

	*flips* counts the step's flips. *recent_flips* lists the last 256, each with *boundary_ns*,
	*lateness_ns* and *duration_ns*. The step's own *lateness_ns* has their *median* and *max*.

	*rescues* has the *count* and *time_ns* of the step's rescues, how long it was held up in
	*held_up_ns*, and the task of its longest wait in *held_up_by*. It is null if the daemon cannot see
	what the step waits for.

	*windows* says whether they are *elastic*, and has their *count*, their real *time_ns*,
	*longest_ns* and *last_ns*, their *floor_ns* in a second, and how many *overflowed*. *pauses* lists the
	*time_ns* of each *cause*. *trial*, *collections* and *helpers* are as in a record; see *cosched-record*(5).

	*noise* has this node's sums so far, which are *seen_ns*, *ranks_ns*, *asleep_ns*, *taken_ns*, *least_ns* and
	*stalled_ns*, and its *causes*. Each of those has the last three sums too, and its *name*, *kind*, *unit*, *stalls*,
	*briefs*, *brief_ns*, *realtime_ns*, *spells*, *spells_ns*, *first_spell_ns*, *last_spell_ns* and *programs*.
	They are as in a record; see *cosched-record*(5).

	*window*, *rescue*, *defer*, *pin*, *isolate* and *balance* are the class's settings. Their effects
	are in *pinned_threads*, *isolated*, *balanced_ranks*, *balance_changes* and *balance_retreats*, the changes that were
	taken back.

	With *--job*, *thread_levels* lists each thread's *tid*, *pid*, *name*, *cpus*, *level* and
	*reason*; see REASONS FOR A LEVEL. *favored_level* is its level in the favored span, and
	*cpu_share* the part of a CPU that it has had in the last seconds. For a rank that *Balance* measures, *computing* and *waiting*
	are its shares of time since MPI_Init. For other threads they are null.

## doctor

*healthy*
	Whether there is no fault and no warning.

*findings*
	A list of the findings. Each has its *check*, *severity*, *text* and *remedy*, and the *nodes*
	that have it.

*nodes*
	A list of the nodes. Each has its *name*, and its *clock* with *source*, *reference* and
	*error_ns*. The clock is null if it was not measured. *tick* has the timer's *period_ns* and
	*phase_ns*.

## ticks

*period_ns*, *phase_ns*
	The time between two ticks, and how long after a multiple of that they fall. It is negative if
	they fall just before one.

*clock*
	The source of the grid time on which that was measured, or system.

*skewed*, *stepped_ns*
	Whether the kernel has *skew_tick=1*, and how far *--align* has stepped the clock.

# EXIT STATUS

The status is 0 for success, 1 for a failure, and 2 for wrong usage. It is also 1 if *doctor* has a
fault or a warning.

# ENVIRONMENT

*COSCHED_SOCKET*
	The daemon's public socket, if it is not /run/cosched/public.sock.

*SLURM_CONF*
	Where *doctor* and *check* find slurm.conf.

# SEE ALSO

*cosched-report*(1), *cosched-noise*(1), *cosched.conf*(5), *cosched-metrics*(7), *coschedd*(8),
*spank_cosched*(8) and *libcosched*(3). *cosched --help* names the folder of the manual.
