# These use the tools of the activated environment: pip install -e ".[test,lint]"
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^rflint/.*\.py$
        pass_filenames: false
      - id: rflint
        name: rflint
        entry: rflint check --force-exclude --with-importers
        language: system
        types_or: [python, jupyter, yaml, json, toml]
        require_serial: true
