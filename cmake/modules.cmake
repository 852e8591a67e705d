# The modules: one for each folder of source. The build holds every #include against this table.
#
# A module may include its own headers, and those that the modules in its USES list in their EXPORTS.
# All may use generator/base and the installed headers of the top folders that they use.
# A module can use only those above it, so no two depend on each other.

module(generator/base
  EXPORTS buffer clock entropy fail files forks hash_table isa json_out search standard_streams
       text thread)
module(generator/engines)
module(generator/proofs EXPORTS bundle checkpoint merkle sha256)
module(generator/model
  USES generator/proofs
  EXPORTS access indexes key_run names outcome plan pool receipt record scope seed_set skips
       stages state_access subject texts)
module(generator/rules USES generator/model EXPORTS apply request_schema rules)
module(generator/audit USES generator/proofs generator/model generator/rules EXPORTS audit report)

module(kernels/observers EXPORTS observers)
module(kernels/core
  USES kernels/observers
  EXPORTS contiguous cursor dlpack element extent float_mode floats geometry heap kernel op_row
       tensor)
module(kernels/tracing USES kernels/core)
module(kernels/cpu USES kernels/core EXPORTS interleave lanes parallel per_isa philox strided_copy)
module(kernels/cuda USES kernels/core EXPORTS access cursor device input_check kernel rows target)
module(kernels/ops/batches USES kernels/core kernels/cpu kernels/cuda EXPORTS batch shares)
module(kernels/ops/laws
  USES kernels/core kernels/cpu kernels/cuda kernels/ops/batches
  EXPORTS columns cuda functions gamma law plan single specs steps tile)
module(kernels/ops/random
  USES kernels/core kernels/cpu kernels/cuda kernels/ops/laws
  EXPORTS prepare)
module(kernels/ops/tensor USES kernels/core kernels/cpu kernels/cuda EXPORTS loops)
module(kernels/ops/categorical
  USES kernels/core kernels/cpu kernels/cuda kernels/ops/random kernels/ops/tensor
  EXPORTS check weights)
module(kernels/ops/order
  USES kernels/core kernels/cpu kernels/cuda kernels/ops/batches kernels/ops/random
       kernels/ops/categorical
  EXPORTS passes)
module(kernels/ops/counts
  USES kernels/core kernels/cpu kernels/cuda kernels/ops/laws kernels/ops/categorical
       kernels/ops/batches kernels/ops/order)
module(kernels/ops/layouts USES kernels/core kernels/cpu kernels/cuda)
module(kernels/ops/digest USES kernels/cpu kernels/cuda EXPORTS digest)
module(kernels/ops USES kernels/core)
module(kernels/rng USES kernels/core kernels/cpu EXPORTS rng)
module(kernels/streaming USES kernels/core kernels/cuda)
module(kernels/npy USES kernels/core EXPORTS npy)
module(kernels/program/compile USES kernels/core kernels/npy EXPORTS bindings lexer program)
module(kernels/program/run
  USES kernels/observers kernels/core kernels/cpu kernels/cuda kernels/program/compile)

module(api/wire
  USES generator/proofs generator/model generator/audit
  EXPORTS folder item_json json_members json_skim problem record_json report_json tree_head)
module(api/client/net USES generator/model api/wire EXPORTS rollback_guard settings transport waiting)
module(api/client
  USES generator/proofs generator/model generator/rules api/wire api/client/net
  EXPORTS batches call file_frame overwrite plans queries)
module(api/cursor USES api/client EXPORTS opening python shared_word)
module(api/steps EXPORTS places steps)
module(api/rng USES kernels/rng)
module(api/launchers
  USES generator/proofs generator/model api/wire api/client/net
  EXPORTS heartbeat launchers lease paths running)
module(api/receipts
  USES generator/proofs generator/model generator/rules api/wire api/client/net api/client
       api/launchers
  EXPORTS journal known_folders receipts)
module(api/tasks
  USES generator/proofs generator/model api/wire api/client/net api/client api/launchers
       api/receipts
  EXPORTS descendants seed_names)
module(api/seedfiles USES generator/model kernels/npy api/wire)
module(api/auditor
  USES generator/proofs generator/model generator/rules kernels/ops/digest kernels/program/compile
       api/client api/cursor api/receipts
  EXPORTS draw_info stream_receipt work work_key)
module(api/verify
  USES generator/proofs generator/model generator/audit api/wire api/client/net api/client
       api/receipts api/auditor
  EXPORTS bundle_reader)
module(api/progress
  USES generator/model api/wire api/client api/receipts api/tasks api/verify
  EXPORTS later_stages)
module(api/cli/framework USES api/wire api/client/net api/client EXPORTS cli framework progress)
module(api/cli/process USES api/cli/framework EXPORTS child)
module(api/cli/statistics USES kernels/cpu api/cli/framework EXPORTS summary)
module(api/cli/commands
  USES api/launchers generator/model api/wire api/client/net api/client api/receipts api/auditor
       api/tasks api/progress api/cli/framework api/cli/process api/cli/statistics
  EXPORTS draw_source)
module(api/cli USES api/cli/framework api/cli/commands)
module(api/python/native USES kernels/core kernels/cuda api/wire api/cursor api/steps)
module(api)

module(daemon/system USES generator/model api/wire EXPORTS file_system log priority state_folder)
module(daemon/store USES daemon/system EXPORTS driver read_ahead role store)
module(daemon/ledger
  USES generator/proofs generator/model generator/rules api/wire daemon/store
  EXPORTS apply_request history ledger ledger_secret record_log rows scout tree walk)
module(daemon/forks
  USES generator/proofs generator/rules daemon/system daemon/store daemon/ledger
  EXPORTS fork place)
module(daemon/service
  USES generator/model generator/rules api/wire daemon/system daemon/ledger daemon/forks
  EXPORTS engine_refresh metrics service)
module(daemon/routes
  USES generator/proofs generator/model generator/rules api/wire daemon/ledger daemon/forks
       daemon/service
  EXPORTS arena routes)
module(daemon/http USES api/wire daemon/service daemon/routes EXPORTS listener server)
module(daemon/commands
  USES generator/model generator/rules generator/audit api/wire daemon/system daemon/store
       daemon/ledger daemon/forks daemon/routes daemon/http
  EXPORTS commands)
module(daemon USES daemon/system daemon/store daemon/commands)
