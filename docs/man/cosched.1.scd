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

An option that names an output replaces only an earlier output of the same kind, and only once the new
one is whole. Any other file is refused before the work starts.

In what the command prints, a question mark stands for broken UTF-8, a control character or an
invisible formatting character.

# SUBCOMMANDS

*check* [_FILE_]
	Validate a policy, and print each class's schedule. See *cosched.conf*(5).

*status* [*--job* _ID_] [*--prometheus*]
	Show whether the node is switched off, the state of its clock, which CPUs are isolated, and the
	steps, each with the share of its ranks' time that others have taken here and the five causes that
	took the most. Root sees all steps, and other users see their own. *--job* adds each of
	that job's threads, with its favored level, its share of a CPU in the last seconds, and its
	present level with the reason. It fails if the job has no co-scheduled step here.
	The command also fails if the daemon is of another release.
	*--prometheus* prints metrics, each with a line of help. *cosched_step_paused_seconds_total* has a
	label *cause*, with the names of a record's *pauses*; see *spank_cosched*(8).
	*cosched_step_taken_seconds_total* has the labels *kind* and *cause* for each cause of noise.
	Root also gets the node's counters, by class and by cause, which go on across steps and daemons.
	monitoring.md in the manual lists them.

*doctor* [*--quick*]
	Check the node, and give the remedy for each finding; see FINDINGS. Under *srun*, every node is
	checked, and the first node compares them and prints the findings of all. For that the tasks
	need a working folder that they all share and can write. The first node waits up to 20 s for the
	others. *--quick* looks only for faults and is silent if there are none; it starts no daemon and
	compares no nodes.

*ticks* [*--align*]
	Show where the timer tick falls on grid time. *--align* moves it onto the grid, by stepping the
	clock forward by less than a tick. That needs root, and is refused while jobs run, under
	*skew_tick=1*, and where no daemon steers the clock well enough. See ticks.md in the manual.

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

*report* [*--summary*] [*--plot* _FILE_] [*--html* _FILE_] [*--since* _DAY_] [*--until* _DAY_] _DIR_...
	Read the records that *--cosched=*_CLASS_*,report=*_DIR_ has left, and print for each step what noise
	cost it and a verdict; see NOISE IN A REPORT and VERDICTS. Each run of a requeued job is judged alone.
	*--summary* prints only the trials, summed up by program, class and node count.

	*--plot* draws nodes against time, in the format that the file's suffix names. One part shows what each
	node lost to noise, in the colour of the chief cause. Another shows where the time of a favored step
	went. Where nodes share a row, the worst shows. With *--summary*, it draws that summary.

	Records are also found up to three folders below _DIR_, as *report=runs/%j* leaves them. Copies of
	one record count once.

	*--html* writes one page that needs no other file and no network. For the records of one job, the
	page is that job's report with its plots. For those of several jobs, or with *--since* or *--until*,
	it is the page for a site, which site.md in the manual describes. The command then prints only the
	page's six answers, and takes no *--json*, *--plot* or *--summary*. Its status is 1 if a record is
	damaged or none is found, whatever the steps' verdicts.

	*--since* and *--until* give the first and the last day of the site's page, as YYYY-MM-DD in UTC. A
	step belongs to the day on which it ended. With *--since*, the page compares that range with as many
	days before it.

*detached* *--* _COMMAND_
	Run a command and its children outside the schedule. The exit status is the command's own.

*noise measure*|*report*|*inject*|*simulate*
	*measure* writes a trace of what interrupts each CPU, and *report* summarizes such traces.
	*inject* makes noise, and *simulate* predicts its cost at scale. See noise.md and simulator.md
	in the manual.

*noise simulate* *--noise* _RECORDS_ *--nodes* _N_ [*--without* _NAME_]...
	Predict what noise costs on _N_ nodes, from the records of watched jobs. Unlike nodes are kept
	apart. The answer is simulated, and ends in one sentence: mend this service, use this class, give
	up a core, or do nothing. *--without* predicts as if the cause of that name or unit were gone. If
	the records are too thin, the answer is only how much more to watch.

*profile* *--* _COMMAND_
	Measure an MPI program's time computing and waiting, and its grain: how long it computes between
	two collectives. For a batch job, put it inside the script.

*compare* [*--class* _CLASS_]... *--* _COMMAND_
	Time a command without cosched and under each class, in turns.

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

# NOISE IN A REPORT

The report of a watched step begins with the share of its time that noise cost. That is an upper bound,
or with the word *profile* a figure and its interval. A step under another class gets the same beneath
its other lines, for the noise that remained. cost.md explains how these are found and what they assume.

Up to five causes follow, the most harmful first. Each has its nodes, its rhythm on the worst of them,
the programs that ran beneath it, and one of these remedies:

*mend*
	Mend the service, script or process, or move it off the ranks' CPUs.

*class*
	A class that favors the job would defer the cause. This is offered only to a watched step, and not for
	a cause that mostly ran at a real-time priority.

*move*
	Move the interrupt or kernel thread off the ranks' CPUs.

*ticks*
	The nodes' ticks are apart; align them with *cosched ticks*.

*defer*
	The cause is a thread of the job. It needs a CPU of its own or, if no rank waits for it, a class that
	names it in *Defer*.

*separate*
	Another job or user shares the step's CPUs; give the step its own.

*nothing*
	The cause cost under 0.5%, or none of these would help, as with steal time.

# VERDICTS

The report gives each step one verdict. A node has *fallen out* if the step was paused there, or the
node's clock was out of sync, for over 1% of the step's time. Time spent detached is the program's
own choice, and does not make a node fall out. Nor do a trial's blocks, or a warm-up: up to 20 s
for a clock's first measurements, and up to 1.5 s of too many new threads.

A node was *hindered* if the job was held up there for over 2% of the step's time, or spent over a
fifth of it in rescues. In both cases the job waited for system work that its own priority kept from
a CPU. The report gives the worst node's times, and the task for which the job waited longest.

The time for which Slurm had suspended a step is no loss. The verdict leaves it out of the step's time.

*watched*
	The class has *Favored=none*, so the step had no schedule, and no other verdict applies. The report
	names any node that refused the step, was seen only in part, or left no record.

*co-scheduled*
	Every node left a record, and no node fell out or was hindered.

*unproven*
	Some nodes left no record. Of those that left one, none fell out or was hindered.

*hindered*
	At least one node was hindered, and none fell out. The job may be slower than a plain one.

*partly co-scheduled*
	At least one node fell out. The report also names any that were hindered.

*out of step*
	The nodes had different schedules for the class. This verdict overrides the four before it.

*not co-scheduled*
	The step followed its schedule for at most 1% of its time; for the rest it was paused, out of
	sync or detached. This verdict overrides the five before it.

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
	*time_ns* of each *cause*. *trial*, *collections* and *helpers* are as in a record; see *spank_cosched*(8).

	*noise* has this node's sums so far, which are *seen_ns*, *ranks_ns*, *asleep_ns*, *taken_ns*, *least_ns* and
	*stalled_ns*, and its *causes*. Each of those has the last three sums too, and its *name*, *kind*, *unit*, *stalls*,
	*briefs*, *brief_ns*, *realtime_ns*, *spells*, *spells_ns*, *first_spell_ns*, *last_spell_ns* and *programs*.
	They are as in a record; see NOISE IN A RECORD in *spank_cosched*(8).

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

## report

*steps*
	A list of the steps, each with its *job*, *step*, *class*, *verdict*, *node_count* and
	*elapsed_ns*. *shares* gives the parts of its time that were *favored*, *unfavored*, *detached*,
	*out_of_sync* and *paused*, with windows at their nominal length. *start_ns*, *restart* and
	*program* are as in the records.

	*spent* gives the parts as they really were: *favored*, *watched*, *trial* (without the class), *detached*,
	*windows*, *rescues*, *held_up*, *warm_up*, *paused* and *suspended*. Time that is of several kinds
	goes to *held_up* first, and then to *rescues*. *worst_node* has the *node* that lost the
	most, and its own *spent*. *pauses* lists the *share* of each *cause*. If the nodes were out of
	step, *schedules* lists each *period_ns* and *span_ns* with its *nodes*.

	*windows* has their *count*, *mean_ns* and *longest_ns*, and how many *overflowed*. *max_time_ns*
	is the most that a node spent in them, and *longest_on* names that node.

	*trial* is null without a trial. It has the speed-up in *value*, and its 95% interval from *low*
	to *high*. These are null if *no_result* gives a cause. *pairs*, *needed_ns*, *counts* and
	*stayed_on* are as in the records. *stepped_aside* is null, or says in how many blocks the worst
	node had stepped aside.

	*flips*, *context_switches* and *migrations* are sums over the nodes. *mean_lateness_ns* and
	*max_lateness_ns* say how late the flips were, and *max_clock_error_ns* is the widest error
	bound of any node's clock. *waited_favored_ns* and *waited_window_ns* say how long a node's
	threads waited for a CPU, as a mean over the nodes.

	*rescues* has their *count* over all nodes, and the most time that any node spent in them
	(*max_time_ns*) or was held up (*max_held_up_ns*). *held_up_on* and *held_up_by* name that node
	and the task. The field is null if no record tells of rescues.

	*collections* is as in a record, summed over the nodes. *helpers* is too, with the mean of the
	nodes' times.

	*fell_out* lists the nodes that fell out, each with its name in *node*, the *share* of its time
	that it was out, and the *cause* of its longest pause. *missing* names the nodes that left no record.

	*hindered* lists the nodes that were hindered, the worst first. Each has its name in *node*, the
	time that it was held up in *held_up_ns* and *held_up_share*, and its time in rescues in
	*rescued_ns* and *rescued_share*. *share* is the sum of the two, up to 1. *held_up_by* names the
	task of the longest wait, or is null. The shares in *fell_out* and *hindered* are of the time for
	which the step was not suspended.

	*exemptions* lists each *node* on which threads were left out of the schedule, with the *cause*.

*steps[].noise*
	It is null if the step was not watched and no record tells of noise. *taken_fraction* is the share of
	the ranks' time that others took, and *asleep_fraction* the share in which they slept. *seen_share* is the
	share of the step in which ranks were seen to run.

	*bounds* has the *low* and *high* bound on the share of the run's time that noise cost. With a profile,
	*cost* has the figure in *value*, and its interval from *low* to *high*. Without one, it repeats
	the bounds, and *value* is null. Where nothing can be told, all of these and the two fractions are null.

	*unseen* lists each *node* that left a record but was seen only in part or not at all, with its own
	*seen_share* and a *cause* or null. If there is such a node, or one is *missing*, *cost* and *bounds* run
	from 0 to 1. *cost_as_seen* is the cost on the nodes that were seen, as are the causes' costs.

	*worst_node* names the node whose noise matters the most. *timing* says whether the nodes stall
	*together* or *in turn*, or is *assumed in turn* without a common clock. It is null if one node has
	nearly all timed stalls. *masked* is true if the causes hide each other, so that their values add up to
	less than half of the step's. The remedies then go by the causes' upper bounds.

	*imbalance* is null without a profile. It has the *cost* of the job's own imbalance, the slowest
	*rank* and its *node*, and whether the imbalance *dominates* the noise.

*steps[].noise.causes*
	The causes, in the order of their *value* and then of their upper bound. Each has a *name*, *kind*, *unit*
	and *programs* as in the records, and its own *taken_fraction*, *cost*, *bounds* and *worst_node*. Only 12
	causes get a *value*. Beyond 100 causes, those that took the least time are one, named "other causes".

	*nodes* names all nodes on which the cause took time, the worst first, and the first *main_nodes* of them
	stand out. *remedy* is a word from NOISE IN A REPORT, and *deferrable* says whether priority can defer the cause.

	*rhythm* describes it on its worst node: *stalls_per_second* and *mean_stall_ns*; *stalled_ns*, *spells*
	and *spells_ns* as in the record; *first_spell_ns*, counted from the step's start; and *period_ns*, the mean
	time from one spell to the next. A time that does not exist is null.

*trials*
	A list with an entry for each *program*, *class* and *node_count*. It has the number of *trials*,
	how many of them have *results*, and their joint *value*, *low* and *high*.

*damaged*
	A list with one message for each record that could not be read, is over 1 MiB, has a value out of
	range, or differs from another copy of itself.

# EXIT STATUS

The status is 0 for success, 1 for a failure, and 2 for wrong usage. It is also 1 if *doctor* has a
fault or a warning, and if *report* finds a damaged record or gives any verdict but co-scheduled or watched.

# ENVIRONMENT

*COSCHED_SOCKET*
	The daemon's public socket, if it is not /run/cosched/public.sock.

*SLURM_CONF*
	Where *doctor* and *check* find slurm.conf.

# SEE ALSO

*cosched.conf*(5), *coschedd*(8), *spank_cosched*(8), *libcosched*(3), and the manual, which
packages install into /usr/share/doc/cosched.
