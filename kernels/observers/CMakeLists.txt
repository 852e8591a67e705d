# The mechanism knows nothing of ops, so the op table can raise events. The two observers read them.
add_library(sw_observers STATIC observers.c registry.c)
target_include_directories(sw_observers PUBLIC include .)
target_link_libraries(sw_observers PUBLIC sw_base Threads::Threads m)
target_sources(sw_kernels PRIVATE recorder.c trace.c)
