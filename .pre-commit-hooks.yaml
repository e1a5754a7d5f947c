- id: rflint
  name: rflint
  description: Find stride, dilation, size and receptive-field faults in PyTorch and Keras models.
  # The options stand in the entry, where a user's `args` can't displace them.
  entry: rflint check --force-exclude --with-importers
  language: python
  # Settings and `args=(cfg=file(...))` files decide findings too.
  types_or: [python, jupyter, yaml, json, toml]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
