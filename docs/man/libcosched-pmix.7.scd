libcosched-pmix(7)

# NAME

libcosched-pmix - the hook, which detaches and measures unchanged programs

# DESCRIPTION

The words *io=auto*, *profile* and *trial*, *cosched profile* and *Balance* add the hook to the
end of the tasks' LD_PRELOAD, and so does *TrialShare* for some programs.

The hook links neither MPI nor PMIx, so one build serves Open MPI and MPICH, and does nothing in
a shell or any other program. It loads under musl, and under glibc from 2.17. It offers none of
MPI's names to a running program. Instead it redirects the functions that each library really
has, when that library is loaded, also by *dlopen()*. So these work as they do in a plain job:

- A program that probes for a function, with *dlsym()* or a weak reference, finds it only if its
  MPI has it.
- In a process with several MPI libraries, each call reaches the library that it would have
  reached.
- A preloaded PMPI tool sees every call.
- A program runs with a sanitizer, whether that is linked or preloaded. AddressSanitizer accepts
  only a first library whose name holds *libasan.so*, so the hook is preloaded through the link
  *libcosched-pmix-before-libasan.so.1*. Use that name if you preload it yourself.

# IO=AUTO

The word sets *COSCHED_IO=auto*. These calls then run detached, from C, from all three Fortran
bindings, and from mpi4py:

- *MPI_Init*, *MPI_Init_thread*, *MPI_Finalize*, *MPI_Session_init* and *MPI_Session_finalize*
- every *MPI_File_read…* and *MPI_File_write…*, split collectives and large counts included
- *MPI_File\_* *open*, *close*, *delete*, *sync*, *preallocate*, *get_size*, *set_size*,
  *set_view*, *set_info*, *set_atomicity*, *seek*, *seek_shared* and *get_position_shared*

To keep small writes cheap, the process stays detached until its file calls have paused for 4 to
8 ms. A thread named *cosched-io* then attaches it. That thread starts with a file call, and
ends with *MPI_Finalize* or at most 2 s after the process has attached.

# LIMITS

- Non-blocking calls (*MPI_File_iwrite…*) and the waits for them run attached. So does an
  application with MPI linked statically, or loaded by *dlmopen()*.
- A process that makes a file call every few milliseconds is never attached.
- A child started by *system()* or *posix_spawn()* before the process has attached again begins
  detached, and stays so.
- While the thread *cosched-io* exists, *unshare(CLONE_NEWUSER)* fails, as in any process with
  threads.
- For the address of a function that the hook wraps, *dladdr()* names the hook and not the MPI
  library.
- The hook wraps 1,024 functions in a process, and one MPI has up to 250. Any further ones run
  attached. So do all, where a security policy forbids *mprotect()* to make a library's tables
  writable.
- A 32-bit program prints the dynamic linker's warning that it has ignored the hook.
- A program that links its own copy of *libcosched*, from an older release, may not start with the
  hook.
- A script that replaces *LD_PRELOAD* drops the hook, and its programs run attached.

# COMPUTING, WAITING AND COLLECTIVES

For a profile, a trial and *Balance*, the hook follows the thread that called MPI_Init by these
rules:

A blocking collective, send, receive or probe, *MPI_Wait* and its kin, or *MPI_Win_fence*, *MPI_Win_complete* or *MPI_Win_wait*
	The call is one wait.

*MPI_Test* and its kin, *MPI_Iprobe*, *MPI_Improbe*, *MPI_Parrived*, *MPI_Win_test* or *MPI_Request_get_status*
	The call is waiting. So is the time between a failed poll and the next waiting call, if that is
	under 5 µs. A loop of polls is therefore one wait, which ends with its success.

A non-blocking collective, such as *MPI_Iallreduce*
	It is one collective, and starting it is computing. Its grain ends at the first wait or
	successful poll that names its request, because the rank needs the others only then. Collectives
	that one call waits for end one grain together.

A persistent collective, such as *MPI_Allreduce_init* or Open MPI's *MPIX_Allreduce_init*
	Each start by *MPI_Start* or *MPI_Startall* counts as a non-blocking collective does.

A call with large counts, such as *MPI_Allreduce_c*
	It counts as the plain form does.

MPI-IO, or a wait that names a request of MPI-IO
	It is computing. The collectives that MPI makes inside it are not counted.

Anything else
	It is computing, even if the rank sleeps.

The hook keeps track of 1,024 requests at a time. Beyond that, a non-blocking collective ends no
grain, and a persistent one is not counted.

Under the word *profile*, the plugin sets *COSCHED_PACE*, and each rank sends its totals to its
node's daemon: after *MPI_Init*, at intervals that double from 1 s to 64 s, and before
*MPI_Finalize*. Between those reports the hook reads the clock twice for each waiting call, and
makes no system call. The rank awaits only the answer to its last report. A daemon that is stuck
delays it by about 10 ms for a report, and one that is missing does not delay it.

# PYTORCH

The word *trial* puts a folder with a *sitecustomize* first in *PYTHONPATH*, and that module
then runs the one that it hides. It waits for the program to import PyTorch, and then replaces
the empty method *Optimizer.\_optimizer_step_code*, which PyTorch calls after each step. It
imports no PyTorch itself, leaves nothing in a pickle, and says nothing where it cannot work. It
does not switch on *gc*. It needs Python 3.7, and works in a virtual environment and under
conda.

Several optimizers, as a GAN has
	Only the steps of the optimizer that stepped first count. Another takes its place once that one
	is freed, or after ten steps without one of the first.

An optimizer that wraps another, or calls *super().step()*
	Only the outermost step counts.

Gradient accumulation
	Each step of the optimizer counts, and not each batch.

A model under *torch.compile*
	Each step counts as usual. But PyTorch 2.1 switches off the hooks of its optimizers once it
	compiles anything, so there nothing counts.

The optimizer's step inside *torch.compile* or a CUDA graph
	Nothing counts, so that the graphs stay as they are. Call *cosched.progress()*.

A PYTHONPATH that a script has replaced, or Python's *-I*, *-E* or *-S*
	Nothing counts. Call *cosched.progress()*.

# A TRIAL THAT THE SITE HAS CHOSEN

*TrialShare* chooses among jobs that have not asked for any code of ours, and a variable that
every child inherits can break those. The dynamic linker warns of a preloaded file that a
container lacks or that a 32-bit program cannot load, and *${PYTHONPATH:-default}* in a script
loses its default. So such a trial has a narrower rule than the word *trial*: our code goes only
into the task's own program, only if that is known to bear it, and into no child.

A program that links a library with mpi in its name
	Its collectives count.

Python from 3.8 on, or a script whose first line has that Python's path
	Its optimizer's steps count, or else its collectives, as with mpi4py.

A script that starts Python through /usr/bin/env, or through /bin/sh as pip and conda write it
	Its optimizer's steps count.

*torchrun*
	The optimizer's steps in its workers count, if they run the same Python. These are the only
	children that get cosched's module.

A shell script, *mpirun*, a launcher such as *env*, *numactl* or *apptainer*, or any other program
	Only calls of *cosched_progress()* count, from any of its processes.

So the ranks of *mpirun* in a batch script are not counted, and neither are the workers of
*torch.multiprocessing.spawn*. Each *srun* in a batch script is judged by itself. To count the
others, ask for the trial with *--cosched=CLASS,trial*.

The hook and the Python module are left out if the program is static, 32-bit, unreadable, setuid
or setgid, or has file capabilities. They are also left out under *preload=no*, and in a
container that does not have the node's own files of cosched at their paths. The hook is left
out if the program has another dynamic linker than slurmstepd, as under musl or Nix, if it links
or preloads a sanitizer's library, or if it links libcosched. The module is left out if Python
has an option that might keep it from reading PYTHONPATH, such as *-I*, *-E* or *-S*.

The task reads the program's headers with the user's rights, in the *execve()* that starts it.
That is after every other SPANK plugin and every task prolog, so their containers and changes
are taken into account. The hook and the module restore *LD_PRELOAD* and *PYTHONPATH* before the
program's own code runs. Only */proc/PID/environ* still shows the change. The step's environment
also has *COSCHED_TRIAL=yes*, which loads nothing.

# PMIX EVENTS

When the hook is in the process, a *PMIX_MODEL_RESOURCES* event whose *PMIX_MODEL_PHASE_TYPE* is
io detaches the process, and one whose type is compute attaches it. Without the hook the events
do nothing.

A linker with *--as-needed* keeps the hook in a program that calls *PMIx_Init*, *MPI_Init* or
*MPI_Init_thread*. Link any other program or library with *-Wl,--no-as-needed*.

Phases do not nest: one *compute* ends any number of *io*. It does not undo a
*cosched_detach()*. PMIx may run the hook's handler after *PMIx_Notify_event* has returned; use
*cosched_detach()* and *cosched_attach()* where the order matters. The hook never initializes
PMIx itself, and needs no PMIx server. If cosched was built without PMIx's headers, the hook
ignores events.

# SEE ALSO

*libcosched*(3), *spank_cosched*(8), and applications.md in the manual.
