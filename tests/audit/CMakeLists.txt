if(SEEDWELL_SERVICE)
  sw_add_test(auditor SOURCES test_auditor.c LIBRARIES sw_audit sw_stepped_device)
endif()
