name: fatbin check
description: Prove that a build covers the GPUs it claims, with annotations and a job summary
branding:
  icon: cpu
  color: green

inputs:
  paths:
    description: Wheels, libraries, directories or archives, one path or glob on each line
    required: true
  arch:
    description: The architecture list, as the build spells it. This or a `config` with a list is needed
    default: ""
  config:
    description: A fatbin.toml or pyproject.toml with settings, expectations and waivers. None is read unless it is named here
    default: ""
  flags:
    description: More flags of `fatbin check`, separated by spaces or lines
    default: ""
  package:
    description: A wheel or release archive of fatbinkit to install, as a path or glob, in place of building the program
    default: ""

runs:
  using: composite
  # Inputs reach the scripts only through the environment, so no text in them is ever run.
  steps:
    - id: source
      if: inputs.package == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" key'
    - if: inputs.package == ''
      uses: actions/cache/restore@v4
      id: cached
      with:
        path: ${{ runner.temp }}/fatbinkit
        key: ${{ steps.source.outputs.key }}
    - if: steps.cached.outputs.cache-hit != 'true'
      shell: bash
      env:
        INPUT_PACKAGE: ${{ inputs.package }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" install'
    # Saved now, since the usual saving at the end of the job is left out when the check fails.
    - if: inputs.package == '' && steps.cached.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/fatbinkit
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARCH: ${{ inputs.arch }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FLAGS: ${{ inputs.flags }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" check'
