! Prints what each procedure of the module gives, and then makes the mistake that it is asked for.
program bindings
    use, intrinsic :: iso_c_binding
    use seedwell_rng
    implicit none
    interface
        integer(c_int) function on_item(item, cursor, error) bind(c, name="sw_cursor_on_item")
            import
            type(sw_item) :: item
            type(c_ptr) :: cursor
            type(c_ptr), value :: error
        end function
        integer(c_int) function address(cursor, sites, increment, error) &
            bind(c, name="sw_cursor_address")
            import
            type(c_ptr), value :: cursor, error
            integer(c_int32_t), value :: sites
            integer(c_int64_t), value :: increment
        end function
    end interface
    integer, parameter :: i8 = c_int64_t
    type(sw_rng) :: g(2)
    type(sw_rng_state) :: state
    type(sw_item) :: item
    type(c_ptr) :: sequential, addressed
    character(200) :: mistake, message
    integer :: stat, i

    call sw_rng_open(g(1), -1_i8, 8_i8)
    call sw_rng_open(g(2), 0_i8, 0_i8)
    print *, [(sw_rng_bits(g(1)), i = 1, 600)]
    call sw_rng_save(g(1), state)
    call sw_rng_resume(g(2), state)
    print *, sw_rng_uniform(g(2))
    print *, sw_rng_below(g(2), 1024)
    print *, sw_rng_below(g(2), 2_i8**40)
    g(1) = g(2)
    call sw_rng_adopt(g(1))
    print *, sw_rng_normal(g(1)), sw_rng_exponential(g(1))
    print *, c_sizeof(g(1)), c_sizeof(state)

    call sw_item_inherit(item)
    if (on_item(item, sequential, c_null_ptr) /= 0) error stop
    if (on_item(item, addressed, c_null_ptr) /= 0) error stop
    if (address(addressed, 2, 4_i8, c_null_ptr) /= 0) error stop
    do i = 1, 4
        if (i == 1) call sw_rng_open_item(g(1), item, 3_i8)
        if (i == 2) call sw_rng_open_inherited(g(1), 4_i8)
        if (i == 3) call sw_rng_open_next(g(1), sequential)
        if (i == 4) call sw_rng_open_at(g(1), addressed, 5_i8, 1)
        call sw_rng_save(g(1), state)
        print *, state%seed, state%offset
    end do
    call sw_rng_open_item(g(2), item, -1_i8, stat, message)
    print '(i0, 1x, a)', stat, trim(message)

    call get_command_argument(1, mistake)
    g(2) = g(1)
    if (mistake == "copy") print *, sw_rng_uniform(g(2))
    if (mistake == "bound") print *, sw_rng_below(g(1), -5)
    if (mistake == "offset") call sw_rng_open(g(1), 1_i8, 1_i8)
end program
