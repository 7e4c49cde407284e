! Each rank writes a letter through MPI-IO, in the binding that -DMPIF_H, -DMPI or -DMPI_F08 names.
program write_letter
#if defined(MPI_F08)
    use mpi_f08
    implicit none
    type(MPI_File) :: file
#elif defined(MPI)
    use mpi
    implicit none
    integer :: file
#else
    implicit none
    include 'mpif.h'
    integer :: file
#endif
    integer :: rank, error
    character :: letter

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    letter = achar(iachar('a') + rank)
    call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, &
                       file, error)
    call execute_command_line('sleep 0.1') ! so that the write has to detach by itself
    call MPI_File_write_at(file, int(rank, MPI_OFFSET_KIND), letter, 1, MPI_CHARACTER, &
                           MPI_STATUS_IGNORE, error)
    call MPI_File_close(file, error)
    call MPI_Finalize(error)
end program
