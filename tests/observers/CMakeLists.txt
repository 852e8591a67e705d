sw_add_test(observers SOURCES test_observers.c LIBRARIES sw_observers)
