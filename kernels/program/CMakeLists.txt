target_sources(sw_kernels PRIVATE
  lexer.c parser.c terms.c statements.c compiler.c program.c blame.c bindings.c
  graph.c fusion.c dot.c
  executor.c arena.c launch.c schedule.c streams.c callbacks.c pieces.c
  heap.c npy_read.c npy_write.c)
target_include_directories(sw_kernels PUBLIC include)
