! sw_rng for Fortran 2018. Compilers cannot read each other's module files, so compile this one with
! your program, and link libseedwell.
!
!     type(sw_rng) :: g
!     call sw_rng_open(g, seed, offset)
!     x = sw_rng_uniform(g)
!
! Each procedure is the C function of that name. Unsigned integers are int64 with the
! same bits. A subroutine that fails stops the program, unless it is given `stat`.
module seedwell_rng
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: sw_rng_open, sw_rng_open_item, sw_rng_open_inherited
    public :: sw_item_inherit, sw_item_inherit_named
    public :: sw_rng_open_next, sw_rng_open_at, sw_rng_save, sw_rng_resume, sw_rng_adopt
    public :: sw_rng_bits, sw_rng_uniform, sw_rng_below, sw_rng_normal, sw_rng_exponential

    ! No default values, which would cost more than opening does.
    type, bind(c), public :: sw_rng
        integer(c_int64_t), private :: storage(784)
    end type

    type, bind(c), public :: sw_rng_state
        integer(c_int64_t) :: seed, offset, drawn(3), checksum
    end type

    type, bind(c), public :: sw_item
        integer(c_int64_t), private :: storage(256) = 0
    end type

    type, bind(c) :: sw_error
        integer(c_int) :: status
        character(kind=c_char) :: message(1024)
    end type

    interface sw_rng_below
        module procedure below32, below64
    end interface

    interface
        integer(c_int64_t) function sw_rng_bits(rng) bind(c, name="sw_rng_call_bits")
            import
            type(sw_rng), intent(inout) :: rng
        end function

        real(c_double) function sw_rng_uniform(rng) bind(c, name="sw_rng_call_uniform")
            import
            type(sw_rng), intent(inout) :: rng
        end function

        real(c_double) function sw_rng_normal(rng) bind(c, name="sw_rng_call_normal")
            import
            type(sw_rng), intent(inout) :: rng
        end function

        real(c_double) function sw_rng_exponential(rng) bind(c, name="sw_rng_call_exponential")
            import
            type(sw_rng), intent(inout) :: rng
        end function

        integer(c_int64_t) function c_below(rng, bound) bind(c, name="sw_rng_call_below")
            import
            type(sw_rng), intent(inout) :: rng
            integer(c_int64_t), value :: bound
        end function

        integer(c_int) function c_open(rng, seed, offset, error) bind(c, name="sw_rng_open")
            import
            type(sw_rng) :: rng
            integer(c_int64_t), value :: seed, offset
            type(sw_error) :: error
        end function

        integer(c_int) function c_open_next(rng, cursor, error) bind(c, name="sw_rng_open_next")
            import
            type(sw_rng) :: rng
            type(c_ptr), value :: cursor
            type(sw_error) :: error
        end function

        integer(c_int) function c_open_at(rng, cursor, step, site, error) &
            bind(c, name="sw_rng_open_at")
            import
            type(sw_rng) :: rng
            type(c_ptr), value :: cursor
            integer(c_int64_t), value :: step
            integer(c_int32_t), value :: site
            type(sw_error) :: error
        end function

        integer(c_int) function c_open_item(rng, item, stream, error) &
            bind(c, name="sw_rng_open_item")
            import
            type(sw_rng) :: rng
            type(sw_item), intent(in) :: item
            integer(c_int64_t), value :: stream
            type(sw_error) :: error
        end function

        integer(c_int) function c_open_inherited(rng, stream, error) &
            bind(c, name="sw_rng_open_inherited")
            import
            type(sw_rng) :: rng
            integer(c_int64_t), value :: stream
            type(sw_error) :: error
        end function

        integer(c_int) function c_item_inherit(item, error) bind(c, name="sw_item_inherit")
            import
            type(sw_item) :: item
            type(sw_error) :: error
        end function

        integer(c_int) function c_item_inherit_named(seed_name, item, error) &
            bind(c, name="sw_item_inherit_named")
            import
            character(kind=c_char), intent(in) :: seed_name(*)
            type(sw_item) :: item
            type(sw_error) :: error
        end function

        integer(c_int) function c_save(rng, state, error) bind(c, name="sw_rng_save")
            import
            type(sw_rng), intent(in) :: rng
            type(sw_rng_state) :: state
            type(sw_error) :: error
        end function

        integer(c_int) function c_resume(rng, state, error) bind(c, name="sw_rng_resume")
            import
            type(sw_rng) :: rng
            type(sw_rng_state), intent(in) :: state
            type(sw_error) :: error
        end function

        integer(c_int) function c_adopt(rng, error) bind(c, name="sw_rng_adopt")
            import
            type(sw_rng) :: rng
            type(sw_error) :: error
        end function
    end interface

contains

    subroutine report(status, error, stat, errmsg)
        integer(c_int), intent(in) :: status
        type(sw_error) :: error
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(size(error%message)) :: message

        if (present(stat)) stat = status
        if (status == 0) return
        message = transfer(error%message, message)
        message(index(message, c_null_char):) = ""
        if (.not. present(stat)) error stop "seedwell: " // trim(message)
        if (present(errmsg)) errmsg = message
    end subroutine

    ! A negative bound is refused as 0 is.
    integer(c_int64_t) function below64(rng, bound)
        type(sw_rng), intent(inout) :: rng
        integer(c_int64_t), intent(in) :: bound
        below64 = c_below(rng, max(bound, 0_c_int64_t))
    end function

    integer(c_int32_t) function below32(rng, bound)
        type(sw_rng), intent(inout) :: rng
        integer(c_int32_t), intent(in) :: bound
        below32 = int(below64(rng, int(bound, c_int64_t)), c_int32_t)
    end function

    subroutine sw_rng_open(rng, seed, offset, stat, errmsg)
        type(sw_rng), intent(inout) :: rng
        integer(c_int64_t), intent(in) :: seed, offset
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_open(rng, seed, offset, error), error, stat, errmsg)
    end subroutine

    subroutine sw_rng_open_next(rng, cursor, stat, errmsg)
        type(sw_rng), intent(inout) :: rng
        type(c_ptr), intent(in) :: cursor
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_open_next(rng, cursor, error), error, stat, errmsg)
    end subroutine

    subroutine sw_rng_open_at(rng, cursor, step, site, stat, errmsg)
        type(sw_rng), intent(inout) :: rng
        type(c_ptr), intent(in) :: cursor
        integer(c_int64_t), intent(in) :: step
        integer(c_int32_t), intent(in) :: site
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_open_at(rng, cursor, step, site, error), error, stat, errmsg)
    end subroutine

    subroutine sw_rng_open_item(rng, item, stream, stat, errmsg)
        type(sw_rng), intent(inout) :: rng
        type(sw_item), intent(in) :: item
        integer(c_int64_t), intent(in) :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_open_item(rng, item, stream, error), error, stat, errmsg)
    end subroutine

    subroutine sw_rng_open_inherited(rng, stream, stat, errmsg)
        type(sw_rng), intent(inout) :: rng
        integer(c_int64_t), intent(in) :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_open_inherited(rng, stream, error), error, stat, errmsg)
    end subroutine

    subroutine sw_item_inherit(item, stat, errmsg)
        type(sw_item), intent(out) :: item
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_item_inherit(item, error), error, stat, errmsg)
    end subroutine

    subroutine sw_item_inherit_named(seed_name, item, stat, errmsg)
        character(*), intent(in) :: seed_name
        type(sw_item), intent(out) :: item
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        integer(c_int) :: status
        status = c_item_inherit_named(trim(seed_name) // c_null_char, item, error)
        call report(status, error, stat, errmsg)
    end subroutine

    subroutine sw_rng_save(rng, state, stat, errmsg)
        type(sw_rng), intent(in) :: rng
        type(sw_rng_state), intent(out) :: state
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_save(rng, state, error), error, stat, errmsg)
    end subroutine

    subroutine sw_rng_resume(rng, state, stat, errmsg)
        type(sw_rng), intent(inout) :: rng
        type(sw_rng_state), intent(in) :: state
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_resume(rng, state, error), error, stat, errmsg)
    end subroutine

    subroutine sw_rng_adopt(rng, stat, errmsg)
        type(sw_rng), intent(inout) :: rng
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(sw_error) :: error
        call report(c_adopt(rng, error), error, stat, errmsg)
    end subroutine

end module
