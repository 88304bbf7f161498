! Messages around a ring, through mpif.h, or with -DF90 or -DF08 through either module.
program ring
#ifdef F08
  use mpi_f08
  implicit none
  type(MPI_Comm) :: half
  type(MPI_Request) :: requests(2)
#elif defined(F90)
  use mpi
  implicit none
  integer :: half, requests(2)
#else
  implicit none
  include 'mpif.h'
  integer :: half, requests(2)
#endif
  integer :: rank, error, lap, total
  integer, asynchronous :: outgoing(10), incoming(10)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  outgoing = rank
  do lap = 1, 3
    call MPI_Irecv(incoming, 10, MPI_INTEGER, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(outgoing, lap, MPI_INTEGER, mod(rank + 1, 4), 1, MPI_COMM_WORLD, &
                   requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  end do
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, half, error)
  if (rank < 2) then
    call MPI_Send(outgoing, 5, MPI_INTEGER, 1, 2, half, error)
  else
    call MPI_Recv(incoming, 10, MPI_INTEGER, 0, 2, half, MPI_STATUS_IGNORE, error)
  end if
  call MPI_Allreduce(incoming(1), total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Barrier(half, error)
  if (rank == 0) print '(i0)', total
  call MPI_Finalize(error)
end program
