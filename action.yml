name: rflint
description: Finds stride, dilation, size and receptive-field faults in PyTorch and Keras source, without running it.
branding:
  icon: grid
  color: blue

inputs:
  paths:
    description: Files and folders to check, one on each line.
    default: .
  args:
    description: More options for `rflint check`, separated by spaces, such as `--python .venv --select RF1`.
    default: ""
  output-format:
    description: The format of the findings. `github` annotates the pull request.
    default: github
  output-file:
    description: A file to write the findings to instead of the log, such as `rflint.sarif`.
    default: ""
  diff:
    description: >-
      A git revision, such as a pull request's base. The job's summary then lists the models whose field, stride,
      lookahead or sizes changed since. The checkout has to hold that revision.
    default: ""
  diff-args:
    description: More options for `rflint diff`, separated by spaces, such as `--python .venv`.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false # the job keeps its own Python
    - name: Install rflint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps a checkout's own `venv.py` or `pip.py` from being run.
      run: |
        "$PYTHON" -I -m venv --without-pip "$RUNNER_TEMP/rflint"
        "$PYTHON" -I -m pip --python "$RUNNER_TEMP/rflint" install --quiet "$GITHUB_ACTION_PATH"
    - name: Run rflint
      shell: bash
      # Inputs arrive as variables, so that the shell never reads them as code.
      env:
        RFLINT: ${{ runner.temp }}/rflint/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}/rflint
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUTPUT_FORMAT: ${{ inputs.output-format }}
        INPUT_OUTPUT_FILE: ${{ inputs.output-file }}
        INPUT_DIFF: ${{ inputs.diff }}
        INPUT_DIFF_ARGS: ${{ inputs.diff-args }}
      run: |
        set -o noglob
        arguments=($INPUT_ARGS --output-format "$INPUT_OUTPUT_FORMAT" --)
        comparison=($INPUT_DIFF_ARGS --output-format markdown -- "$INPUT_DIFF")
        IFS=$'\n'
        arguments+=($INPUT_PATHS)
        comparison+=($INPUT_PATHS)
        if [ -n "$INPUT_OUTPUT_FILE" ]; then exec > "$INPUT_OUTPUT_FILE"; fi
        status=0
        "$RFLINT" check "${arguments[@]}" || status=$?
        if [ -n "$INPUT_DIFF" ]; then "$RFLINT" diff "${comparison[@]}" >> "$GITHUB_STEP_SUMMARY"; fi
        exit $status
