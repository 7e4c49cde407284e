cosched-report(1)

# NAME

cosched-report - tell what noise cost, who caused it, and what a class gained

# SYNOPSIS

*cosched report* [_OPTION_...] _DIR_...

# DESCRIPTION

The command reads the records that *--cosched=report=*_DIR_ or a class's *Records* has left; see
*cosched-record*(5). For each step it prints what noise cost, the causes and a verdict. Each run
of a requeued job is judged alone.

_DIR_ may also be a single record. Records are found up to three folders below _DIR_, as
*report=runs/%j* leaves them. Copies of one record count once.

# OPTIONS

*--summary*
	Print only the trials, summed up by program, class and node count. Each trial counts alike. The
	interval is the wider of two: that from the trials' own intervals, and that from their scatter.
	It reaches at least 0.1% to either side.

*--plot* _FILE_
	Draw nodes against time, in the format that the file's suffix names. One part shows what each
	node lost to noise, in the colour of the chief cause. Others show where the time of a favored
	step went, and the blocks of a trial. Where nodes share a row, the worst shows. With
	*--summary*, the plot shows that summary.

*--html* _FILE_
	Write one page that needs no other file, no network and no script. For the records of one job,
	the page is that job's report with its plots. For those of several jobs, or with *--since* or
	*--until*, it is THE PAGE FOR A SITE. The command then prints only that page's six answers, and
	takes no *--json*, *--plot* or *--summary*. The page names the programs and jobs of all users,
	so a new file is readable only by its owner.

*--since* _DAY_, *--until* _DAY_
	The first and the last day of the site's page, as YYYY-MM-DD in UTC. A step belongs to the day
	on which its last node ended. Without *--until*, the range runs to the latest day that has a
	folder, or to today if there are no such folders. With *--since*, the page compares the range
	with as many days before it. The two ranges had different jobs, so the page claims no cause for
	a difference.

*--json*
	Print one object; see JSON OUTPUT.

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

# WHEN THE RECORDS DO NOT SUFFICE

A node's clock was not known to be synchronized for over a tenth of the time
	The report says so. The upper bound assumes that the nodes stall in turn, and the figure that
	they stall independently within each second.

A node left no record, was refused, or was seen for clearly less time than another
	The report names the node. Its figures are those of the nodes that were seen. In the JSON the
	step's cost runs from 0 to 1, since one node can stall a whole job.

No rank was seen to run for 100 ms and a quarter of the step, as with *sleep* or a batch script that only waits
	The report says that nothing can be told, and the figures are null.

The ranks were seen for only a part of the step
	The upper bound and the figure are shares of that part, and the lower bound is a share of the
	whole step.

The ranks slept for over half of their time, as they may with GPUs
	The report says that the stalls are waits for a CPU after wake-ups.

Some node has no profile, or one for under a quarter of its time
	The report gives only the bounds.

# THE PAGE FOR A SITE

The page gives six answers: what noise cost in node-hours, which causes and nodes it came from,
which programs suffer, what the trials show, who was harmed, and what to do next. A gain needs
three results of trials, and a loss is shown from the first.

A step counts as harmed if it lost in a trial, was hindered, ran out of step, delayed the
system's work for nearly *StarvationLimit*, or lost 0.5% of its ranks' time to another job's
real-time threads.

"Cost" is the time that whole jobs lost, which is known only within bounds. The upper bound is
no saving to count on. "Stalled" is the measured share of a node's time in which something kept
one of its ranks from a CPU. For steps under a class, both are of the noise that remained, and
the page also gives the time that their windows took.

## Advice

A line of policy in the advice has only the keys that the advice is about. If the class exists,
add those keys to its line.

Keep a program out of a class, or remove another harm
	This is advised on any sign of that harm, and comes first.

Gather more records
	Noise was observed in fewer than ten steps.

Change nothing
	The upper bound is under 1%, no node stands out, and no step had a class that favors.

Mend or move a cause
	The cause has a tenth of all causes' upper bounds, and the steps' own reports mostly advise the
	same.

Look at a node
	The node was stalled three times as much as the median node, and for 0.5% of its time or more.

Give the system a spare core
	Services cost watched steps more than one rank of each node would. With fewer than ten profiles,
	the page only says that it may pay. The price assumes that ranks fill their nodes.

Try a class
	No step had a class that favors, and the noise that priority can defer may cost 1% or more.

Make a class the default
	Trials show a gain of 1% or more for programs and sizes with half of all node-hours. They show
	no loss, no neighbour lost time, and at most 1% of the class's steps had another sign of harm.

Stop using a class
	Wherever the trials have three results, those rule out a gain of 1%.

## Counting

A step counts for the time in which its ranks were observed, on each node that left a record. A
batch script that only waited for its steps is left out. *mpirun* keeps a job's first node in
the batch step, so that step is joined with the longest that ran the same program on the job's
other nodes. Steps that overlap on a node share its time, whether they are of one job or of
several. The threads of all jobs count as one cause.

The page first reads only the summary of each record. Summaries give wider bounds than whole
records do, and no figure. So up to 5,000 records of each range are then read whole: first those
of steps with a profile, and then those of the steps whose bounds are the most node-hours apart.
The page tells how many steps were left with the wider bounds. Records of releases 1.0.0 and
1.1.0 have no summary and no noise, so they are read whole, and count only for trials and harm.

The folders of days outside the ranges are not read, but for a step that ended on both sides of
midnight. A file that is damaged, or that differs from another copy, is left out and named. A
long run shows its progress on standard error.

## Limits

- The page knows only the steps that left records. Harm to a neighbour that had no class is not
  seen.
- If a node of a step left no record or was hardly seen, the step's lower bound is 0 and its upper
  bound is that of the other nodes. The page says that it may have cost more.
- If a script runs *mpirun* several times, its first node counts only with the longest of those
  runs.
- Damage after a record's first line is found only if it changes the file's length, or if the
  record is read whole.
- Steps of over about 5,000 nodes are never read whole. Ask for such a job's own report.
- One process opens the files one after another, so on a network file system its latency sets the
  time.
- Beyond 1,000 causes or 100,000 programs, the rest count as one.

# JSON OUTPUT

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

The status is 0 if every step was watched or co-scheduled. It is 1 for any other verdict, for a
damaged record, and if no record is found. For the page of a site, the verdicts do not count.
Wrong usage gives 2.

# SEE ALSO

*cosched*(1), *cosched-record*(5), and cost.md and trial.md in the manual.
