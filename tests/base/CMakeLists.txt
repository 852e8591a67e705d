sw_add_test(base SOURCES test_base.c LIBRARIES sw_base)
