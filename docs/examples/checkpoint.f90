program checkpoint
    use cosched
    implicit none
    integer :: file, status

    status = cosched_detach()
    open (newunit=file, file='state.txt', status='replace')
    write (file, '(a, i0)') 'step ', 100
    close (file)
    print '(2a)', 'wrote state.txt, ', &
        merge('detached', 'as usual', cosched_state() == COSCHED_DETACHED)
    status = cosched_attach()
end program
