add_executable(bench_cursor cursor.c)
target_link_libraries(bench_cursor PRIVATE libseedwell)
