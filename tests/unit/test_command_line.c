#include "cosched/core/command_line.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static void assert_runs(const char *typed, const char *program, bool lacks_script)
{
    char line[256] = "";
    bool lacks;

    for (size_t i = 0; typed[i]; i++)
        line[i] = (char)(typed[i] == ' ' ? '\0' : typed[i]);
    assert_string_equal(command_line_program(line, &lacks), program);
    assert_int_equal(lacks, lacks_script);
}

static void a_program_has_its_files_name(void **state)
{
    (void)state;
    assert_runs("/opt/lammps/bin/lmp -in melt.py", "lmp", false);
    assert_runs("./sh2d-solver input", "sh2d-solver", false);
    assert_runs("pythonic_solver_with_a_very_long_name_indeed x",
                "pythonic_solver_with_a_very_long_name_indeed", false);
    assert_runs("3dmodel x", "3dmodel", false);
    assert_runs("", "", false);
}

static void an_interpreter_has_its_scripts(void **state)
{
    static const char *const cases[][2] = {
        {"/usr/bin/python3.13t -u src/train.py --data x.py", "train.py"},
        {"python -W ignore -Xdev train.py", "train.py"},
        {"python -m pkg.train --config cfg.py --model=m.py", "pkg.train"},
        {"python -umcalc", "calc"},
        {"python -m mpi4py app.py", "app.py"},
        {"python -m torch.distributed.run --nnodes=2 train.py", "train.py"},
        {"/bin/bash -e -o pipefail ./wrapper.sh app", "wrapper.sh"},
        {"julia --project=. -t 8 --procs 2 -O3 sim.jl", "sim.jl"},
        {"/usr/lib/R/bin/exec/R --no-echo --file=fit.R --args 1", "fit.R"},
        {"java -Xmx4g -cp lib/a.jar org.Main", "org.Main"},
        {"java -jar /opt/gatk.jar", "gatk.jar"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
        assert_runs(cases[i][0], cases[i][1], false);
}

static void one_without_a_script_has_its_own(void **state)
{
    (void)state;
    assert_runs("python3 -Bc print(1) x.py", "python3", true);
    assert_runs("python3 - x", "python3", true);
    assert_runs("python3 -m", "python3", true);
    assert_runs("python3 -W", "python3", true);
    assert_runs("java -cp", "java", true);
    assert_runs("/bin/sh", "sh", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_has_its_files_name),
        cmocka_unit_test(an_interpreter_has_its_scripts),
        cmocka_unit_test(one_without_a_script_has_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
