/* Solves Laplace's equation on a square with PETSc's conjugate gradient. */
#include <petscksp.h>

#define SIDE 500

int main(int argc, char **argv)
{
    PetscInt first, end;
    KSPConvergedReason reason;
    Mat matrix;
    Vec solution, source;
    KSP solver;

    PetscInitialize(&argc, &argv, NULL, NULL);
    MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, SIDE * SIDE, SIDE * SIDE, 5, NULL, 5,
                 NULL, &matrix);
    MatGetOwnershipRange(matrix, &first, &end);
    for (PetscInt row = first; row < end; row++) {
        /* A negative column is left out. */
        PetscInt columns[] = {row, row % SIDE ? row - 1 : -1, (row + 1) % SIDE ? row + 1 : -1,
                              row - SIDE, row + SIDE < SIDE * SIDE ? row + SIDE : -1};
        MatSetValues(matrix, 1, &row, 5, columns, (PetscScalar[]){4, -1, -1, -1, -1},
                     INSERT_VALUES);
    }
    MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY);
    MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
    MatCreateVecs(matrix, &solution, &source);
    VecSet(source, 1);
    KSPCreate(PETSC_COMM_WORLD, &solver);
    KSPSetOperators(solver, matrix, matrix);
    KSPSetType(solver, KSPCG);
    KSPSetTolerances(solver, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT);
    KSPSolve(solver, source, solution);
    KSPGetConvergedReason(solver, &reason);
    PetscFinalize();
    return reason <= 0;
}
