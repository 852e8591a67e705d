add_library(sw_observers STATIC observers.c registry.c)
target_include_directories(sw_observers PUBLIC include .)
target_link_libraries(sw_observers PUBLIC sw_base Threads::Threads m)
target_link_libraries(sw_kernels PUBLIC sw_observers)
