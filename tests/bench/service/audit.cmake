add_executable(bench_auditor auditor.c)
target_link_libraries(bench_auditor PRIVATE sw_audit)
