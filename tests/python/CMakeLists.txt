# The package once more, on the host-stepped device, for test_cuda.py.
if(SEEDWELL_PYTHON)
  sw_add_python_package(python_stepped ${CMAKE_CURRENT_BINARY_DIR} sw_stepped_device)
  target_sources(python_stepped PRIVATE stepped_framework.c)
endif()
