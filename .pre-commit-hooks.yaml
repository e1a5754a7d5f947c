- id: rflint
  name: rflint
  description: Find stride, dilation, size and receptive-field faults in PyTorch and Keras models.
  # The options stand in the entry, where a user's `args` can't displace them.
  entry: rflint check --force-exclude --with-importers --with-deleted
  language: python
  # Any file or link may decide a finding. A commit that only deletes passes no file at all.
  types: []
  always_run: true
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
