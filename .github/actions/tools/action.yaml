name: Tools
description: Installs the JDKs, micromamba, with which the tests fetch their servers, and Helm 4.
runs:
  using: composite
  steps:
    - uses: actions/setup-java@v5
      with:
        distribution: temurin
        # The last one is the default.
        java-version: |
          25
          17
        cache: maven
    - uses: mamba-org/setup-micromamba@v2
    # The runner's own Helm may be 3, which does not wait for custom resources.
    - shell: bash
      run: |
        micromamba create --yes --quiet --prefix "$RUNNER_TEMP/helm" --override-channels --channel conda-forge 'kubernetes-helm>=4'
        echo "$RUNNER_TEMP/helm/bin" >> "$GITHUB_PATH"
