! libcosched for Fortran; cosched.h has the contracts. The module holds no code, so a compiler
! that cannot read the installed cosched.mod needs only to compile this file first.
module cosched
    use, intrinsic :: iso_c_binding, only: c_int, c_int64_t
    implicit none
    private :: c_int, c_int64_t

    integer(c_int), parameter :: COSCHED_OUTSIDE = 0, COSCHED_ATTACHED = 1, COSCHED_DETACHED = 2

    interface
        integer(c_int) function cosched_detach() bind(c)
            import :: c_int
        end function

        integer(c_int) function cosched_attach() bind(c)
            import :: c_int
        end function

        integer(c_int) function cosched_state() bind(c)
            import :: c_int
        end function

        integer(c_int) function cosched_next_window(start_ns, end_ns) bind(c)
            import :: c_int, c_int64_t
            integer(c_int64_t), intent(out) :: start_ns, end_ns
        end function

        integer(c_int) function cosched_progress() bind(c)
            import :: c_int
        end function
    end interface
end module
