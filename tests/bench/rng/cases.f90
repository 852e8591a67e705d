! The Fortran loops that run.py times.
module bench_rng_cases
    use, intrinsic :: iso_c_binding
    use seedwell_rng
    implicit none
contains
    real(c_double) function fortran_uniform_ours(count) result(mean) bind(c)
        integer(c_int64_t), value :: count
        integer(c_int64_t) :: i
        type(sw_rng) :: g
        call sw_rng_open(g, 1_c_int64_t, 0_c_int64_t)
        mean = 0
        do i = 1, count
            mean = mean + sw_rng_uniform(g)
        end do
        mean = mean / count
    end function

    real(c_double) function fortran_uniform_intrinsic(count) result(mean) bind(c)
        integer(c_int64_t), value :: count
        integer(c_int64_t) :: i
        real(c_double) :: x
        mean = 0
        do i = 1, count
            call random_number(x)
            mean = mean + x
        end do
        mean = mean / count
    end function
end module
