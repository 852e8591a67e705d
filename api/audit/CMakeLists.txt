add_library(sw_audit STATIC
  bundle_file.c export.c queries.c scan.c verify.c overlap.c diff.c listing.c
  note.c redraw.c replay.c
  auditor.c auditor_note.c auditor_pick.c device_sums.c holders.c outbox.c)
target_include_directories(sw_audit PUBLIC include)
target_link_libraries(sw_audit PUBLIC sw_client sw_kernels PRIVATE crypto)
