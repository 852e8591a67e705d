# run.py compiles these as a user would. This target is here so that the C++ is linted.
if(SEEDWELL_SERVICE)
  enable_language(CXX)
  add_library(bench_rng OBJECT cases.cpp)
  target_compile_features(bench_rng PRIVATE cxx_std_17)
  target_link_libraries(bench_rng PRIVATE Seedwell::seedwell)
endif()
