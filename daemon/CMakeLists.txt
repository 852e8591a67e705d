find_package(PkgConfig REQUIRED)
pkg_check_modules(daemon_libraries REQUIRED IMPORTED_TARGET GLOBAL
  libmicrohttpd sqlite3 libxxhash libsystemd libpq)

add_library(sw_daemon STATIC
  backup.c check.c check_tables.c
  copy.c engines.c log.c metrics.c queue.c recent.c serve.c service.c state_folder.c
  tokens.c worker.c writer.c
  book/book.c book/book_view.c book/cache.c book/chain.c book/gaps.c book/history.c book/identity.c book/keys.c
  book/operate.c book/rows.c book/tree.c book/walk.c
  http/connections.c http/exchange.c http/listener.c http/server.c
  routes/arena.c routes/exports.c routes/generators.c routes/mutations.c routes/plans.c routes/proofs.c
  routes/records.c routes/request.c routes/routes.c routes/status.c routes/subjects.c routes/whois.c
  store/postgres.c store/sqlite.c store/statements.c store/store.c)
target_include_directories(sw_daemon PUBLIC .)
target_link_libraries(sw_daemon PUBLIC sw_wire PkgConfig::daemon_libraries Threads::Threads)

set(openapi ${PROJECT_SOURCE_DIR}/api/openapi.json)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/page/index.html)
set_source_files_properties(routes/status.c PROPERTIES
  COMPILE_DEFINITIONS "OPENAPI_PATH=\"${openapi}\";PAGE_PATH=\"${page}\""
  OBJECT_DEPENDS "${openapi};${page}")

add_executable(seedwelld main.c)
target_link_libraries(seedwelld PRIVATE sw_daemon)
set_target_properties(seedwelld PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS seedwelld)
