add_subdirectory(base)
add_subdirectory(engines)

if(SEEDWELL_SERVICE)
  find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
  add_library(sw_generator STATIC
    access.c names.c plan.c pool.c receipt.c registry.c shape.c subject.c
    rules.c rules_generator.c rules_plan.c rules_pool.c
    ledger/checkpoint.c ledger/merkle.c ledger/record.c ledger/scope.c ledger/sha256.c)
  target_include_directories(sw_generator PUBLIC .)
  target_link_libraries(sw_generator PUBLIC sw_engines PRIVATE OpenSSL::Crypto)
  add_subdirectory(audit)
endif()
