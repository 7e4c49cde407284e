cosched-noise(1)

# NAME

cosched-noise - measure, inject and simulate system noise, and profile and compare programs

# SYNOPSIS

```
cosched noise measure [OPTION...]
cosched noise report [OPTION...] FILE...
cosched noise inject [OPTION...] SIGNATURE
cosched noise simulate --nodes N --noise PATH|SIGNATURE... [OPTION...]
cosched profile [-o FILE] [--json] -- COMMAND
cosched compare [OPTION...] -- COMMAND
```

# DESCRIPTION

noise.md and simulator.md in the manual show how to use these commands, and *--help* lists each
one's options with their defaults. *measure* and *inject* are C programs. The others need Python
3.9, numpy to read traces or a record's noise, and matplotlib to plot. *measure* and *profile*
replace no file, and *cosched*(1) says which files the others replace.

The output of every *--json* has *format* 1, and times in nanoseconds unless a field's name says
seconds.

A time needs its unit, as in *250us*, *2.5 ms* or *1s*. Only 0, *--seconds* and a period of up
to 60 seconds may go without.

# MEASURE

A thread spins on each CPU and notes every detour, which is a gap of over *--threshold* between
two readings of the clock. With *--quantum* it times fixed quanta of work instead, as fwq does,
and a detour is a quantum's excess over the shortest. Ctrl-C ends a run early and keeps its
trace. On several nodes, the first task waits a few seconds for the others, and names the worst.

With *--keep-worst N*, only the N tasks that lost the most time write full traces, and the
others write totals. The tasks compare their losses through the output folder, which they must
share. A task waits a minute at most for the others.

If you are root, each detour gets a cause: whatever took the most of its time. The time of a
process or kernel thread counts fourfold, so that it is named rather than the interrupt that
woke it. BPF programs keep the record, which wakes nobody and is read only after the run. They
need Linux 5.10 or later. Where they cannot load, the run goes on without causes, and root is
told why.

A cause's kind is *process* or *kernel-thread*, which priority can defer unless the task is
real-time itself; *interrupt*, for devices, softirqs and, on x86, the CPU's own vectors; or
*unknown*, if the tracepoints explain under half of the detour. The last may be firmware, a
hypervisor, a page fault, or a task whose switch the kernel did not report.

Tracing makes each detour a little longer, and *--no-causes* turns it off. Two buffers are set
aside before the run, and count as the job's memory. For each CPU and second, one holds 20,000
detours in 0.5 MB, up to 48 MB for each CPU. The other holds 25,000 interrupts and turns of
other tasks in 1 MB, up to 64 MB for each CPU and 3 GB in all. A warning says when either was
full.

## The trace

```
# cosched-noise 1
# node n1
# clock ptp
# method detours
# causes yes
# tick_ns 4000000
# cause 1 process deferrable 812 mmfsd
# cpu 3 start_ns=1798191000000000000 span_ns=10000000000 lost_ns=302100 longest_ns=300000 resolution_ns=9.5 count=2 rows=2
1000000 300000 1
4000000 2100 0
```

A *cause* line gives the cause's number, kind, *deferrable* or *hard*, first process id and
name. The id is 0 for an interrupt. If *measure* ran in a container, it is also 0 for every task
outside that container's own PID namespace. Each CPU's rows give a detour's start from
*start_ns*, its length, and its cause, with 0 for unknown. *start_ns* is grid time by the source
on the *clock* line. That line says *system* if no daemon was running to correct the system
clock. *tick_ns* is the period of the kernel's timer. *rows* is 0 where only totals were kept. A
trace that was recorded under a class has a line *# class NAME period_ns=… favored_ns=…
longest_ns=…*.

# REPORT

*cosched noise report* summarizes files, or folders of them: our traces, Netgauge's selfish
detours, and the output of FTQ, *fwq* and *fwq-mpi*. They may be joined into one file,
compressed with gzip, bzip2 or xz, labelled by *srun --label*, or saved on Windows. If a file is
malformed, the command names it and the bad line, summarizes the other files, and exits with 1.

A folder may mix the formats. Whatever else it holds, such as a plot or a subfolder, is left out
with a warning. Copies of one measurement count once.

FTQ, as *NAME_times.dat* and *NAME_counts.dat*
	The two files are one trace, whichever of them you name. They must lie in one folder: the counts
	alone do not show the quanta that were skipped.

FTQ, as two columns
	A header, or a quantum that is a power of two, tells it from Netgauge's. Other whole numbers
	whose starts are evenly spaced within 10 ms may be either, and need *--columns ftq* or
	*--columns detours*.

*fwq*, as one column
	Numbers that only rise, or that dip from a ceiling, look like half of FTQ's output, and need
	*--columns fwq*.

Plain *fwq* and FTQ count the CPU's ticks, so their times need *--ghz*. Two columns of FTQ are
nanoseconds if their *# Frequency* line agrees, or without *--ghz* if the quantum is no power of
two.

A file is refused if its first 200,000 lines hold no row, or if other text interrupts one
measurement's rows 100,000 times. So is a time stamp that is over an hour from the rest, and a
detour that long.

*--html* writes one self-contained page. It plots the detours over time, their tail
distribution, and the loss against the position within *--period*, with a class's window marked.

## Fields of its JSON

*noise_fraction*
	Time lost over time measured, from 0 to 1.

*noise_rate*
	Time lost over time not lost. For fixed quanta this is equation 2 of Gerofi et al., "Linux vs.
	Lightweight Multi-kernels for High Performance Computing" (SC 2021).

*nodes*, *cpus*, *detours*
	How many of each the traces have.

*longest_ns*, *span_ns*
	The longest detour, and the length of the measurement. Both are *null* for a trace in ticks
	without *--ghz*.

*deferrable_fraction*
	The share of the lost time that priority can defer. If *deferrable_is_guess* is true, a trace
	named no causes, and its detours of 100 µs or more count as deferrable.

*tick*
	The timer tick's *period_ns*, and the *share* of the lost time in detours that start on it. Of
	*all_long_detours*, of 100 µs or more, *long_detours* do. Where CPUs differ, the commonest
	period is given. It is *null* if no tick shows, as among quanta of over 40% of its period.

*under_class*
	For traces that were recorded under a *class*, with its *period_ns* and *span_ns*: their *cpus*,
	and the *favored_fraction* and *window_fraction* that were lost. A trace of release 1.0.0 is
	known by its windows, if those open at 0.8, 0.9 or 0.94 s.

*worst_nodes[]*
	The noisiest nodes, each with *node*, *cpus*, *detours*, *noise_fraction*, *noise_rate* and
	*longest_ns*.

*causes[]*
	The largest causes, each with *kind*, *name*, *deferrable*, its *share* of the lost time, its
	count of *detours*, their *rate_hz* on one CPU and their *median_ns*. *period_ns* is set if they
	recur at a regular interval.

*detailed_cpus*
	The number of CPUs with full traces. The causes and the plots come from these CPUs only.

# INJECT

A signature, written *10Hz:2500us[:poisson][:hard]*, gives the rate and the length of bursts of
CPU time on each CPU. In place of the rate you may give the time between bursts, as in
*500s:1ms*. Spaces do no harm, as in *'10 Hz:2.5 ms'*. Bursts are periodic with a random phase
on each CPU, unless *poisson* makes them arrive at random. They act like a daemon's work: while
the job is favored the work waits and piles up. *hard* bursts act like interrupts, and nothing
defers them.

The rate may be up to 10 kHz, and the bursts may take up to half of a CPU. *cosched noise
inject* runs for an hour at most. Hard noise runs only under srun, with a class that has
*AllowNoise=yes*. It may take up to 10% of a CPU, in bursts of up to 100 ms. For hard noise on a
job that is not favored, use *--cosched=CLASS,detached*.

Hard noise runs at *fifo:44*. If the daemon dies or stalls, the guard takes that priority away,
and the noise is soft from then on. A burst includes the cost of waking, so none is shorter than
that: tens of microseconds in a virtual machine. For bursts under 1 ms the injector first
measures that cost, which needs 20 ms of an idle CPU, and says at the end if the bursts were
longer than asked. The output of *--json* has the number of *cpus*, the bursts' real
*length_ns*, how many bursts were *due* and *done*, and *done_fraction*.

With *--bursts FILE*, *cosched noise inject* writes the line *# cosched bursts 1*, and then a
line for each burst: when it fell due, and when it was done or else 0. Both are nanoseconds of
the system clock or, with *--aligned*, of grid time.

## Under srun

*srun --cosched-noise=*_SIGNATURE_ takes these words after the signature, separated by commas:

*aligned*
	Bursts come at the same instants on all CPUs and nodes: by grid time under a class, and
	otherwise by the system clock.

*nodes=LIST*
	Only these nodes of the step, counted from 0, get noise.

*off*
	The step gets no noise, whatever the allocation asked for.

The injector runs as the user, on the CPUs that the tasks start with. It is not flipped with the
job, and ends with the step. Each node then says how much of the noise's work got done. Given to
*sbatch* or *salloc*, the option acts on each *srun* inside, and not on the script. If it cannot
be honoured, a line says so and the job runs without noise.

# SIMULATE

*--grain*, *--pattern*
	Each rank computes for the grain, and then waits for the ranks that the pattern names: all ranks
	(*allreduce*, *barrier*), its parent in a binomial tree (*broadcast*), or six neighbours
	(*neighbours*).

*--profile*
	A profile replaces *--grain* and *--pattern*. Its collectives are simulated in their measured
	proportions, in shuffled order. If it has no collective, its sends and receives count as a
	neighbour exchange. Imbalance between ranks and waiting are left out, and I/O counts as
	computing. Notes say how much those are.

*--noise*
	Watched jobs' records, or the noise on each CPU, as a signature or as traces. Several signatures
	add up. All traces together count as samples of one kind of CPU, and their detours are grouped
	by length into one noise source for each power of two. A trace that was recorded under a class
	is refused.

*--without*
	Predicts as if a cause of the records or traces were gone. It takes the cause's name or its
	systemd unit, and can be repeated.

*--deferrable*
	For traces that name no causes: priority can defer the *long* detours, of 100 µs or more, or
	*none*. Without the option, the answer is given for both guesses.

*--ticks aligned*
	Detours that start on the timer tick come at the same instants on all nodes. A periodic hard
	signature of 100, 250, 300 or 1000 Hz counts as the tick.

*--class*
	A class of the policy, or a schedule written as *PERIOD:DUTY[:elastic][:shrink]*, such as
	*1s:90%*, whose window is fixed without *elastic*. The simulator works out the schedule with the
	daemon's own code. A class with *Favored=none* only watches, and is no remedy.

*--spreading no*
	The work that has waited for a window stays on its CPU.

*--skew*
	The difference between the first node's clock and the last's. The other clocks lie evenly
	between them.

*--latency*
	The latency of one message. A tree-shaped collective costs log2 of the number of ranks times
	this, in the noiseless run too.

*--spare core*
	One CPU of each node is given up to the daemons, and the other CPUs do its share of the job.
	Kernel threads that a trace shows to be bound to a CPU stay there, and real-time processes move.
	It can be combined with *--class*.

*--spare siblings*
	Daemons run on idle hardware threads. That is assumed to cost the rank 30% of its speed
	meanwhile.

*--seconds*, *--seed*
	How much time to simulate, and the random seed. The time is split into five runs of whole
	periods, which give the 95% interval. It is 10 s by default. From records it is 30,000 to
	100,000 grains, as the rarest noise needs, within 5 s and 1,000 s.

*--replay*
	Use no model of the noise. The traces are cut into stretches of *--seconds*, by default 1, at
	whole multiples of that on the grid, and each rank gets another. For a class with a longer
	period, give that period as *--seconds*. A replay refuses more ranks than there are stretches,
	and needs a job in which all ranks meet. It follows up to 100,000 supersteps, and 20 million
	over all ranks. One CPU's ticks have the same phase in every stretch, so each stretch's are
	moved to a random one, or with *--ticks aligned* to the same. The interval is a jackknife's,
	over ten groups of stretches.

*--sweep*, *--plot* _FILE_
	Give the slowdown at six node counts: for a plain job, for each class, for both kinds of
	*--spare*, and for each class with a spare core. From records, the decision follows. From traces
	and signatures, every remedy is ranked on the whole machine, with a new class among them. That
	is the first of these elastic schedules to come within 1% of the best: a period of 1 s with a
	duty of 90, 80, 70 or 50, and then 200 ms or 5 s with 90; and all of those again under
	*KernelGuard=shrink*.

	The recommendation prefers the site's own class to a new one that is under 1% better, and doing
	nothing to a gain of under 1%. It says so when a spare core or idle siblings beat cosched by any
	margin. A class counts only if at most half of its windows overflow, and the system's work fits
	them on average.

## From records

*--noise* takes records, a folder of them, or folders of such folders. Signatures come on top of
the records. Traces cannot be mixed with records, since both hold the same noise. A warning
counts the records that are left out: those of a class that favors, those with no observed
noise, and those whose ranks slept for over 90% of the time. Watch jobs that fill their nodes,
as a daemon that finds an idle CPU leaves no mark in a record.

Ranks on a node
	Their number is *--cpus*, or else the mean of the records.

The grain
	It is that of *--grain* or *--profile*, or else that of the longest step that ran with the word
	*profile*. All ranks meet at each of its collectives, unless *--pattern* says otherwise. A
	recorded grain under 100 µs is simulated as 100 µs. With no profile, 1 ms is assumed, and a note
	says so.

The stalls of a cause
	Their time is the cause's exact sum, over the time in which the ranks were awake. The step's
	longest stalls count once each, so a rare cron job keeps its weight and its length. The sampled
	seconds stand for the other timed stalls. Brief stalls have their mean length, and steal time is
	assumed to come in stalls of 1 ms.

The decision
	The remedies are to mend one of the three most harmful causes, to use one of the policy's
	classes or that of *--class*, and to give up a core. A policy with no class that favors is
	offered one with a period of 1 s and a duty of 90. The causes that can be mended are services,
	scripts and processes, and other users and jobs. The fastest remedy wins, but mending wins if it
	gains nine tenths as much or comes within 1%. If no remedy gains 1%, the advice is to do
	nothing.

## Limits

Up to 64 ranks, every CPU is simulated. With more ranks, *allreduce* and *barrier* draw only the
slowest CPU's delay, so a machine of any size takes the same time to simulate. The tests check
that the two methods agree on the loss within 20%, also with unlike nodes. *broadcast* and
*neighbours* simulate at most 4,096 ranks, so for larger jobs their slowdown is a lower bound.
The noise may have up to 256 sources and take up to 75% of a CPU, and a run may have up to 50
million iterations and 20 million noise events on each CPU. A run with very many of either
follows fewer ranks, and a note says so. Drawing the slowest CPU's delay costs more with each
source, with each kind of node, and with *--skew*. A simulation may take 600 million random
draws, and each of a sweep's 150 million. Its first few million show whether it would take more,
and it is then refused.

## Fields of its JSON

*simulated*
	Always *true*, to mark the figures as simulated.

*notes[]*
	Caveats about this run.

*needed*
	*null*, unless the data are too thin. Then the figures and the recommendation are *null*, and
	this has the *time_ns* to record and the *recorded_ns* so far. Both are summed over what *of*
	names, which is *node* or *CPU*.

*slowdown*, *interval*
	Run time over noiseless run time, and its 95% interval. With a class, *plain_slowdown* gives the
	slowdown without the class, and *speedup* and *speedup_interval* the gain.

*if_none_deferrable*
	The same fields, or in a sweep the recommendation, for the other guess about a trace with no
	causes.

*starvation*
	*overflow_fraction* is the share of the windows whose full length was too short for some CPU's
	deferred work. *sustained* is true if that work does not fit the windows even on average.

*nodes*, *cpus*, *grain_ns*, *noise_fraction*, *class*, *ranks_simulated*
	The machine, job, noise and class that were simulated.

*replayed*, *stretches*
	With *--replay*, the mark that the figures are replayed, and the number of stretches.

From records, there are also these fields:

*recommendation.action*, *target*
	*mend*, *class*, *core* or *nothing*; and the name of the cause or the class, or *null*.

*recommendation.best*, *text*
	The remedy's name in the ranking, and the sentence.

*recommendation.speedup*, *speedup_interval*
	How many times as fast as plain that remedy is.

*recommendation.policy_line*
	The policy's text for a new class, or *null*.

*recommendation.ranking[]*
	Each remedy's *name* and *slowdown*, and *overflows* for a class whose windows do.

*unlike_nodes[]*
	Each kind of node that was kept apart, with its recorded *nodes*, their *causes*, and the number
	of *simulated_nodes*.

A sweep has these fields:

*node_counts[]*, *curves[]*
	Each curve has its *name*, *slowdown[]*, *interval[]* and *starves*.

*recommendation.best*, *text*
	The remedy to take, and the advice in words.

*recommendation.ranking[]*
	Each remedy's *name*, *slowdown* and *interval*, and *overflows* for a class whose windows do.

*recommendation.helps*
	Whether a class beats the plain job by 1%. If so, *period_ns*, *duty*, *slowdown*, *speedup* and
	*speedup_interval* describe the best class.

*recommendation.site_class*, *policy_line*
	The best of the site's own classes, and the policy's text for a better one; each may be *null*.

# PROFILE

*cosched profile* preloads the hook, *libcosched-pmix*(7), so the program needs no rebuild. It
follows the thread that calls *MPI_Init*, in C, Fortran or mpi4py. The folder of *--output* must
be shared by the nodes. The hook divides each rank's time into computing and waiting. The part
of the computing that is spent in MPI-IO, or in any sleep of over 0.1 ms, is also counted as
I/O. A write that only fills the page cache is not. For a batch job, put *cosched profile*
inside the script: it refuses to run *sbatch*. *--output* must be a new file. The simulator
reads a profile of up to 64 MiB.

The file, and the output of *--json*, have these fields:

*format*
	The version of the format, which is 1.

*grain_ns*
	The mean time of computing between two collectives.

*calls[]*
	Each MPI function's *name*, and its *count* and *waiting_ns* summed over the ranks. The count of
	a persistent collective, such as *Allreduce_init*, is that of its starts, and the count of a
	poll is that of its successes. *sizes[]* (*at_least_bytes*, *count*) and *grains[]* (*mean_ns*,
	*count*) are histograms, with one entry for each power of two.

*ranks[]*
	Each rank's number in *rank*, and its *computing_ns* and *waiting_ns*. *io_ns* is the part of
	the computing that was I/O.

# COMPARE

*cosched compare* runs the command as a step, plain and under each class, in a rotating order
for *--rounds* rounds. One run before them warms the caches. The command's output is dropped.
Classes run *strict*, and any failed run ends the comparison, so a refusal cannot pass for a
result. Times include the launch. With *--noise*, each setting also runs under that signature.

Each entry of *results* in its JSON has these fields:

*class*, *noise*, *seconds[]*
	The class and the injected noise, each *null* if there was none, and the time of each run.

*variation*
	The standard deviation of the run times over their mean.

*speedup*
	The speed-up over the plain runs with the same noise: its *value*, and a 95% interval from *low*
	to *high*. The field *verdict* is *faster*, *slower* or, if the interval includes 1, *within the
	noise*.

*slowdown*
	The slowdown against the same class without noise, with the same fields as *speedup*. *expected*
	is the slowdown if each rank lost only the CPU time that the noise takes. The field *verdict*
	says that the program *absorbs* or *amplifies* the noise if the interval lies below or above
	*expected*.

*noise_done*
	The share of the noise's work that got done, on the node where it is least.

# SEE ALSO

*cosched*(1), *spank_cosched*(8)
